"""Counts that are exact across processes and crashes, and that no two threads contend for.

A commit appends its counts to its own thread's row. A background pass moves them to daily totals.
"""

import json
import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Insert,
    bindparam,
    cast,
    func,
    literal,
    null,
    or_,
    select,
    union_all,
    update,
)
from sqlmodel import col

from signoff.store.database.database import Database, upsert
from signoff.store.database.tables import Tally, Thread
from signoff.store.database.unreadable import Damaged, Skipped, skip_if_unreadable
from signoff.store.derived import breakdowns
from signoff.store.derived.measures import Counts, Measure, Series

log = logging.getLogger("signoff.store")

_BATCH = 200
_LINE = TypeAdapter(tuple[str, list[list[str | int]]])
_LOCK_UNTALLIED = (
    select(col(Thread.id), col(Thread.untallied))
    .where(Thread.has_untallied())
    .order_by(col(Thread.id))  # Or statistics from a busy moment would have it read every thread.
    .limit(bindparam("most"))
    .with_for_update(key_share=True, skip_locked=True)
)


def encode(now: datetime, counts: Mapping[Series, int]) -> str:
    day = now.astimezone(UTC).date().isoformat()
    lines: dict[str, list[list[str | int]]] = {}
    for series, amount in counts.items():
        lines.setdefault(_day_key(day, series[0]), []).append([*series, amount])
    return "".join(json.dumps(line) + "\n" for line in lines.items())


def _day_key(day: str, name: str) -> str:
    """A breakdown's days sort before all dates, so no release's totals read its many rows."""
    return f"0000 {name} {day}" if name in breakdowns.NAMES else day


def add(
    connection: Connection, thread_id: str, now: datetime, counts: Mapping[Series, int]
) -> None:
    """Counts something that happens to a thread and is not in its journal."""
    appended = col(Thread.untallied) + encode(now, counts)
    connection.execute(update(Thread).filter_by(id=thread_id).values(untallied=appended))


def _decode(
    thread_id: str, lines: str, skipped: Skipped | None
) -> Iterator[tuple[str, Series, int]]:
    for text in lines.splitlines():
        with skip_if_unreadable(thread_id, skipped):
            try:
                day, pairs = _LINE.validate_json(text)
                counts = [(day, tuple(map(str, each[:-1])), int(each[-1])) for each in pairs]
            except (ValueError, IndexError):
                raise Damaged(thread_id, "some of its counts can't be read") from None
            yield from counts


def roll_up(database: Database) -> None:
    """Moves the counts from the threads' rows to the daily totals."""
    while _roll_up_batch(database) == _BATCH:
        pass


def _roll_up_batch(database: Database) -> int:
    skipped: Skipped = {}
    with database.transaction() as connection:
        found = dict(connection.execute(_LOCK_UNTALLIED, {"most": _BATCH}).all())
        totals: Counter[tuple[str, Series]] = Counter()
        for thread_id, lines in found.items():
            for day, series, amount in _decode(thread_id, lines, skipped):
                totals[day, series] += amount
        if found:
            connection.execute(update(Thread).where(col(Thread.id).in_(found)).values(untallied=""))
        if totals:
            rows = [  # In one order, so that two passes can't deadlock.
                {"day": day, "series": json.dumps(series), "amount": amount}
                for (day, series), amount in sorted(totals.items())
            ]
            connection.execute(_adding(connection.dialect.name), rows)
    for thread_id, why in skipped.items():
        log.warning("%s They are left out of the totals.", why, extra={"thread_id": thread_id})
    return len(found)


@cache
def _adding(dialect: str) -> Insert:
    statement = upsert(dialect, Tally)
    added = {"amount": Tally.amount + statement.excluded.amount}
    return statement.on_conflict_do_update(index_elements=["day", "series"], set_=added)


def totals(database: Database, since: date = date.min, skipped: Skipped | None = None) -> Counts:
    """Returns the measures' counts since a day."""
    first_day, counts = since.isoformat(), Counter[Series]()
    settled = _summed(first_day, col(Tally.day) >= first_day)
    for day, series, amount in _read(database, [settled], skipped):
        if day >= first_day:
            counts[series] += amount
    return counts


def by_day(
    database: Database,
    days: Sequence[date],
    measures: Sequence[Measure],
    broken_down: Collection[str],
    skipped: Skipped,
) -> tuple[dict[date, Counts], Counts]:
    """Returns these measures' counts for each day, and the named breakdowns of all the days."""
    daily = {day.isoformat(): Counter[Series]() for day in days}
    keys = [_day_key(day, name) for name in broken_down for day in daily]
    series, its_day = col(Tally.series), col(Tally.day)
    is_wanted = or_(*(series.startswith(f'["{each.name}"') for each in measures))
    settled = [
        select(series, col(Tally.amount), its_day).where(its_day.in_(daily), is_wanted),
        _summed(keys[0], its_day.in_(keys)),
    ]
    whole = Counter[Series]()
    targets = daily | dict.fromkeys(keys, whole)
    for day, key, amount in _read(database, settled, skipped):
        if day in targets:
            targets[day][key] += amount
    return dict(zip(days, daily.values(), strict=True)), whole


def _summed(as_day: str, condition: ColumnElement[bool]) -> Any:
    series, total = col(Tally.series), cast(func.sum(Tally.amount), BigInteger)
    return select(series, total, literal(as_day)).where(condition).group_by(series)


def _read(
    database: Database, settled: Sequence[Any], skipped: Skipped | None
) -> Iterator[tuple[str, Series, int]]:
    """Yields those totals, and all counts still on their way. One statement sees each just once."""
    pending = select(col(Thread.untallied), null(), col(Thread.id)).where(Thread.has_untallied())
    with database.transaction() as connection:
        rows: Sequence[Any] = connection.execute(union_all(*settled, pending)).all()
    parse = cache(lambda text: tuple(json.loads(text)))
    for text, amount, day_or_thread in rows:
        if amount is None:
            yield from _decode(day_or_thread, text, skipped)
        else:
            yield day_or_thread, parse(text), amount
