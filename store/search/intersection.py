"""Finds the threads that have all of some terms, newest first, reading as few rows as it can.

Each term, status, requester and token has an index that lists its threads by age. For one stretch
of time after another, the sparsest of those lists is walked and the others are looked up. A planner
can't choose as well, since it doesn't know how common a digest is.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, literal, select
from sqlalchemy.orm import aliased
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import Thread
from signoff.store.database.tables.search import SearchTerm
from signoff.store.threads.lookup import Position, Scope

_FIRST_STRETCH, _LONGEST_STRETCH = 100, 6400  # In rows of the list that is walked.
_MOST_IN_VAIN = 2000
_OTHER_TERM, _ITS_THREAD = aliased(SearchTerm), aliased(Thread)
_IS_STALE = col(_ITS_THREAD.indexed) != col(_ITS_THREAD.length)


class Match(NamedTuple):
    created_at: datetime
    id: str
    is_stale: bool  # It has grown since it was indexed.


class _List(NamedTuple):
    created_at: Any
    id: Any
    condition: ColumnElement[bool]
    digest: int | None = None

    def older_than(self, scope: Scope, after: Position | None) -> Select[Any]:
        period = scope._replace(after=after).period(self.created_at, self.id)
        return select(self.created_at).where(self.condition, *period)


def matches(
    database: Database,
    digests: Sequence[int],
    scope: Scope,
    at_once: int,
    on_stop: Callable[[], None] | None = None,
) -> Iterator[Match]:
    """Given `on_stop`, it calls that and ends once it has walked many rows without a match."""
    lists = [
        _List(SearchTerm.created_at, SearchTerm.thread_id, col(SearchTerm.digest) == each, each)
        for each in digests
    ]
    lists += [_List(Thread.created_at, Thread.id, each) for each in scope.columns(Thread)]
    after, stretch, in_vain = scope.after, _FIRST_STRETCH, 0
    while True:
        with database.transaction() as connection:
            walked, end = lists[0], None
            if len(lists) > 1:
                probes = (_end_of_stretch(each, scope, after, stretch) for each in lists)
                ends = connection.execute(select(*probes)).one()
                sparsest = ends.index(None if None in ends else min(ends))
                walked, end = lists[sparsest], ends[sparsest]
            query = _checked(walked, digests, scope, after).limit(at_once)
            query = query.where(walked.created_at >= end) if end else query
            found = list(map(Match._make, connection.execute(query)))
        yield from found
        in_vain = 0 if found else in_vain + stretch
        if len(found) == at_once:
            after = found[-1].created_at, found[-1].id
        elif not end:
            return
        elif on_stop and in_vain >= _MOST_IN_VAIN:
            on_stop()
            return
        else:
            longest = _MOST_IN_VAIN if on_stop else _LONGEST_STRETCH
            after, stretch = (end, ""), min(4 * stretch, longest)


def among(
    database: Database, thread_ids: Sequence[str], digests: Sequence[int], scope: Scope
) -> list[Match]:
    """Those of these threads that have the terms."""
    named = _List(Thread.created_at, Thread.id, col(Thread.id).in_(thread_ids))
    with database.transaction() as connection:
        found = connection.execute(_checked(named, digests, scope, scope.after))
        return list(map(Match._make, found))


def _end_of_stretch(each: _List, scope: Scope, after: Position | None, rows: int) -> Any:
    """How far back that many rows of a list reach, or NULL if it ends sooner."""
    newest_first = each.older_than(scope, after).order_by(each.created_at.desc())
    return newest_first.offset(rows).limit(1).scalar_subquery()


def _checked(
    walked: _List, digests: Sequence[int], scope: Scope, after: Position | None
) -> Select[Any]:
    # Scalar subqueries, since a planner may turn EXISTS into a join that reads a whole list.
    thread = select(_IS_STALE).where(col(_ITS_THREAD.id) == walked.id)
    look_ups: list[Select[Any]] = [
        select(literal(1)).where(
            col(_OTHER_TERM.digest) == digest,
            col(_OTHER_TERM.created_at) == walked.created_at,
            col(_OTHER_TERM.thread_id) == walked.id,
        )
        for digest in digests
        if digest != walked.digest
    ]
    if columns := scope.columns(_ITS_THREAD):
        look_ups.append(thread.where(*columns))
    return (
        walked.older_than(scope, after)
        .add_columns(walked.id, thread.scalar_subquery())
        .where(*(each.scalar_subquery().is_not(None) for each in look_ups))
        .order_by(walked.created_at.desc(), walked.id.desc())
    )
