"""Makes a thread's journal from its entries, or from its snapshot and the entries after that."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy import Connection, NullPool, create_engine, exc

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.left_out import RecentEntries
from signoff.agents.journal.snapshots import restore
from signoff.agents.journal.state import State
from signoff.store.database.database import Database, StoreUnavailable, retrying_outages
from signoff.store.database.tables import ThreadRow
from signoff.store.database.unreadable import Damaged
from signoff.store.threads import snapshots
from signoff.store.threads.entries import read_span

_with_retries = retrying_outages(seconds=30)
_this_thread = threading.local()


@contextmanager
def reading_history_in(connection: Connection) -> Iterator[None]:
    """Load what snapshots left out by this connection, instead of waiting for a second one."""
    outer, _this_thread.connection = getattr(_this_thread, "connection", None), connection
    try:
        yield
    finally:
        _this_thread.connection = outer


@contextmanager
def _expecting_a_fit(thread_id: str) -> Iterator[None]:
    try:
        yield
    except (AssertionError, LookupError, ValueError) as error:
        raise Damaged(thread_id, "its entries don't fit together") from error


def from_entries(database: Database, thread_id: str, entries: Sequence[e.Entry]) -> Journal:
    with _expecting_a_fit(thread_id):
        return Journal.replay(thread_id, entries, database.clock)


def from_snapshot(database: Database, connection: Connection, row: ThreadRow) -> Journal | None:
    """A journal that reads its history only if it must, or None if no snapshot will do."""
    found = None
    with suppress(TypeError, ValueError):  # Reading the entries tells what is damaged.
        found = connection.execute(snapshots.READ, {"thread": row.id}).mappings().first()
    if not (found and (text := snapshots.opened(database.cipher, found))):
        return None
    if (length := found["number"]) > row.length:  # It was made after the row was read.
        return None

    def fold() -> State:
        return from_entries(database, row.id, entries[:length]).state

    resume = partial(restore, text, fold)
    try:
        state = resume()
    except (LookupError, ValueError):
        return None
    # From one before, since a commit looks at what its first entry follows.
    recent = read_span(database.cipher, connection, row.id, length - 1, row.length)
    entries = RecentEntries(length - 1, recent, _History(database, row.id).read)
    with _expecting_a_fit(row.id), reading_history_in(connection):
        for entry in recent[1:]:
            state.apply(entry)
    return None if state.info.erased else Journal(row.id, state, entries, database.clock, resume)


class _History:
    """Reads entries that a load left out. They are committed, so any connection sees them."""

    def __init__(self, database: Database, thread_id: str) -> None:
        self._database = database
        self._thread_id = thread_id

    def read(self, start: int, stop: int) -> list[e.Entry]:
        if connection := getattr(_this_thread, "connection", None):
            return read_span(self._database.cipher, connection, self._thread_id, start, stop)
        return _with_retries(self._read_apart, start, stop)

    def _read_apart(self, start: int, stop: int) -> list[e.Entry]:
        database = self._database
        apart = _second_connection(database) if database.is_sqlite else database.reading()
        with apart as connection:
            return read_span(database.cipher, connection, self._thread_id, start, stop)


@contextmanager
def _second_connection(database: Database) -> Iterator[Connection]:
    """To SQLite. Its pool has only one, which the caller may be holding."""
    try:
        with create_engine(database.url, poolclass=NullPool).connect() as connection:
            yield connection
    except exc.OperationalError as error:
        raise StoreUnavailable(error, in_doubt=False) from error
