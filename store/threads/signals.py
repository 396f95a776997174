"""Takes a verified signal in."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import select
from sqlmodel import col

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.journal import entries as e
from signoff.agents.workflows.transitions import receive
from signoff.store.database.database import Database
from signoff.store.database.tables import Reference, Thread
from signoff.store.derived import counters
from signoff.store.derived.measures import DUPLICATES
from signoff.store.threads.actions import arrived_before
from signoff.store.threads.journals import editing
from signoff.store.threads.lookup import FINISHED


@dataclass(frozen=True)
class Receipt:
    thread_id: str
    status: Literal["accepted", "duplicate", "refused"]
    why: str = ""


def resolve(database: Database, address: str) -> str:
    """The thread id for an address. A reference names its newest thread, unfinished first."""
    holders = select(col(Thread.id)).join(Reference).where(col(Reference.name) == address)
    newest = holders.order_by(col(Thread.status).in_(FINISHED), col(Thread.created_at).desc())
    with database.transaction() as connection:
        itself = connection.scalar(select(col(Thread.id)).filter_by(id=address))
        return itself or connection.scalar(newest) or address


def signal(
    database: Database,
    catalog: Catalog,
    address: str,
    name: str,
    data: JsonObject,
    key: str,
    happened_at: datetime | None = None,
    by: str | None = None,
) -> Receipt:
    thread_id, now = resolve(database, address), database.clock()
    with editing(database, thread_id) as (connection, thread):
        if arrived_before(connection, f"signal:{thread_id}:{name}:{key}", thread_id, now):
            return Receipt(thread_id, "duplicate")
        # A thread that was done long enough to lose its arrivals can still be continued.
        taken = (each.key for each in thread.journal.entries if isinstance(each, e.Signalled))
        if f"{name}:{key}" in taken:
            counters.add(connection, thread_id, now, DUPLICATES.of("signal"))
            return Receipt(thread_id, "duplicate")
        arrival = receive(thread.state, catalog, name, data, f"{name}:{key}", happened_at or now)
        arrival.by = by
        thread.journal.record(arrival)
    return Receipt(thread_id, "refused" if arrival.refused else "accepted", arrival.refused)
