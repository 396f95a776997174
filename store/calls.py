"""The calls that were started, across threads, for policies such as a running total."""

import json
import zlib
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select
from sqlmodel import col

from agents.context import EarlierCall
from agents.journal import idempotency_key
from store.database import Database, insert_if_absent
from store.tables import StartedCall


class Reading(NamedTuple):
    """What a policy was shown."""

    tool: str
    since: datetime | None
    calls: int


def _matching(tool: str, since: datetime | None) -> ColumnElement[bool]:
    of_tool = col(StartedCall.tool) == tool
    return of_tool & (col(StartedCall.at) >= since) if since else of_tool


def started(database: Database, tool: str, since: datetime | None) -> dict[str, EarlierCall]:
    query = select(StartedCall).where(_matching(tool, since)).order_by(col(StartedCall.at))
    with database.transaction() as connection:
        rows = connection.execute(query).all()
    return {
        idempotency_key(row.thread_id, row.id): EarlierCall(
            row.thread_id,
            row.tool,
            row.requester,
            row.at,
            json.loads(database.cipher.open(row.arguments)),
            row.outcome,
        )
        for row in rows
        if row.arguments  # Retention empties it.
    }


def still_true(database: Database, connection: Connection, readings: set[Reading]) -> bool:
    """Whether no call has started since. If so, no other reader's can until this commit."""
    if not readings:
        return True
    if not database.is_sqlite:
        for lock in sorted({zlib.crc32(reading.tool.encode()) for reading in readings}):
            connection.execute(select(func.pg_advisory_xact_lock(lock)))
    count = select(func.count()).where(col(StartedCall.arguments) != "")
    return all(
        connection.scalar(count.where(_matching(tool, since))) == calls
        for tool, since, calls in readings
    )


def record_start(
    database: Database, connection: Connection, call_id: str, call: EarlierCall
) -> None:
    sealed = database.cipher.seal(json.dumps(call.arguments))
    insert_if_absent(connection, StartedCall, **{**vars(call), "id": call_id, "arguments": sealed})
