"""Keeps the search index in step with the journals, away from the transactions that write those.

Of a long thread that has grown, only the new entries are indexed, unless they show that earlier
words were a secret. Then it is indexed again as a whole, as a short one always is.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, or_, select
from sqlalchemy.exc import ProgrammingError
from sqlmodel import col

from signoff.agents.journal.entries import FORMAT_VERSION
from signoff.store.database.database import Database, StoreUnavailable, fetch
from signoff.store.database.tables import Thread, ThreadRow
from signoff.store.database.tables.search import IndexedThread, SearchTerm
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.search import changes, digests, reading

BEFORE_A_SEARCH = 50  # Threads.
_SECONDS_BEFORE_A_SEARCH = 1
_PER_PASS = 1000
_THREADS_AT_ONCE, _ENTRIES_AT_ONCE, _TERMS_AT_ONCE = 25, 500, 5000
_SETTLES_IN = timedelta(minutes=1)
_RETRY_UNREAD_AFTER = timedelta(hours=1)

_Queries = tuple[Select[Any], Select[Any]]
_ID = col(Thread.id)
_IS_ITS_RECORD = col(IndexedThread.thread_id) == _ID
_BOOKMARKS = (
    select(_ID, col(Thread.indexed), col(IndexedThread.bookmark))
    .join(IndexedThread, _IS_ITS_RECORD)
    .where(_ID.in_(digests.THREADS))
)


def _queries(scope: Sequence[ColumnElement[bool]], *also_retry: ColumnElement[bool]) -> _Queries:
    """The threads that have grown, and then those that another kind of process couldn't read."""
    threads = select(Thread).where(*scope).limit(bindparam("most"))
    retry = col(IndexedThread.unread_by) != bindparam("reader")
    return (
        threads.where(Thread.is_unindexed()).order_by(col(Thread.updated_at).desc()),
        threads.join(IndexedThread, _IS_ITS_RECORD)
        .where(col(IndexedThread.unread_by).is_not(None), or_(retry, *also_retry))
        .order_by(col(IndexedThread.indexed_at)),
    )


_ALL = _queries([])
# One that is on the move would only have to be done again. A damaged row may have been mended.
_IS_STILL = (col(Thread.status) != "starting") & (col(Thread.status) != "running")
_AT_REST = _queries(
    [_IS_STILL | (col(Thread.updated_at) < bindparam("settled"))],
    col(IndexedThread.indexed_at) < bindparam("retry"),
)


def catch_up(database: Database) -> None:
    """Indexes some of the threads that have grown, newest first, resting as long as it works."""
    now = database.clock()
    moments = {"settled": now - _SETTLES_IN, "retry": now - _RETRY_UNREAD_AFTER}
    for batch in _batches(_behind(database, _AT_REST, _PER_PASS, **moments)):
        began = time.monotonic()
        _index(database, batch, {})
        time.sleep(time.monotonic() - began)


def catch_up_briefly(database: Database, scope: Sequence[ColumnElement[bool]]) -> bool:
    """Indexes a few of the threads that a search is about to cover. False if others are left."""
    # Given the scope, a planner may read all of it, since it takes most threads to be behind.
    rows, done = _behind(database, _ALL, BEFORE_A_SEARCH + 1), 0
    if scope and len(rows) > BEFORE_A_SEARCH:
        rows = _behind(database, _queries(scope), BEFORE_A_SEARCH + 1)
    deadline = time.monotonic() + _SECONDS_BEFORE_A_SEARCH
    # A read-only database, or a role that may only read, can still search.
    with suppress(StoreUnavailable, ProgrammingError):
        for batch in _batches(rows[:BEFORE_A_SEARCH]):
            done += _index(database, batch, {})
            if time.monotonic() > deadline:
                break
    # Those that are left may all be other people's.
    return done == len(rows) or not _behind(database, _queries(scope), 1)


def remove(connection: Connection, thread_id: str) -> None:
    """Takes a thread's entries out, in the transaction that erases it."""
    digests.wait_for_writer(connection, thread_id)
    connection.execute(delete(SearchTerm).filter_by(thread_id=thread_id))
    connection.execute(delete(IndexedThread).filter_by(thread_id=thread_id))


def rekey(database: Database, skipped: Skipped) -> set[str]:
    """Indexes again whatever is not under the first key. Returns the threads that were busy."""
    is_stale = col(IndexedThread.key_id) != database.cipher.key_ids[0]
    stale = select(Thread).join(IndexedThread, _IS_ITS_RECORD).where(is_stale)
    stale = stale.order_by(_ID).limit(_PER_PASS)
    after, missed = "", 0
    while rows := _rows(database, stale.where(after < _ID)):
        for batch in _batches(rows):
            began = time.monotonic()
            missed += len(batch) - _index(database, batch, skipped)
            time.sleep(time.monotonic() - began)
        after = rows[-1].id
    return {row.id for row in _rows(database, stale)} if missed else set()


def _rows(database: Database, query: Any) -> list[ThreadRow]:
    with database.transaction() as connection:
        return fetch(connection, ThreadRow, query)


def _reader(database: Database) -> str:
    """Processes for which this is the same can read the same threads."""
    return " ".join([str(FORMAT_VERSION), *sorted(database.cipher.key_ids)])


def _behind(database: Database, queries: _Queries, limit: int, **values: Any) -> list[ThreadRow]:
    values |= {"reader": _reader(database), "most": limit}
    with database.reading() as connection:
        rows = [row for each in queries for row in fetch(connection, ThreadRow, each, **values)]
    return list({row.id: row for row in rows}.values())[:limit]


def _batches(rows: list[ThreadRow]) -> Iterator[list[ThreadRow]]:
    batch: list[ThreadRow] = []
    for row in rows:
        batch.append(row)
        if len(batch) == _THREADS_AT_ONCE or sum(it.length for it in batch) >= _ENTRIES_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _index(database: Database, rows: list[ThreadRow], skipped: Skipped) -> int:
    """Returns how many it indexed. It passes over those that moved, or are locked."""
    bookmarks = {}
    with database.reading() as connection:
        if long := [row.id for row in rows if row.length > changes.SHORTEST]:
            for thread_id, indexed, stored in connection.execute(_BOOKMARKS, {"threads": long}):
                if bookmark := changes.bookmark_at(indexed, stored):
                    bookmarks[thread_id] = bookmark
        loaded = reading.journals_of(database, connection, rows, bookmarks, skipped)
    written, unwritten = 0, []
    for row in rows:
        change = None
        if journal := loaded.get(row.id):
            # Arguments may have been damaged in the database, and so may entries that load late.
            with suppress(ValueError, TypeError), skip_if_unreadable(row.id, skipped):
                change = changes.of_journal(database.cipher, row, journal, bookmarks.get(row.id))
        unwritten.append(change or changes.of_row(database.cipher, row))
        if row is rows[-1] or sum(len(each.digests) for each in unwritten) >= _TERMS_AT_ONCE:
            written, unwritten = written + digests.write(database, unwritten, _reader(database)), []
    return written
