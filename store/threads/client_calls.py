"""The calls of coding agents and MCP clients: the same call rejoins, and is collected once."""

from collections.abc import Callable

from sqlalchemy import delete, select
from sqlmodel import col

from signoff.agents.journal.entries import Collected
from signoff.agents.journal.journal import Journal
from signoff.store.database.database import Database
from signoff.store.database.tables import Arrival
from signoff.store.threads import actions, journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import Origin, Spent

IsStale = Callable[[StoredThread], bool]


def join_or_create(
    database: Database, journal: Journal, origin: Origin, per_hour: int, is_stale: IsStale
) -> StoredThread:
    """The thread that the origin's key has, while its outcome can be collected, or a new one."""
    for earlier in database.scalars(select(col(Arrival.thread_id)).filter_by(key=origin.key)):
        thread = journals.load(database, earlier)
        if not _is_spent(thread, is_stale):
            return thread
        with database.transaction() as connection:
            connection.execute(delete(Arrival).filter_by(key=origin.key, thread_id=earlier))
    return journals.load(database, actions.create(database, journal, origin, per_hour))


def collect(database: Database, thread_id: str, claim: str, is_stale: IsStale) -> StoredThread:
    """Record that a settled call's outcome was taken. Only the same claim can take it again."""
    with journals.editing(database, thread_id) as (_, thread):
        if thread.state.info.collected_by != claim:
            if _is_spent(thread, is_stale):
                raise Spent("That outcome has been used, or is too old. Make the call again.")
            thread.journal.record(Collected(claim=claim))
    return thread


def _is_spent(thread: StoredThread, is_stale: IsStale) -> bool:
    info = thread.state.info
    return info.collected_by is not None or info.erased or is_stale(thread)
