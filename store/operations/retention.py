"""Erases the content of old, finished threads. It is the one change that isn't an append."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, select, update
from sqlmodel import col

from signoff.agents.journal import entries as e
from signoff.store.database.database import Database
from signoff.store.database.tables import (
    Grant,
    JournalEntry,
    Outbox,
    Reference,
    StoredFile,
    Thread,
    ThreadRow,
)
from signoff.store.database.unreadable import Damaged, Skipped, skip_if_unreadable
from signoff.store.derived import argument_index
from signoff.store.operations import operator_log, pruning
from signoff.store.operations.erased_entries import emptied
from signoff.store.operations.maintenance import clean_files, throttled_transaction
from signoff.store.operations.seals import checks, late
from signoff.store.seals import links
from signoff.store.seals.heads import BrokenSeal
from signoff.store.seals.links import Chain
from signoff.store.search import index
from signoff.store.threads.entries import data_of
from signoff.store.threads.journals import StoredThread, load, read_row, with_journal

_REWRITE = update(JournalEntry).filter_by(
    thread_id=bindparam("thread"), number=bindparam("its_number")
)
# By its last entry, since a late result or a cancellation can follow an erasure.
_IS_ERASED = exists().where(
    col(JournalEntry.thread_id) == Thread.id,
    col(JournalEntry.number) == Thread.length,
    col(JournalEntry.kind) == "erased",
)


def _erasable(database: Database, age: timedelta) -> Any:
    return select(col(Thread.id)).where(
        col(Thread.status).in_(["done", "failed", "cancelled"]),
        col(Thread.updated_at) < database.clock() - age,
        ~_IS_ERASED,
    )


def erasable(database: Database, age: timedelta) -> list[str]:
    return database.scalars(_erasable(database, age))


def dry_run(
    database: Database, age: timedelta, skipped: Skipped, *, even_if_altered: bool = False
) -> int:
    """Returns how many threads `erase` would erase, and notes those that it would skip."""
    ready, may_seal = 0, _may_seal(database)
    for thread_id in erasable(database, age):
        with skip_if_unreadable(thread_id, skipped):
            row = load(database, thread_id).row
            if not even_if_altered and not (may_seal and row.sealed_length < row.length):
                with _refusing_if_altered(thread_id):
                    _verify(database, checks.reading_briefly(database), thread_id)
            ready += 1
    return ready


def erase(
    database: Database,
    age: timedelta,
    by: str,
    skipped: Skipped | None = None,
    *,
    even_if_altered: bool = False,
) -> int:
    """Erases old threads, keeping who asked, which tools ran, and who decided what and when.

    One that doesn't verify is evidence, and is skipped. Erased regardless, it goes on failing.
    """
    thread_ids, erased, may_seal = erasable(database, age), 0, _may_seal(database)
    action = f"ran retention on {len(thread_ids)} thread(s) that ended over {age.days} day(s) ago"
    operator_log.commit(database, by, action, "Even if altered." if even_if_altered else "")
    for thread_id in thread_ids:
        with skip_if_unreadable(thread_id, skipped), throttled_transaction(database) as connection:
            row = read_row(connection, thread_id, lock=True)
            # It may have been revived since the list was made.
            if connection.scalar(_erasable(database, age).filter_by(id=thread_id)):
                thread, chain = with_journal(database, connection, row), None
                with suppress(Damaged) if even_if_altered else nullcontext():
                    chain = _verified_chain(database, connection, row, may_seal)
                _erase(database, connection, thread, chain, by)
                erased += 1
    _delete_messages(database)
    clean_files(database)
    return erased


def _delete_messages(database: Database) -> None:
    """Deletes all erased threads' outbox rows. Older releases kept them, and a click adds one."""
    # A failed thread can still be cancelled, and its root must then say so.
    may_change = (col(Thread.status) == "failed") & (col(Outbox.kind) == "root")
    is_obsolete = exists().where(col(Thread.id) == Outbox.thread_id, _IS_ERASED, ~may_change)
    ids = database.scalars(select(col(Outbox.id)).where(is_obsolete))
    for start in range(0, len(ids), pruning.BATCH):
        batch = col(Outbox.id).in_(ids[start : start + pruning.BATCH])
        with throttled_transaction(database) as connection:
            pruning.delete_sent(connection, batch & is_obsolete)


def _may_seal(database: Database) -> bool:
    return late.is_upgrading(database) and not late.lacks_key(database)


@contextmanager
def _refusing_if_altered(thread_id: str) -> Iterator[None]:
    try:
        with checks.expecting_anything():
            yield
    except BrokenSeal as error:
        advice = "To erase it regardless, add --even-if-altered"
        raise Damaged(thread_id, f"it doesn't verify. {error} {advice}") from None


def _verify(database: Database, read: checks.Read, thread_id: str) -> ThreadRow:
    row, count = checks.read_thread(read, thread_id)
    checks.check_thread(database.cipher, read, row, count)
    return row


def _verified_chain(
    database: Database, connection: Connection, row: ThreadRow, may_seal: bool
) -> Chain:
    with _refusing_if_altered(row.id):
        if may_seal:
            late.seal_thread(database, connection, row)
        return Chain.of(database.cipher, _verify(database, checks.reading_in(connection), row.id))


def _erase(
    database: Database, connection: Connection, thread: StoredThread, chain: Chain | None, by: str
) -> None:
    row, left = thread.row, [data_of(emptied(entry)) for entry in thread.journal.entries]
    # In batches, so that PostgreSQL doesn't take a long thread's transaction for an idle one.
    for start in range(0, len(left), pruning.BATCH):
        rewritten = [
            {"thread": row.id, "its_number": number, "data": database.cipher.seal(data)}
            for number, data in enumerate(left[start : start + pruning.BATCH], start=start + 1)
        ]
        connection.execute(_REWRITE, rewritten)
    if chain:
        chain.forget_content(len(left), links.remains_of(left))
        seal = chain.columns(row.updated_at)
    else:  # With a salt that its seal doesn't cover, nothing signs it again.
        seal = {"salt": database.cipher.seal(links.new_salt())}
    thread.row = row.model_copy(update=seal)
    argument_index.remove(connection, row.id)
    connection.execute(update(Outbox).filter_by(thread_id=row.id).values(due_at=None))
    connection.execute(delete(Reference).filter_by(thread_id=row.id))
    connection.execute(delete(Grant).filter_by(thread_id=row.id))
    connection.execute(delete(StoredFile).filter_by(thread_id=row.id))
    index.remove(connection, row.id)
    thread.journal.record(e.Erased(by=by))
    thread.save(connection, row.status, title="", reply_url=None, **seal)
