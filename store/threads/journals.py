"""Reads and appends to a thread's journal."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, Update, bindparam, exists, insert, select, update
from sqlmodel import col

from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.state import State
from signoff.store.database import deadlines
from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import Hold, JournalEntry, Thread, ThreadRow
from signoff.store.database.unreadable import Damaged
from signoff.store.derived import counters, grants
from signoff.store.derived.measures import counts_of
from signoff.store.derived.owed_messages import OwedMessages
from signoff.store.derived.projections import Projection
from signoff.store.seals import links
from signoff.store.threads.history import StoredHistory
from signoff.store.threads.requests import NoSuchThread

_ENTRY: TypeAdapter[e.Entry] = TypeAdapter(e.Entry)
_TITLE_CHARS = 120

ANY_HOLD = exists(select(col(Hold.scope)))
_READ = select(Thread).where(col(Thread.id) == bindparam("thread"))
LOCK = _READ.with_for_update(key_share=True)
_CREATE = insert(Thread)
_SAVE = (
    update(Thread)
    .filter_by(id=bindparam("thread"), fence=bindparam("old_fence"), length=bindparam("old_length"))
    .values(untallied=col(Thread.untallied) + bindparam("counts"))
)
_SAVE_UNLESS_HELD = _SAVE.where(~ANY_HOLD)
# What a save goes by, and others can change with neither a new entry nor a new fence.
_RELIED_ON = ("status", "seal", "salt", "channel", "root", "link")
_SAVE_IF_AS_READ = _SAVE.where(
    *(getattr(Thread, name).is_not_distinct_from(bindparam(f"old_{name}")) for name in _RELIED_ON)
)
_APPEND = insert(JournalEntry)

_NUMBER = col(JournalEntry.number)
_ENTRY_COLUMNS = [getattr(JournalEntry, it) for it in ("version", "kind", "at", "actor", "data")]
_ITS_ENTRIES = (
    select(*_ENTRY_COLUMNS)
    .where(col(JournalEntry.thread_id) == bindparam("thread"))
    .order_by(_NUMBER)
)
_ENTRIES = _ITS_ENTRIES.where(_NUMBER.between(bindparam("first"), bindparam("last")))
# The thread's columns come with the first entry alone, and are null beside the others.
_ROW_AND_ENTRIES = _ITS_ENTRIES.add_columns(
    _NUMBER, *(getattr(Thread, name) for name in ThreadRow.model_fields)
).outerjoin_from(JournalEntry, Thread, (col(Thread.id) == bindparam("thread")) & (_NUMBER == 1))


class WriteConflict(Exception):
    """Nothing was saved, because the row has changed since it was read, or there is a hold."""


class StoredThread:
    """A thread's row and journal. Record entries on the journal, then `save`."""

    def __init__(self, database: Database, row: ThreadRow, journal: Journal) -> None:
        self._database = database
        self.row = row
        self._last_extended = row
        self.journal = journal
        journal.link = row.link
        journal.history = self.history = StoredHistory(
            database, row, lambda thread_id: load(database, thread_id).journal
        )

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def unsaved(self) -> list[e.Entry]:
        return self.journal.entries[self.row.length :]

    def save(
        self,
        connection: Connection,
        status: str,
        *,
        unless_held: bool = False,
        if_as_read: bool = False,
        **changes: Any,
    ) -> None:
        """Lock the row and append the new entries, with the waits and messages that they cause.

        `if_as_read` is for a caller that read the row with neither its lock nor a lease.
        """
        database, row, new = self._database, self.row, self.unsaved
        now, counts = database.clock(), ""
        changes |= {"status": status, "length": len(self.journal.entries)}
        shows_a_secret = any(entry.reveals_secrets for entry in new)
        if new:
            changes |= {"updated_at": now, "step": self.state.root.step}
            counts = counters.encode(now, counts_of(self.journal, row.length))
            if not row.length or shows_a_secret:
                changes["title"] = database.cipher.seal(json.dumps(_title_of(self.state)))
            rows, seal = self._sealed(new, now)
            changes |= seal
        statement = _SAVE_UNLESS_HELD if unless_held else _SAVE
        self._write_row(connection, _SAVE_IF_AS_READ if if_as_read else statement, changes, counts)
        projection = Projection(connection, row, self.state, new, now)
        if new:
            connection.execute(_APPEND, rows)
            grants.write(database, connection, row, self.state, new)
            projection.write()
            AfterCommit.of(connection).appended.append((self.journal, row.length))
        saved = row.model_copy(update=changes)
        OwedMessages(connection, row, self.state, new, now, projection).write(self, saved)
        deadlines.begin_write()
        self.row = saved

    def save_edit(self, connection: Connection, *, if_as_read: bool = False) -> None:
        """Save what was recorded from outside a lease, and wake or end the thread if that does."""
        row, ending = self.row, self.state.info.ending
        save = partial(self.save, connection, if_as_read=if_as_read)
        if ending:
            # Ending the lease stops its holder at the next commit.
            save(ending, due_at=None, holder=None, fence=row.fence + 1)
        elif not row.holder and any(_wakes_thread(row, self.state, it) for it in self.unsaved):
            save("running", due_at=self._database.clock())
        else:
            save(row.status)

    def _sealed(
        self, new: list[e.Entry], now: datetime
    ) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Returns the new entries' rows, and the columns of the thread's that seal them."""
        row, cipher, rows = self.row, self._database.cipher, []
        # After a commit that failed, a lease winds the row's length back, but not its seal.
        if row.sealed_length <= row.length or self._last_extended.length != row.length:
            self._last_extended = row
        chain = links.to_extend(cipher, self._last_extended, now)
        for number, entry in enumerate(new, start=row.length + 1):
            data = data_of(entry)
            columns = {
                "thread_id": row.id,
                "number": number,
                "at": entry.at,
                "version": e.FORMAT_VERSION,
                "kind": entry.kind,
                "actor": entry.by,
                "data": cipher.seal(data),
            }
            rows.append(columns | chain.add(columns, data) if chain else columns)
        return rows, chain.columns(now) if chain else {}

    def _write_row(
        self, connection: Connection, statement: Update, changes: dict[str, Any], counts: str
    ) -> None:
        row = self.row
        if not row.length:
            connection.execute(_CREATE, {**vars(row), **changes, "untallied": counts})
            return
        as_read = {"thread": row.id, "old_fence": row.fence, "old_length": row.length}
        if statement is _SAVE_IF_AS_READ:
            as_read |= {f"old_{name}": getattr(row, name) for name in _RELIED_ON}
        if not connection.execute(statement, {**as_read, **changes, "counts": counts}).rowcount:
            raise WriteConflict


def _title_of(state: State) -> str:
    words = " ".join(state.masker.text(state.info.request).split())
    return words if len(words) <= _TITLE_CHARS else words[: _TITLE_CHARS - 1] + "…"


def data_of(entry: e.Entry) -> str:
    """The JSON of what has no column of its own."""
    return entry.model_dump_json(exclude={"kind", "at", "by"}, exclude_defaults=True)


def entry_of(kind: str, at: datetime, actor: str | None, data: str) -> e.Entry:
    return _ENTRY.validate_python(json.loads(data) | {"kind": kind, "at": at, "by": actor})


def read_entries(
    database: Database, connection: Connection, row: ThreadRow, after: int = 0
) -> list[e.Entry]:
    """Returns the entries up to the row's length. If it isn't locked, there may be more by now."""
    span = {"thread": row.id, "first": after + 1, "last": row.length}
    entries = _parsed(database, row.id, connection.execute(_ENTRIES, span))
    if len(entries) < row.length - after:  # Without its attempt, a call would run again.
        raise Damaged(row.id, "an entry is missing")
    return entries


def _parsed(database: Database, thread_id: str, stored: Iterable[Sequence[Any]]) -> list[e.Entry]:
    entries = []
    try:
        for version, kind, at, actor, data in (each[:5] for each in list(stored)):
            if version > e.FORMAT_VERSION:
                raise _too_new(thread_id)
            entries.append(entry_of(kind, at, actor, database.cipher.open(data)))
    except ValidationError:
        raise _too_new(thread_id) from None
    except (TypeError, ValueError):
        raise Damaged(thread_id, "an entry can't be parsed") from None
    return entries


def _too_new(thread_id: str) -> NeedsNewerVersion:
    return NeedsNewerVersion(
        f"Thread {thread_id} was written by a newer Signoff. Try again once the upgrade is over."
    )


def read_row(connection: Connection, thread_id: str, *, lock: bool) -> ThreadRow:
    rows = fetch(connection, ThreadRow, LOCK if lock else _READ, thread=thread_id)
    if not rows:
        raise NoSuchThread(thread_id)
    return rows[0]


def with_journal(database: Database, connection: Connection, row: ThreadRow) -> StoredThread:
    return _folded(database, row, read_entries(database, connection, row))


def _folded(database: Database, row: ThreadRow, entries: Sequence[e.Entry]) -> StoredThread:
    try:
        journal = Journal.replay(row.id, entries, database.clock)
    except (AssertionError, LookupError, ValueError) as error:
        raise Damaged(row.id, "its entries don't fit together") from error
    return StoredThread(database, row, journal)


def read(database: Database, connection: Connection, thread_id: str) -> StoredThread:
    """A thread as it stands, by one statement and with no lock."""
    try:
        stored = connection.execute(_ROW_AND_ENTRIES, {"thread": thread_id}).all()
    except (TypeError, ValueError):
        stored = []
    if stored and stored[0].id:
        row = ThreadRow(**dict(zip(ThreadRow.model_fields, stored[0][6:], strict=True)))
        if len(stored) == stored[-1].number == row.length:
            return _folded(database, row, _parsed(database, thread_id, stored))
    # It is missing or damaged, and reading it piece by piece tells how.
    return with_journal(database, connection, read_row(connection, thread_id, lock=False))


def load(database: Database, thread_id: str) -> StoredThread:
    with database.transaction() as connection:
        return read(database, connection, thread_id)


@contextmanager
def editing(
    database: Database, thread_id: str, loaded: StoredThread | None = None
) -> Iterator[tuple[Connection, StoredThread]]:
    """Lock a thread and commit what is recorded on it. A `Lease` and a click can do without."""
    with database.transaction() as connection:
        row = read_row(connection, thread_id, lock=True)
        if loaded and loaded.row.length == row.length:
            thread = StoredThread(database, row, loaded.journal)
        else:
            thread = with_journal(database, connection, row)
        yield connection, thread
        if thread.unsaved:
            thread.save_edit(connection)


def _wakes_thread(row: ThreadRow, state: State, entry: e.Entry) -> bool:
    if isinstance(entry, e.Wrote):
        # In any other status, the thread reads the message when it next goes on.
        return row.status == "done" or (row.status == "waiting" and state.root.idle)
    wakes = e.Attached | e.Signalled | e.Decided | e.ReturnedLate | e.Retried | e.Restored
    return isinstance(entry, wakes) and row.status != "starting"
