"""Erases the content of old, finished threads. It is the one change that isn't an append."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, select, update
from sqlmodel import col

from signoff.agents.journal import entries as e
from signoff.agents.journal.messages import calls_in
from signoff.store.database.database import Database
from signoff.store.database.tables import (
    Grant,
    JournalEntry,
    Outbox,
    Reference,
    StartedCall,
    StoredFile,
    Thread,
)
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.operations import operator_log, pruning
from signoff.store.operations.maintenance import clean_files, throttled_transaction
from signoff.store.search import index
from signoff.store.threads.journals import StoredThread, as_columns, load, read_row, with_journal

# What is kept, by name, so that a field added later is erased unless someone decides otherwise.
_KEPT = {
    *("kind", "at", "by", "agent", "scopes", "frame", "calls", "tokens", "cut", "goes_on"),
    *("model", "engine", "via_api", "token"),
    *("call", "attempt", "idempotent", "crashed", "outcome", "until"),
    *("wait", "verdict", "gate", "via", "quorum", "to"),
    *("id", "waits", "on_behalf_of", "grant", "uses", "voters"),
    *("step", "fresh", "actor", "name", "happened_at", "history", "source", "checkpoint"),
    "replaced",
}
_KEPT_TERMS = {
    *("id", "kind", "path", "call", "tool", "revision"),
    *("gate", "step", "approvers", "quorum", "voters", "escalate_to"),
}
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


def dry_run(database: Database, age: timedelta, skipped: Skipped) -> int:
    """Returns how many threads `erase` would erase, and notes those that it would skip."""
    readable = 0
    for thread_id in erasable(database, age):
        with skip_if_unreadable(thread_id, skipped):
            load(database, thread_id)
            readable += 1
    return readable


def erase(database: Database, age: timedelta, by: str, skipped: Skipped | None = None) -> int:
    """Erases old threads, keeping who asked, which tools ran, and who decided what and when."""
    thread_ids, erased = erasable(database, age), 0
    action = f"ran retention on {len(thread_ids)} thread(s) that ended over {age.days} day(s) ago"
    operator_log.commit(database, by, action)
    for thread_id in thread_ids:
        with skip_if_unreadable(thread_id, skipped), throttled_transaction(database) as connection:
            row = read_row(connection, thread_id, lock=True)
            # It may have been revived since the list was made.
            if connection.scalar(_erasable(database, age).filter_by(id=thread_id)):
                _erase(database, connection, with_journal(database, connection, row), by)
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


def _erase(database: Database, connection: Connection, thread: StoredThread, by: str) -> None:
    row, numbered = thread.row, list(enumerate(thread.journal.entries, start=1))
    # In batches, so that PostgreSQL doesn't take a long thread's transaction for an idle one.
    for start in range(0, len(numbered), pruning.BATCH):
        emptied = [
            {"thread": row.id, "its_number": number, **as_columns(database, _emptied(entry))}
            for number, entry in numbered[start : start + pruning.BATCH]
        ]
        connection.execute(_REWRITE, emptied)
    connection.execute(update(StartedCall).filter_by(thread_id=row.id).values(arguments=""))
    connection.execute(update(Outbox).filter_by(thread_id=row.id).values(due_at=None))
    connection.execute(delete(Reference).filter_by(thread_id=row.id))
    connection.execute(delete(Grant).filter_by(thread_id=row.id))
    connection.execute(delete(StoredFile).filter_by(thread_id=row.id))
    index.remove(connection, row.id)
    thread.journal.record(e.Erased(by=by))
    thread.save(connection, row.status, title="", reply_url=None)


def _emptied(entry: e.Entry) -> e.Entry:
    fields = {name: value for name, value in entry if name in _KEPT}
    fields |= {name: "" for name, value in entry if name not in _KEPT and isinstance(value, str)}
    match entry:
        case e.Requested(client_call=e.ClientCall(way=way, client=client)):
            fields["client_call"] = {"way": way, "client": client}
        case e.Replied():
            calls = [
                {"id": call_id, "function": {"name": slot.function["name"][:64], "arguments": "{}"}}
                for call_id, slot in zip(entry.calls, calls_in(entry.items), strict=True)
            ]
            fields["items"] = [{"role": "assistant", "content": "(erased)", "tool_calls": calls}]
        case e.Gathered() if entry.quotes or entry.files or entry.left_out:
            fields["quotes"] = [{"author": "(erased)", "text": ""}]  # That there was something.
        case e.Paused():
            fields["wait"] = entry.wait.model_dump(include=_KEPT_TERMS)
        case e.Signalled(refused=str(refused)):
            fields["refused"] = refused  # Our own words.
        case e.Decided(arguments=dict()):
            fields["arguments"] = {}  # That it was an edit is part of what was decided.
    return type(entry).model_validate(fields)
