"""Finding the lanes that have messages to send, and claiming, renewing and releasing them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Update, bindparam, exists, func, select, update
from sqlalchemy.orm import aliased
from sqlmodel import col
from sqlmodel.sql.sqltypes import UTCDateTime

from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.database import Database, upsert
from signoff.store.database.tables import Absence, AnyText, Lane, Outbox, Outgoing, Thread
from signoff.store.derived import outbox
from signoff.store.threads.edit_limits import HAS_BACKLOG, MAY_EDIT, NOW, times

_BATCH = 50
_TARGET, _HOLDER = bindparam("lane", type_=AnyText()), bindparam("claimant", type_=AnyText())
_PACED_UNTIL = bindparam("paced", type_=UTCDateTime())


@dataclass
class Claim:
    target: str
    holder: str
    until: datetime  # Or later, if it is renewed.
    paced_until: datetime
    is_anyone_away: bool
    messages: Sequence[Outgoing] = ()
    lengths: dict[str, int] = field(default_factory=dict)  # Of their journals, where it is known.
    is_over: bool = False  # It has been released, or lost.

    @property
    def parameters(self) -> dict[str, Any]:
        """Those of `IS_OURS`."""
        return {"lane": self.target, "claimant": self.holder}


_EARLIER = aliased(Outbox)
_EARLIER_IS_WAITING = exists().where(
    col(_EARLIER.target) == Outbox.target,
    col(_EARLIER.id) < Outbox.id,
    col(_EARLIER.posted_id).is_(None),
    col(_EARLIER.due_at) > NOW,
)
# A thread's messages are posted in order, and so are those that belong to no thread.
_IS_BLOCKED = _EARLIER_IS_WAITING.where(col(_EARLIER.thread_id) == Outbox.thread_id) | (
    col(Outbox.thread_id).is_(None) & _EARLIER_IS_WAITING.where(col(_EARLIER.thread_id).is_(None))
)
_IS_NEW = col(Outbox.posted_id).is_(None)
_IS_DUE = col(Outbox.due_at) <= NOW
_IS_SENDABLE = _IS_DUE & ((_IS_NEW & ~_IS_BLOCKED) | (~_IS_NEW & MAY_EDIT))

_IS_BUSY = exists().where(col(Lane.target) == Outbox.target, col(Lane.ready_at) > NOW)
_FIRST_DUE = select(col(Outbox.due_at)).where(_IS_DUE).order_by(col(Outbox.due_at)).limit(1)
_DUE_TARGETS = (
    select(col(Outbox.target))
    .where(_IS_SENDABLE, ~_IS_BUSY)
    .group_by(col(Outbox.target))
    .order_by(func.min(Outbox.due_at))
)
_LENGTH = select(col(Thread.length)).where(col(Thread.id) == Outbox.thread_id).scalar_subquery()
_BATCH_OF_LANE = (
    select(*outbox.COLUMNS, _LENGTH)
    .where(col(Outbox.target) == _TARGET, _IS_SENDABLE)
    .order_by((col(Outbox.is_urgent) & ~_IS_NEW).desc(), col(Outbox.id))
    .limit(_BATCH)
)
_IN_LANE = select(func.count()).where(col(Outbox.target) == _TARGET)
IS_OURS = (col(Lane.target) == _TARGET) & (col(Lane.holder) == _HOLDER)
_RELEASE = update(Lane).where(IS_OURS).returning(_IN_LANE.where(_IS_DUE).scalar_subquery())


def due_targets(database: Database) -> list[str]:
    """Returns the free targets that have messages to send, longest waiting first."""
    now = database.clock()
    # Mostly nothing is due, and that is far cheaper to ask.
    if not database.scalars(_FIRST_DUE, now=now):
        return []
    return database.scalars(_DUE_TARGETS, **times(now))


def claim(database: Database, target: str, holder: str, duration: timedelta) -> Claim | None:
    """Take a lane and its next messages, if it is free and has any."""
    with database.transaction() as connection:
        return _claim(connection, target, holder, database.clock(), duration, written=())


def claim_written(
    connection: Connection, target: str, holder: str, now: datetime, duration: timedelta
) -> Claim | None:
    """The same, in a transaction that has written messages to the lane."""
    owed = AfterCommit.of(connection).owed
    written = sorted(owed.messages[target].values(), key=lambda message: message.id)
    if taken := _claim(connection, target, holder, now, duration, written):
        taken.lengths |= {id: saved.row.length for id, saved in owed.threads.items()}
    return taken


def _claim(
    connection: Connection,
    target: str,
    holder: str,
    now: datetime,
    duration: timedelta,
    written: Sequence[Outgoing],
) -> Claim | None:
    lane, until = {"lane": target, **times(now)}, now + duration
    take = _take_if_free(connection.dialect.name, may_wait=not written)
    if not (row := connection.execute(take, {**lane, "claimant": holder, "until": until}).first()):
        return None
    paced_until, in_lane, has_backlog, is_anyone_away = row
    taken = Claim(target, holder, until, paced_until, is_anyone_away, written)
    must_take_turns = has_backlog and any(each.posted_id for each in written)
    if in_lane != len(written) or must_take_turns:
        rows = connection.execute(_BATCH_OF_LANE, lane).all()
        taken.messages = [outbox.message_of(each) for each in rows]
        taken.lengths = {each.thread_id: each[-1] for each in rows}
    if not taken.messages:
        _free(connection, taken, now, now)
        return None
    return taken


@cache
def _take_if_free(dialect: str, *, may_wait: bool) -> Executable:
    """It also returns what a sender would otherwise have to ask next."""
    # A process drains a lane on one thread at a time, so a claim of its own was left by a failure.
    is_free = (col(Lane.ready_at) <= NOW) | (col(Lane.holder) == _HOLDER)
    values = select(_TARGET, _HOLDER, bindparam("until", type_=UTCDateTime()), NOW)
    if not may_wait:  # Or a click would queue behind every other commit in its channel.
        same = select(col(Lane.target)).where(col(Lane.target) == _TARGET)
        unlocked = same.where(is_free).with_for_update(skip_locked=True)
        values = values.where(unlocked.exists() | ~same.exists())
    new = upsert(dialect, Lane).from_select(["target", "holder", "ready_at", "paced_until"], values)
    taken = {"holder": new.excluded.holder, "ready_at": new.excluded.ready_at}
    either = new.on_conflict_do_update(index_elements=["target"], set_=taken, where=is_free)
    return either.returning(
        col(Lane.paced_until),
        _IN_LANE.where(col(Outbox.due_at).is_not(None)).scalar_subquery(),
        HAS_BACKLOG,
        exists().where(col(Absence.until) > NOW),
    )


def renew(connection: Connection, holder: str, targets: Collection[str], until: datetime) -> None:
    ours = select(col(Lane.target)).where(col(Lane.target).in_(targets), col(Lane.holder) == holder)
    # In one order, so that a holder and its successor can't deadlock.
    locked = ours.order_by(col(Lane.target)).with_for_update(key_share=True)
    connection.execute(update(Lane).where(col(Lane.target).in_(locked)).values(ready_at=until))


def release(
    connection: Connection, claim: Claim, now: datetime, ready_at: datetime | None = None
) -> None:
    """Give a lane up. `ready_at` is when it may next be used, if not at once."""
    if _free(connection, claim, now, ready_at or now) and ready_at is None:
        _open_again(connection, claim)


def releasing_with(record: Update) -> Update:
    """One statement for PostgreSQL that records a delivery, and then releases the lane.

    It returns whether more is due there, and no row unless it did both.
    """
    recorded = record.returning(*map(col, (Outbox.id, Outbox.target, Outbox.due_at))).cte(
        "recorded"
    )
    # The table is seen as it was before the statement, so that one message is asked about apart.
    others = _IN_LANE.where(_IS_DUE, col(Outbox.id) != recorded.c.id).correlate(recorded)
    has_more = (others.scalar_subquery() > 0) | func.coalesce(recorded.c.due_at <= NOW, False)
    free = {"holder": None, "ready_at": NOW, "paced_until": _PACED_UNTIL}
    its_lane = update(Lane).where(IS_OURS, col(Lane.target) == recorded.c.target)
    return its_lane.values(free).returning(has_more)


def release_with(
    connection: Connection, claim: Claim, statement: Update, values: dict[str, Any], now: datetime
) -> bool:
    """Runs a statement from `releasing_with`, and returns whether it did both."""
    has_more = connection.scalar(statement, {**values, "paced": claim.paced_until, "now": now})
    if has_more:
        _open_again(connection, claim)
    claim.is_over = has_more is not None
    return claim.is_over


def _open_again(connection: Connection, claim: Claim) -> None:
    """Whoever added a message meanwhile found the lane taken, and left it to us."""
    AfterCommit.of(connection).owed.messages.setdefault(claim.target, {})


def _free(connection: Connection, claim: Claim, now: datetime, ready_at: datetime) -> bool:
    """Returns whether more is due in it."""
    free = {"holder": None, "ready_at": ready_at, "paced_until": claim.paced_until}
    claim.is_over = True
    return bool(connection.scalar(_RELEASE, {**claim.parameters, **free, "now": now}))
