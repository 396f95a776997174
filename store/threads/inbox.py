"""Queries for each person's open waits, and for the threads that need an admin."""

import heapq
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, desc, exists, select, tuple_
from sqlmodel import col

from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import STUCK, InboxItem, Thread, ThreadRow

OVERDUE_AFTER = timedelta(minutes=2)
IDLE_AFTER = timedelta(days=1)
_BATCH = 200
_ORDER = itemgetter(0, 1, 2)


class OpenWait(NamedTuple):
    thread_id: str
    id: str
    owners: list[str]
    summary: str  # As it is stored.


def owners_starting_with(database: Database, prefix: str) -> list[str]:
    """Returns the inbox owners with a prefix. It costs one index seek per owner, not per item."""
    owner, found = col(InboxItem.owner), [prefix]
    first = select(owner).order_by(owner).limit(1)
    with database.transaction() as connection:
        while True:
            following = connection.scalar(first.where(owner > found[-1]))
            if following is None or following[: len(prefix)].lower() != prefix.lower():
                return [each for each in found[1:] if each.startswith(prefix)]
            found.append(following)


def waiting_for(
    database: Database, owners: Collection[str], *, newest_first: bool = False
) -> Iterator[OpenWait]:
    """Yields each wait in these owners' inboxes once, by age, reading in batches."""
    inboxes = [_rows_of(database, owner, newest_first) for owner in owners]
    merged = heapq.merge(*inboxes, key=_ORDER, reverse=newest_first)
    for (_, thread_id, wait_id), copies in groupby(merged, _ORDER):
        rows = list(copies)
        yield OpenWait(thread_id, wait_id, [row.owner for row in rows], rows[0].summary)


def _rows_of(database: Database, owner: str, newest_first: bool) -> Iterator[Any]:
    key = (col(InboxItem.opened_at), col(InboxItem.thread_id), col(InboxItem.wait_id))
    every = select(*key, col(InboxItem.owner), col(InboxItem.summary)).filter_by(owner=owner)
    query = first = every.order_by(*(map(desc, key) if newest_first else key)).limit(_BATCH)
    while True:
        with database.transaction() as connection:
            rows = connection.execute(query).all()
        yield from rows
        if len(rows) < _BATCH:
            return
        last = _ORDER(rows[-1])
        query = first.where(tuple_(*key) < last if newest_first else tuple_(*key) > last)


def stuck_conditions(now: datetime) -> list[ColumnElement[bool]]:
    status, created_at = col(Thread.status), col(Thread.created_at)
    idle = (created_at < now - IDLE_AFTER) & (col(Thread.updated_at) < now - IDLE_AFTER)
    # A thread that awaits nobody and will wake by itself is only asleep.
    awaits_people = exists().where(col(InboxItem.thread_id) == Thread.id)
    return [
        col(Thread.id).in_(select(col(InboxItem.thread_id)).filter_by(owner=STUCK)),
        col(Thread.due_at) < now - OVERDUE_AFTER,
        (status == "starting") & (created_at < now - OVERDUE_AFTER),
        status == "parked",
        status == "held",
        (status == "waiting") & idle & (awaits_people | col(Thread.due_at).is_(None)),
    ]


def failed_and_stuck(database: Database, limit: int) -> tuple[list[ThreadRow], list[ThreadRow]]:
    """The failed threads, newest first, and the stuck ones: up to `limit` of each."""
    every, created_at = select(Thread).limit(limit), col(Thread.created_at)
    unerased = every.where(col(Thread.status) == "failed", col(Thread.title) != "")
    unmeetable, overdue, *others = map(every.where, stuck_conditions(database.clock()))
    queries = [
        unerased.order_by(created_at.desc()),
        unmeetable,
        overdue.order_by(col(Thread.due_at)),
        *(query.order_by(created_at) for query in others),
    ]
    with database.transaction() as connection:
        failed, *stuck = [fetch(connection, ThreadRow, query) for query in queries]
    return failed, list({row.id: row for rows in stuck for row in rows}.values())[:limit]
