"""Keeps the search index in step with the journals, away from the transactions that write those.

A thread that has grown is indexed again as a whole, since a new entry can show that earlier words
were a secret. Only the difference is written.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, or_, select, text, update
from sqlalchemy.exc import ProgrammingError
from sqlalchemy.sql import Executable
from sqlmodel import col

from signoff.agents.journal.entries import FORMAT_VERSION
from signoff.store.database.database import Database, StoreUnavailable, fetch, upsert
from signoff.store.database.tables import AnyText, Thread, ThreadRow
from signoff.store.database.tables.search import IndexedThread, SearchTerm
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.search import terms
from signoff.store.threads import journals

BEFORE_A_SEARCH = 50  # Threads.
_SECONDS_BEFORE_A_SEARCH = 1
_PER_PASS = 1000
_THREADS_AT_ONCE, _ENTRIES_AT_ONCE, _TERMS_AT_ONCE = 25, 500, 5000
_SETTLES_IN = timedelta(minutes=1)
_RETRY_UNREAD_AFTER = timedelta(hours=1)
_REKEY_TRIES = 5

_ID = col(Thread.id)
_IS_ITS_RECORD = col(IndexedThread.thread_id) == _ID
_THREADS = bindparam("threads", expanding=True, type_=AnyText)
_LOCK = (
    select(_ID, col(Thread.length))
    .where(_ID.in_(_THREADS))
    .with_for_update(key_share=True, skip_locked=True)
)
_STORED = select(col(SearchTerm.thread_id), col(SearchTerm.digest)).where(
    col(SearchTerm.thread_id).in_(_THREADS)
)
_MARK = update(Thread).where(_ID.in_(_THREADS)).values(indexed=col(Thread.length))


class _Read(NamedTuple):
    row: ThreadRow
    terms: set[str]
    is_readable: bool


def catch_up(database: Database) -> None:
    """Indexes some of the threads that have grown, newest first, resting as long as it works."""
    now = database.clock()
    # One that is on the move would only have to be done again.
    is_moving = col(Thread.status).in_(["starting", "running"])
    is_at_rest = ~is_moving | (col(Thread.updated_at) < now - _SETTLES_IN)
    # A damaged row may have been mended.
    is_due = col(IndexedThread.indexed_at) < now - _RETRY_UNREAD_AFTER
    for batch in _batches(_behind(database, [is_at_rest], _PER_PASS, is_due)):
        began = time.monotonic()
        _index(database, batch, {})
        time.sleep(time.monotonic() - began)


def catch_up_briefly(database: Database, scope: Sequence[ColumnElement[bool]]) -> bool:
    """Indexes a few of the threads that a search is about to cover. False if others are left."""
    # Given the scope, a planner may read all of it, since it takes most threads to be behind.
    rows, done = _behind(database, [], BEFORE_A_SEARCH + 1), 0
    if scope and len(rows) > BEFORE_A_SEARCH:
        rows = _behind(database, scope, BEFORE_A_SEARCH + 1)
    deadline = time.monotonic() + _SECONDS_BEFORE_A_SEARCH
    # A read-only database, or a role that may only read, can still search.
    with suppress(StoreUnavailable, ProgrammingError):
        for batch in _batches(rows[:BEFORE_A_SEARCH]):
            done += _index(database, batch, {})
            if time.monotonic() > deadline:
                break
    # Those that are left may all be other people's.
    return done == len(rows) or not _behind(database, scope, 1)


def remove(connection: Connection, thread_id: str) -> None:
    """Takes a thread's entries out, in the transaction that erases it."""
    connection.execute(delete(SearchTerm).filter_by(thread_id=thread_id))
    connection.execute(delete(IndexedThread).filter_by(thread_id=thread_id))


def rekey(database: Database, skipped: Skipped) -> None:
    """Indexes again whatever is not under the first key."""
    is_stale = col(IndexedThread.key_id) != database.cipher.key_ids[0]
    stale = select(Thread).join(IndexedThread, _IS_ITS_RECORD).where(is_stale)
    stale = stale.order_by(_ID).limit(_PER_PASS)
    for _ in range(_REKEY_TRIES):  # A thread that is being written to is passed over.
        after, missed = "", 0
        while rows := _rows(database, stale.where(after < _ID)):
            for batch in _batches(rows):
                began = time.monotonic()
                missed += len(batch) - _index(database, batch, skipped)
                time.sleep(time.monotonic() - began)
            after = rows[-1].id
        if not missed:
            return
    for row in _rows(database, stale):
        skipped.setdefault(
            row.id, "It was too busy to be indexed under the new key. Run this again."
        )


def _rows(database: Database, query: Any) -> list[ThreadRow]:
    with database.transaction() as connection:
        return fetch(connection, ThreadRow, query)


def _reader(database: Database) -> str:
    """Processes for which this is the same can read the same threads."""
    return " ".join([str(FORMAT_VERSION), *sorted(database.cipher.key_ids)])


def _behind(
    database: Database,
    scope: Sequence[ColumnElement[bool]],
    limit: int,
    *also_retry: ColumnElement[bool],
) -> list[ThreadRow]:
    """The threads that have grown, and then those that another kind of process couldn't read."""
    grown = select(Thread).where(Thread.is_unindexed(), *scope)
    retry = col(IndexedThread.unread_by) != _reader(database)
    unread = (
        select(Thread)
        .join(IndexedThread, _IS_ITS_RECORD)
        .where(col(IndexedThread.unread_by).is_not(None), or_(retry, *also_retry), *scope)
        .order_by(col(IndexedThread.indexed_at))
    )
    with database.transaction() as connection:
        queries = grown.order_by(col(Thread.updated_at).desc()), unread
        rows = [row for each in queries for row in fetch(connection, ThreadRow, each.limit(limit))]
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
    loaded = {}
    with database.transaction() as connection:
        for row in rows:
            with skip_if_unreadable(row.id, skipped):
                loaded[row.id] = journals.with_journal(database, connection, row).journal
    written, unwritten = 0, []
    for row in rows:
        read = _Read(row, terms.of_row(row), is_readable=False)
        if row.id in loaded:
            with suppress(ValueError, TypeError):  # Arguments that were damaged in the database.
                read = _Read(row, terms.Contents(row, loaded[row.id]).terms, is_readable=True)
        unwritten.append(read)
        if row is rows[-1] or sum(len(each.terms) for each in unwritten) >= _TERMS_AT_ONCE:
            written, unwritten = written + _write(database, unwritten), []
    return written


def _write(database: Database, threads: list[_Read]) -> int:
    key_id, key = next(iter(terms.keys_of(database.cipher).items()))
    digests = {it.row.id: {terms.digest(term, key) for term in it.terms} for it in threads}
    take_out, put_in, record = _statements(database.engine.dialect.name)
    made = {"key_id": key_id, "indexed_at": database.clock()}
    with database.transaction() as connection:
        # Erasing adds an entry, so with the length unchanged nothing that was erased comes back.
        lengths = dict(connection.execute(_LOCK, {"threads": list(digests)}).all())
        threads = [it for it in threads if lengths.get(it.row.id) == it.row.length]
        if not threads:
            return 0
        ids, stored = {"threads": [it.row.id for it in threads]}, defaultdict(set)
        for thread_id, digest in connection.execute(_STORED, ids):
            stored[thread_id].add(digest)
        for statement, have, lack in (take_out, stored, digests), (put_in, digests, stored):
            changes = [
                {"thread": id, "digests": json.dumps(sorted(difference))}
                for id in ids["threads"]
                if (difference := have[id] - lack[id])
            ]
            if changes:
                connection.execute(statement, changes)
        reader = _reader(database)
        records = [
            {"thread_id": it.row.id, "unread_by": None if it.is_readable else reader, **made}
            for it in threads
        ]
        connection.execute(record, records)
        connection.execute(_MARK, ids)
    return len(threads)


@cache
def _statements(dialect: str) -> tuple[Executable, Executable, Executable]:
    """A thread's digests go as one JSON array, so that its row is locked only for a moment."""
    each = "json_each" if dialect == "sqlite" else "json_array_elements_text"
    array = ":digests" if dialect == "sqlite" else "CAST(:digests AS json)"
    take_out = (
        "DELETE FROM search_term WHERE thread_id = :thread "
        f"AND digest IN (SELECT CAST(value AS bigint) FROM {each}({array}))"
    )
    put_in = (
        "INSERT INTO search_term (digest, created_at, thread_id) "
        "SELECT CAST(value AS bigint), created_at, thread.id "
        f"FROM thread, {each}({array}) WHERE thread.id = :thread"
    )
    insert = upsert(dialect, IndexedThread)
    new = {name: insert.excluded[name] for name in ("key_id", "indexed_at", "unread_by")}
    record = insert.on_conflict_do_update(index_elements=["thread_id"], set_=new)
    return text(take_out), text(put_in), record
