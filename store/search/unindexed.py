"""Finds an agent's threads among those that the index lacks, so that its list is whole."""

from sqlalchemy import exists, func, select, union_all
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import JournalEntry, Thread
from signoff.store.database.tables.search import IndexedThread
from signoff.store.search.intersection import Match
from signoff.store.threads import lookup
from signoff.store.threads.lookup import Scope

_AT_ONCE = 500
_ID, _CREATED_AT = col(Thread.id), col(Thread.created_at)
_LACKING = union_all(
    select(_ID).where(Thread.is_unindexed()).correlate(None),
    select(col(IndexedThread.thread_id)).where(col(IndexedThread.unread_by).is_not(None)),
)
_HAS_HANDOFF = exists().where(col(JournalEntry.thread_id) == _ID, JournalEntry.is_handoff())


def of_agent(database: Database, agent: str, scope: Scope, enough: int) -> list[Match]:
    """The newest that began with the agent or were handed to it."""
    name, found = agent.lower(), list[Match]()
    began_with_it = func.lower(Thread.agent) == name
    candidates = (
        select(_CREATED_AT, _ID, began_with_it)
        .where(_ID.in_(_LACKING), began_with_it | _HAS_HANDOFF)
        .order_by(_CREATED_AT.desc(), _ID.desc())
        .limit(_AT_ONCE)
    )
    while len(found) < enough:
        with database.transaction() as connection:
            rows = connection.execute(candidates.where(*scope.conditions())).all()
        handoffs = lookup.handoffs_in(database, [id for _, id, began in rows if not began])
        taken = {id for id, to in handoffs if to.lower() == name}
        found += [Match(at, id, is_stale=True) for at, id, began in rows if began or id in taken]
        if len(rows) < _AT_ONCE:
            break
        scope = scope._replace(after=(rows[-1].created_at, rows[-1].id))
    return found
