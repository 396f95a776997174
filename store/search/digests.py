"""Writes threads' digests. It locks their rows only as it commits, so that no click waits."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from sqlalchemy import Connection, Executable, bindparam, func, select, text, update
from sqlmodel import col

from signoff.store.database.database import Database, upsert
from signoff.store.database.tables import AnyText, Thread
from signoff.store.database.tables.search import IndexedThread, SearchTerm
from signoff.store.search import terms
from signoff.store.search.changes import Change

THREADS = bindparam("threads", expanding=True, type_=AnyText)
_ID = col(Thread.id)
_LOCKS = 0x5EA2C4  # Sets these advisory locks apart from any others.
_POSITIONS = select(_ID, col(Thread.length), col(Thread.indexed)).where(_ID.in_(THREADS))
# Those that no other writer has, by one try for each row that is returned.
_CLAIM = _POSITIONS.add_columns(func.pg_try_advisory_xact_lock(_LOCKS, func.hashtext(_ID)))
_LOCK = _POSITIONS.with_for_update(key_share=True, skip_locked=True)
_STORED = select(col(SearchTerm.thread_id), col(SearchTerm.digest)).where(
    col(SearchTerm.thread_id).in_(THREADS)
)
_MARK = update(Thread).where(_ID.in_(THREADS)).values(indexed=col(Thread.length))


class _SomeMoved(Exception):
    def __init__(self, others: list[Change]) -> None:
        self.others = others


def wait_for_writer(connection: Connection, thread_id: str) -> None:
    """Keeps `write` off a thread until this transaction ends."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCKS, func.hashtext(thread_id))))


def write(database: Database, changes: list[Change], reader: str) -> int:
    """Returns how many it wrote. It passes over the threads that moved, or are locked."""
    while changes:
        try:
            with database.transaction() as connection:
                claim = _POSITIONS if database.is_sqlite else _CLAIM
                if changes := _still_apply(connection, claim, changes):
                    _write(database, connection, changes, reader)
            break
        except _SomeMoved as moved:
            changes = moved.others
    return len(changes)


def _ids(changes: Sequence[Change]) -> dict[str, list[str]]:
    return {"threads": [each.row.id for each in changes]}


def _still_apply(connection: Connection, query: Executable, changes: list[Change]) -> list[Change]:
    """Erasing adds an entry, so with the length unchanged nothing that was erased comes back."""
    found = {id: rest for id, *rest in connection.execute(query, _ids(changes))}

    def applies(change: Change, length: int, indexed: int, is_ours: bool = True) -> bool:
        return is_ours and length == change.row.length and change.since in (None, indexed)

    return [it for it in changes if it.row.id in found and applies(it, *found[it.row.id])]


def _write(database: Database, connection: Connection, changes: list[Change], reader: str) -> None:
    take_out, put_in, record = _statements(connection.dialect.name)
    stored = defaultdict(set)
    if whole := [each for each in changes if each.since is None]:
        for thread_id, digest in connection.execute(_STORED, _ids(whole)).all():
            stored[thread_id].add(digest)
    old = {it.row.id: it.dropped | (stored[it.row.id] - it.digests) for it in changes}
    new = {it.row.id: it.digests - stored[it.row.id] for it in changes}
    for statement, digests in (take_out, old), (put_in, new):
        rows = [{"thread": id, "digests": json.dumps([*it])} for id, it in digests.items() if it]
        if rows:
            connection.execute(statement, rows)
    made = {"key_id": next(iter(terms.keys_of(database.cipher))), "indexed_at": database.clock()}
    records = [
        {"thread_id": it.row.id, "bookmark": it.bookmark, **made}
        | {"unread_by": None if it.is_readable else reader}
        for it in changes
    ]
    connection.execute(record, records)
    if len(unmoved := _still_apply(connection, _LOCK, changes)) < len(changes):
        raise _SomeMoved(unmoved)
    connection.execute(_MARK, _ids(changes))


@cache
def _statements(dialect: str) -> tuple[Executable, Executable, Executable]:
    """A thread's digests go as one JSON array."""
    each = "json_each" if dialect == "sqlite" else "json_array_elements_text"
    array = ":digests" if dialect == "sqlite" else "CAST(:digests AS json)"
    take_out = (
        "DELETE FROM search_term WHERE thread_id = :thread "
        f"AND digest IN (SELECT CAST(value AS bigint) FROM {each}({array}))"
    )
    put_in = (
        "INSERT INTO search_term (digest, created_at, thread_id) "
        "SELECT CAST(value AS bigint), created_at, thread.id "
        f"FROM thread, {each}({array}) WHERE thread.id = :thread ON CONFLICT DO NOTHING"
    )
    insert = upsert(dialect, IndexedThread)
    columns = "key_id", "indexed_at", "unread_by", "bookmark"
    new = {name: insert.excluded[name] for name in columns}
    record = insert.on_conflict_do_update(index_elements=["thread_id"], set_=new)
    return text(take_out), text(put_in), record
