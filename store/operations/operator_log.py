"""The record of what operators did to the deployment as a whole."""

from datetime import datetime

from sqlalchemy import Connection, select
from sqlmodel import col

from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import Operation
from signoff.store.derived import outbox
from signoff.store.seals import log


def record(
    database: Database, connection: Connection, by: str, action: str, reason: str = ""
) -> None:
    log.append(database, connection, by, action, reason)
    outbox.report(connection, f"{by} {action}. {reason}".strip(), database.clock())


def commit(database: Database, by: str, action: str, reason: str = "") -> None:
    """Records an action in a transaction of its own."""
    with database.transaction() as connection:
        record(database, connection, by, action, reason)


def recorded(database: Database) -> list[Operation]:
    with database.transaction() as connection:
        return fetch(connection, Operation, select(Operation).order_by(col(Operation.id)))


def latest(
    database: Database, limit: int, offset: int = 0, action: str | None = None
) -> list[Operation]:
    """Newest first."""
    query = select(Operation).order_by(col(Operation.id).desc()).offset(offset).limit(limit)
    with database.transaction() as connection:
        return fetch(connection, Operation, query.filter_by(action=action) if action else query)


def was_done_since(database: Database, action: str, moment: datetime) -> bool:
    query = select(col(Operation.id)).filter_by(action=action).where(col(Operation.at) >= moment)
    return bool(database.scalars(query.limit(1)))
