"""Finds a tool's calls by an argument's value, through keyed digests that workers add later.

A call that has no digests under a key of ours is always a candidate, so the index being behind
costs time and never hides a call.
"""

import json
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Subquery,
    TextClause,
    case,
    delete,
    insert,
    select,
    tuple_,
    union_all,
    update,
)
from sqlalchemy.orm import Mapped, aliased
from sqlmodel import col

from signoff.agents.journal.argument_filter import ANY_VALUE, ArgumentFilter, as_indexed
from signoff.store.database.cipher import Cipher, WrongKey, index_digest
from signoff.store.database.database import Database
from signoff.store.database.tables.calls import CallArgument, StartedCall

_BATCH = 200
_NO_KEY = "none"
_CALL = col(StartedCall.thread_id), col(StartedCall.id)
_ITS_CALL = col(CallArgument.thread_id), col(CallArgument.call_id)
_INDEXED_BY = col(StartedCall.indexed_by)
_IS_ERASED = col(StartedCall.arguments) == ""


def _keys(cipher: Cipher) -> dict[str, bytes]:
    """The keys that digests may be under, by id. New ones go under the first."""
    return {**cipher.derived_keys("call arguments"), _NO_KEY: b""}


def _digest(key: bytes, tool: str, name: str, value: str) -> int:
    return index_digest(json.dumps([tool, name, value]), key)


def candidates(
    cipher: Cipher, tool: str, since: datetime | None, having: ArgumentFilter
) -> Subquery:
    """The `thread_id` and `id` of every call that may match, and of few others."""
    keys = _keys(cipher)
    first, *others = tables = [aliased(CallArgument) for _ in having.wanted]
    indexed: Select[Any, Any] = select(col(first.thread_id), col(first.call_id).label("id"))
    for other in others:
        its_call = col(other.thread_id) == first.thread_id, col(other.call_id) == first.call_id
        indexed = indexed.where(*its_call)
    for table, (name, value) in zip(tables, having.wanted.items(), strict=True):
        digests = [
            _digest(key, tool, name, it) for key in keys.values() for it in (value, ANY_VALUE)
        ]
        indexed = indexed.where(col(table.digest).in_(digests))
        indexed = indexed.where(col(table.at) >= since) if since else indexed
    # As ranges, since no index serves a NOT IN.
    known = sorted(keys)
    gaps = [known[0] > _INDEXED_BY, known[-1] < _INDEXED_BY]
    gaps += [(low < _INDEXED_BY) & (high > _INDEXED_BY) for low, high in pairwise(known)]
    kept = select(*_CALL).where(col(StartedCall.tool) == tool, StartedCall.is_kept())
    return union_all(indexed, *(kept.where(gap) for gap in gaps)).subquery()


def catch_up(database: Database) -> None:
    """Indexes the calls that have started, and forgets those that an older release erased."""
    _index(database, StartedCall.is_out_of_step())


def rekey(database: Database) -> set[str]:
    """Indexes again whatever is not under the first key. Returns the threads that were busy."""
    is_stale = _INDEXED_BY.not_in(["", next(iter(_keys(database.cipher)))])
    return _index(database, is_stale)


def remove(connection: Connection, thread_id: str) -> None:
    """Empties a thread's calls and takes their digests out, in the transaction that erases it."""
    its_calls = update(StartedCall).filter_by(thread_id=thread_id)
    connection.execute(its_calls.values(arguments="", indexed_by=""))
    connection.execute(delete(CallArgument).filter_by(thread_id=thread_id))


def _index(database: Database, which: TextClause | ColumnElement[bool]) -> set[str]:
    """Works in batches, resting as long as it works. Returns the threads of the locked calls."""
    query = first = select(StartedCall).where(which).order_by(*_CALL).limit(_BATCH)
    missed: set[str] = set()
    while True:
        began = time.monotonic()
        with database.reading() as connection:
            rows = connection.execute(query).all()
        missed |= _write(database, rows)
        if len(rows) < _BATCH:
            return missed
        query = first.where(tuple_(*_CALL) > (rows[-1].thread_id, rows[-1].id))
        time.sleep(time.monotonic() - began)


def _write(database: Database, calls: Sequence[Any]) -> set[str]:
    key_id, key = next(iter(_keys(database.cipher).items()))
    digests = {}
    for call in calls:
        with suppress(WrongKey, ValueError):  # It stays a candidate, so its reader is told.
            arguments = json.loads(database.cipher.open(call.arguments) or "{}")
            digests[call.thread_id, call.id] = {
                _digest(key, call.tool, name, as_indexed(it)) for name, it in arguments.items()
            }
    if not digests:
        return set()
    unlocked = select(*_CALL).where(_among(_CALL, digests)).with_for_update(skip_locked=True)
    # By what the row holds now, so that nothing comes back that was erased meanwhile.
    mark = update(StartedCall).values(indexed_by=case((_IS_ERASED, ""), else_=key_id))
    mark = mark.where(tuple_(*_CALL).in_(unlocked))
    with database.transaction() as connection:
        marked = connection.execute(mark.returning(*_CALL, col(StartedCall.at), _INDEXED_BY)).all()
        old = _among(_ITS_CALL, [(it.thread_id, it.id) for it in marked])
        connection.execute(delete(CallArgument).where(old))
        new = [
            {"thread_id": thread_id, "call_id": call_id, "at": at, "digest": digest}
            for thread_id, call_id, at, indexed_by in marked
            if indexed_by
            for digest in digests[thread_id, call_id]
        ]
        if new:
            connection.execute(insert(CallArgument), new)
    return {thread_id for thread_id, _ in digests.keys() - {(it.thread_id, it.id) for it in marked}}


def _among(
    columns: tuple[Mapped[str], Mapped[str]], calls: Collection[tuple[str, str]]
) -> ColumnElement[bool]:
    # The threads' ids are for SQLite, which uses no index for a list of pairs.
    return tuple_(*columns).in_(calls) & columns[0].in_({thread_id for thread_id, _ in calls})
