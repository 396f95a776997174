"""The calls of coding agents and MCP clients: the same call rejoins, and is collected once."""

from collections.abc import Callable

from sqlalchemy import delete, select
from sqlmodel import col

from signoff.agents.definitions.api_approvals import recorded_as
from signoff.agents.journal.entries import Cancelled, Collected
from signoff.agents.journal.journal import Journal
from signoff.store.database.database import Database
from signoff.store.database.tables import Arrival
from signoff.store.threads import actions, journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import Origin, Spent

IsStale = Callable[[StoredThread], bool]


def join(database: Database, origin: Origin, is_stale: IsStale) -> StoredThread | None:
    """The thread that the origin's key has, while its outcome can be collected."""
    while found := database.scalars(select(col(Arrival.thread_id)).filter_by(key=origin.key)):
        if not _is_spent(earlier := journals.load(database, found[0]), is_stale):
            return earlier
        _release_key(database, origin.key, earlier)
    return None


def _release_key(database: Database, key: str, spent: StoredThread) -> None:
    with journals.editing(database, spent.row.id, spent) as (connection, thread):
        if thread.row.length != spent.row.length:  # A retry may have taken it up.
            return
        connection.execute(delete(Arrival).filter_by(key=key, thread_id=spent.row.id))
        info = thread.state.info
        if info.ending == "failed" and not info.erased:  # Or a retry would run it a second time.
            why = "It had failed, and its client made the call again."
            thread.journal.record(Cancelled(by=recorded_as(info.token), why=why))


def join_or_create(
    database: Database, journal: Journal, origin: Origin, per_hour: int, is_stale: IsStale
) -> StoredThread:
    if joined := join(database, origin, is_stale):
        return joined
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
