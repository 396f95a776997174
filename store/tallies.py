"""Counts that are exact across processes and crashes, and that no two threads contend for.

A commit appends its counts to its own thread's row. A background pass moves them to daily totals.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import Connection, func, null, select, union_all, update
from sqlmodel import col

from store.database import Database, upsert
from store.measures import Counts, Series
from store.tables import Tally, Thread

_BATCH = 200


def line(now: datetime, counts: Mapping[Series, int]) -> str:
    pairs = [[*series, amount] for series, amount in counts.items()]
    return json.dumps([f"{now.astimezone(UTC):%F}", pairs]) + "\n" if pairs else ""


def add(
    connection: Connection, thread_id: str, now: datetime, counts: Mapping[Series, int]
) -> None:
    """For what happens to a thread and is not in its journal."""
    appended = col(Thread.untallied) + line(now, counts)
    connection.execute(update(Thread).filter_by(id=thread_id).values(untallied=appended))


def _read(lines: str) -> Iterator[tuple[str, Series, int]]:
    for day, pairs in map(json.loads, lines.splitlines()):
        yield from ((day, tuple(series), amount) for *series, amount in pairs)


def settle(database: Database) -> None:
    while _settle_batch(database) == _BATCH:
        pass


def _settle_batch(database: Database) -> int:
    query = select(col(Thread.id), col(Thread.untallied)).where(Thread.has_untallied())
    with database.transaction() as connection:
        locked = query.limit(_BATCH).with_for_update(key_share=True, skip_locked=True)
        found = dict(connection.execute(locked).all())
        totals: Counter[tuple[str, Series]] = Counter()
        for day, series, amount in _read("".join(found.values())):
            totals[day, series] += amount
        if found:
            connection.execute(update(Thread).where(col(Thread.id).in_(found)).values(untallied=""))
            statement = upsert(connection.dialect.name, Tally)
            added = {"amount": Tally.amount + statement.excluded.amount}
            rows = [  # In one order, so that two passes can't deadlock.
                {"day": day, "series": json.dumps(series), "amount": amount}
                for (day, series), amount in sorted(totals.items())
            ]
            adding = statement.on_conflict_do_update(index_elements=["day", "series"], set_=added)
            connection.execute(adding, rows)
    return len(found)


def totals(database: Database, since: date = date.min) -> Counts:
    """In one statement, so that a count on its way to the totals is seen exactly once."""
    first_day, series = since.isoformat(), col(Tally.series)
    settled = select(series, func.sum(Tally.amount)).where(col(Tally.day) >= first_day)
    pending = select(col(Thread.untallied), null()).where(Thread.has_untallied())
    counts: Counts = Counter()
    with database.transaction() as connection:
        rows: Sequence[Any] = connection.execute(union_all(settled.group_by(series), pending)).all()
    for text, total in rows:
        if total is not None:
            counts[tuple(json.loads(text))] += int(total)
            continue
        for day, key, amount in _read(text):
            counts[key] += amount * (day >= first_day)
    return counts
