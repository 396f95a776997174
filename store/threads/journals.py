"""Reads and appends to a thread's journal."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import Connection, Update, bindparam, case, exists, insert, select, update
from sqlmodel import col

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.state import State
from signoff.store.database import deadlines
from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import Hold, JournalEntry, Thread, ThreadRow
from signoff.store.derived import counters, grants
from signoff.store.derived.measures import counts_of
from signoff.store.derived.owed_messages import OwedMessages
from signoff.store.derived.projections import Projection
from signoff.store.seals import links
from signoff.store.threads import entries as stored_entries
from signoff.store.threads import folding, snapshots
from signoff.store.threads.history import StoredHistory
from signoff.store.threads.requests import NoSuchThread

_TITLE_CHARS = 120

ANY_HOLD = exists(select(col(Hold.scope)))
_IS_THE_THREAD = col(Thread.id) == bindparam("thread")
_READ = select(Thread).where(_IS_THE_THREAD)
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
_HOW_MANY = select(case((col(Thread.length) < bindparam("long"), col(Thread.length)), else_=1))
# The thread's columns come with the first entry, and are null beside the others. Of a long thread
# that is the only entry read here.
_ROW_AND_ENTRIES = (
    stored_entries.OF_THREAD.add_columns(*(getattr(Thread, it) for it in ThreadRow.model_fields))
    .outerjoin_from(JournalEntry, Thread, _IS_THE_THREAD & (_NUMBER == 1))
    .where(_NUMBER.between(1, _HOW_MANY.where(_IS_THE_THREAD).correlate(None).scalar_subquery()))
)


class WriteConflict(Exception):
    """Nothing was saved, because the row has changed since it was read, or there is a hold."""


class StoredThread:
    """A thread's row and journal. Record entries on the journal, then `save`."""

    def __init__(self, database: Database, row: ThreadRow, journal: Journal) -> None:
        self._database = database
        self.row = row
        self._last_extended = row
        self._length_as_read = row.length
        self.journal = journal
        self.wants_snapshot = False  # It is long, and had to be folded from its start.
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
        statement = _SAVE_UNLESS_HELD if unless_held else _SAVE
        with folding.reading_history_in(connection):
            self._save(connection, _SAVE_IF_AS_READ if if_as_read else statement, status, changes)

    def _save(
        self, connection: Connection, statement: Update, status: str, changes: dict[str, Any]
    ) -> None:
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
        self._write_row(connection, statement, changes, counts)
        projection = Projection(connection, row, self.state, new, now)
        if new:
            connection.execute(_APPEND, rows)
            grants.write(database, connection, row, self.state, new)
            projection.write(database.cipher)
            is_due = snapshots.is_due(changes["length"], new, self.wants_snapshot)
            if is_due and not self._has_stand_ins():
                snapshots.write(database.cipher, connection, self.state, rows[-1])
                self.wants_snapshot = False
            AfterCommit.of(connection).appended.append((self.journal, row.length))
        saved = row.model_copy(update=changes)
        OwedMessages(projection).write(self.journal, saved)
        deadlines.begin_write()
        self.row = saved

    def _has_stand_ins(self) -> bool:
        """Whether a lease has put stand-ins for entries that it can't read. Its state is wrong."""
        return not all(it.was_recorded for it in self.journal.entries[self._length_as_read :])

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
            data = stored_entries.data_of(entry)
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


def read_entries(
    database: Database, connection: Connection, row: ThreadRow, after: int = 0
) -> list[e.Entry]:
    """Returns the entries up to the row's length. If it isn't locked, there may be more by now."""
    return stored_entries.read_span(database.cipher, connection, row.id, after, row.length)


def read_row(connection: Connection, thread_id: str, *, lock: bool) -> ThreadRow:
    rows = fetch(connection, ThreadRow, LOCK if lock else _READ, thread=thread_id)
    if not rows:
        raise NoSuchThread(thread_id)
    return rows[0]


def with_journal(
    database: Database, connection: Connection, row: ThreadRow, *, live: bool = False
) -> StoredThread:
    is_long = live and row.length >= snapshots.SHORTEST
    journal = folding.from_snapshot(database, connection, row) if is_long else None
    if journal is None:
        journal = folding.from_entries(database, row.id, read_entries(database, connection, row))
    thread = StoredThread(database, row, journal)
    thread.wants_snapshot = is_long and journal.state.is_whole
    return thread


def read(
    database: Database, connection: Connection, thread_id: str, *, live: bool = True
) -> StoredThread:
    """A thread as it stands, with no lock. Unless it is long, that takes one statement."""
    values, row = {"thread": thread_id, "long": snapshots.SHORTEST}, None
    with suppress(TypeError, ValueError):  # Reading it piece by piece tells what is damaged.
        stored = connection.execute(_ROW_AND_ENTRIES, values).all()
        if stored and stored[0].id:
            columns = stored[0][len(stored_entries.COLUMNS) :]
            row = ThreadRow(**dict(zip(ThreadRow.model_fields, columns, strict=True)))
    if row and len(stored) == row.length:
        entries = stored_entries.parsed(database.cipher, thread_id, stored)
        return StoredThread(database, row, folding.from_entries(database, thread_id, entries))
    row = row or read_row(connection, thread_id, lock=False)
    return with_journal(database, connection, row, live=live)


def load(database: Database, thread_id: str, *, live: bool = False) -> StoredThread:
    """With `live`, a long thread's history is read, and found damaged, only when it is used."""
    with database.reading() as connection:
        return read(database, connection, thread_id, live=live)


@contextmanager
def editing(
    database: Database, thread_id: str, loaded: StoredThread | None = None
) -> Iterator[tuple[Connection, StoredThread]]:
    """Lock a thread and commit what is recorded on it. A `Lease` and a click can do without."""
    with database.transaction() as connection, folding.reading_history_in(connection):
        row = read_row(connection, thread_id, lock=True)
        if loaded and loaded.row.length == row.length:
            thread = StoredThread(database, row, loaded.journal)
            thread.wants_snapshot = loaded.wants_snapshot
        else:
            thread = with_journal(database, connection, row, live=True)
        yield connection, thread
        if thread.unsaved:
            thread.save_edit(connection)


def _wakes_thread(row: ThreadRow, state: State, entry: e.Entry) -> bool:
    if isinstance(entry, e.Wrote):
        # In any other status, the thread reads the message when it next goes on.
        return row.status == "done" or (row.status == "waiting" and state.root.idle)
    wakes = e.Attached | e.Signalled | e.Decided | e.ReturnedLate | e.Retried | e.Restored
    return isinstance(entry, wakes) and row.status != "starting"
