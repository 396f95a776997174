"""The threads that are stuck or have failed. No query here reads a thread that finished well."""

from typing import Literal, get_args

from sqlalchemy import CompoundSelect, func, literal, select, union_all
from sqlmodel import col

from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import Thread, ThreadRow
from signoff.store.threads.inbox import stuck_conditions

# In the order of `stuck_conditions`. A thread that meets several has the first.
Stuck = Literal["unmeetable", "overdue", "unposted", "parked", "held", "idle"]
_CAUSES: tuple[Stuck, ...] = get_args(Stuck)


def _matches(database: Database) -> CompoundSelect[tuple[str, int]]:
    """A query for each condition, since joined by OR they would be tried on every thread."""
    conditions = stuck_conditions(database.clock())
    columns = col(Thread.id), col(Thread.created_at)
    each = (
        select(*columns, literal(cause).label("cause")).where(condition)
        for cause, condition in enumerate(conditions)
    )
    return union_all(*each)


def count_stuck(database: Database) -> int:
    matches = _matches(database).subquery()
    count: int = database.scalars(select(func.count(matches.c.id.distinct())))[0]
    return count


def stuck(database: Database, offset: int, limit: int) -> list[tuple[ThreadRow, Stuck]]:
    """By cause, and the oldest first. Titles are still sealed."""
    matches = _matches(database).subquery()
    cause = func.min(matches.c.cause)
    query = select(matches.c.id, cause).group_by(matches.c.id, matches.c.created_at)
    query = query.order_by(cause, matches.c.created_at, matches.c.id).offset(offset).limit(limit)
    with database.transaction() as connection:
        causes = {thread_id: _CAUSES[first] for thread_id, first in connection.execute(query)}
        rows = fetch(connection, ThreadRow, select(Thread).where(col(Thread.id).in_(causes)))
    by_id = {row.id: row for row in rows}
    return [(by_id[each], why) for each, why in causes.items() if each in by_id]


def count_failed(database: Database, most: int) -> int:
    """It stops counting at `most`."""
    some = select(col(Thread.id)).filter_by(status="failed").limit(most).subquery()
    count: int = database.scalars(select(func.count()).select_from(some))[0]
    return count


def failed(database: Database, offset: int, limit: int) -> list[ThreadRow]:
    """The latest to start come first. Titles are still sealed."""
    query = select(Thread).filter_by(status="failed").order_by(col(Thread.created_at).desc())
    with database.transaction() as connection:
        return fetch(connection, ThreadRow, query.offset(offset).limit(limit))
