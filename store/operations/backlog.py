"""The cards that have waited long, by gate.

The inboxes say which waits are open, whichever release wrote them. A wait's gate is copied from its
journal only once it has waited long, so most approvals cost nothing here.
"""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Select, delete, exists, func, select
from sqlmodel import col

from signoff.store.database.database import Database, StoreUnavailable, upsert
from signoff.store.database.tables import InboxItem
from signoff.store.database.tables.backlog import LongWait
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.derived.breakdowns import Gate, gate_of
from signoff.store.threads import journals

LONG = timedelta(hours=4)
MOST_WAITS = 2000  # No more are counted, so that the cost has a limit.
THREADS_PER_PASS = 200


class Pile(NamedTuple):
    cards: int
    oldest: datetime


class Backlog(NamedTuple):
    piles: dict[Gate, Pile]
    unsorted: int  # Long waits whose gate isn't known yet.
    is_cut: bool  # There may be more than MOST_WAITS.


def by_gate(database: Database, skipped: Skipped) -> Backlog:
    backlog = _count(database)
    if not backlog.unsorted:
        return backlog
    with suppress(StoreUnavailable):  # A read-only database can still show what it has.
        sort_by_gate(database, skipped)
    return _count(database)


def _long_waits(database: Database) -> Select[Any]:
    """With the gate and the card of each, or nulls."""
    key, opened_at = (col(InboxItem.thread_id), col(InboxItem.wait_id)), col(InboxItem.opened_at)
    old = select(*key, func.min(opened_at).label("at")).where(opened_at < database.clock() - LONG)
    waits = old.group_by(*key).order_by(*key).limit(MOST_WAITS).subquery()
    is_its = (waits.c.thread_id == LongWait.thread_id) & (waits.c.wait_id == LongWait.wait_id)
    return select(waits, col(LongWait.gate), col(LongWait.card)).outerjoin(LongWait, is_its)


def _count(database: Database) -> Backlog:
    waits = _long_waits(database).subquery().c
    counts = func.count(), func.count((waits.thread_id + waits.card).distinct())
    query = select(waits.gate, *counts, func.min(waits.at)).group_by(waits.gate)
    with database.transaction() as connection:
        rows = connection.execute(query).all()
    return Backlog(
        piles={Gate(*json.loads(gate)): Pile(cards, at) for gate, _, cards, at in rows if gate},
        unsorted=sum(count for gate, count, *_ in rows if gate is None),
        is_cut=sum(count for _, count, *_ in rows) == MOST_WAITS,
    )


def sort_by_gate(database: Database, skipped: Skipped) -> None:
    """One pass that notes the gates of long waits, and forgets those of waits that have ended."""
    waits = _long_waits(database).subquery().c
    unsorted = select(waits.thread_id).where(waits.gate.is_(None)).group_by(waits.thread_id)
    rows = []
    # At random, so that threads that can't be read hold up no others.
    for thread_id in database.scalars(unsorted.order_by(func.random()).limit(THREADS_PER_PASS)):
        with skip_if_unreadable(thread_id, skipped):
            state = journals.load(database, thread_id).state
            for wait in state.open_waits:
                gate = json.dumps(gate_of(state, wait)) if wait.terms.kind == "approval" else ""
                rows.append((thread_id, wait.terms.id, gate, wait.card))
    is_open = exists().where(
        col(InboxItem.thread_id) == LongWait.thread_id, col(InboxItem.wait_id) == LongWait.wait_id
    )
    with database.transaction() as connection:
        connection.execute(delete(LongWait).where(~is_open))
        if rows:  # In one order, so that two passes can't deadlock.
            values = [dict(zip(LongWait.model_fields, row, strict=True)) for row in sorted(rows)]
            adding = upsert(connection.dialect.name, LongWait).on_conflict_do_nothing()
            connection.execute(adding, values)
