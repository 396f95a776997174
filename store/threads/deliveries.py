"""Draining the outbox: claim a lane, then record what became of each message."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, case, delete, exists, func, select, update
from sqlalchemy.orm import aliased
from sqlmodel import and_, col
from sqlmodel.sql.sqltypes import UTCDateTime

from signoff.agents.journal import entries as e
from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.database import Database, fetch, insert_if_absent, upsert
from signoff.store.database.tables import AnyText, Lane, Outbox, Outgoing, Thread, WaitFlag
from signoff.store.derived import counters, outbox
from signoff.store.derived.measures import REDELIVERIES
from signoff.store.threads import sessions
from signoff.store.threads.journals import editing, read_row

EDITS = "edits"  # A lane that is never claimed: edits share one rate limit across all the others.
_BATCH = 50
_NOW = bindparam("now", type_=UTCDateTime())


@dataclass(frozen=True)
class Posted:
    channel: str
    id: str
    link: str
    copy_to: Sequence[str] = ()  # Other targets that are now owed the same message.
    is_threads_link: bool = False  # In a session, where a thread has no root to link to.


@dataclass
class Claim:
    target: str
    holder: str
    paced_until: datetime
    messages: list[Outgoing]


_EARLIER, _EDITS_LANE = aliased(Outbox), aliased(Lane)
_EARLIER_IS_WAITING = exists().where(
    col(_EARLIER.target) == Outbox.target,
    col(_EARLIER.id) < Outbox.id,
    col(_EARLIER.posted_id).is_(None),
    col(_EARLIER.due_at) > _NOW,
)
# A thread's messages are posted in order, and so are those that belong to no thread.
_IS_BLOCKED = _EARLIER_IS_WAITING.where(col(_EARLIER.thread_id) == Outbox.thread_id) | (
    col(Outbox.thread_id).is_(None) & _EARLIER_IS_WAITING.where(col(_EARLIER.thread_id).is_(None))
)
_EDITS_LIMITED = exists().where(col(_EDITS_LANE.target) == EDITS, col(_EDITS_LANE.ready_at) > _NOW)
_IS_NEW = col(Outbox.posted_id).is_(None)
_IS_DUE = col(Outbox.due_at) <= _NOW
_IS_SENDABLE = _IS_DUE & ((_IS_NEW & ~_IS_BLOCKED) | (~_IS_NEW & ~_EDITS_LIMITED))

_IS_BUSY = exists().where(col(Lane.target) == Outbox.target, col(Lane.ready_at) > _NOW)
_DUE_TARGETS = (
    select(col(Outbox.target))
    .where(_IS_SENDABLE, ~_IS_BUSY)
    .group_by(col(Outbox.target))
    .order_by(func.min(Outbox.due_at))
)
_OF_LANE = (col(Outbox.target) == bindparam("lane")) & _IS_SENDABLE
_BATCH_OF_LANE = select(Outbox).where(_OF_LANE).order_by(col(Outbox.id)).limit(_BATCH)
_LANE_HAS_MORE = select(exists().where(_OF_LANE))
_IS_OURS = (col(Lane.target) == bindparam("lane")) & (col(Lane.holder) == bindparam("claimant"))
_RELEASE = update(Lane).where(_IS_OURS)
# SQLite gives a deleted row's id to the next, so a sender that was frozen can't go by id alone.
_IDENTITY = ("id", "thread_id", "kind", "subject", "target")
_IS_THE_MESSAGE = and_(
    col(Outbox.id) == bindparam("its_id"),
    col(Outbox.thread_id).is_not_distinct_from(bindparam("its_thread_id")),
    col(Outbox.kind) == bindparam("its_kind"),
    col(Outbox.subject) == bindparam("its_subject"),
    col(Outbox.target) == bindparam("its_target"),
)
_UPDATE = update(Outbox).where(_IS_THE_MESSAGE)
_RECORD_SENT = _UPDATE.values(
    failures=0,
    # If it was posted twice, the first copy that was recorded stays.
    posted_id=func.coalesce(col(Outbox.posted_id), bindparam("posted_as", type_=AnyText())),
    due_at=case((col(Outbox.version) == bindparam("sent"), None), else_=col(Outbox.due_at)),
)
_RECORD_SENT_IF_OURS = _RECORD_SENT.where(exists().where(_IS_OURS))
_FIND_CARD = select(col(Outbox.id)).filter_by(
    **{name: bindparam(name) for name in ("thread_id", "kind", "subject", "posted_in", "posted_id")}
)


def _identity(message: Outgoing) -> dict[str, Any]:
    return {f"its_{name}": getattr(message, name) for name in _IDENTITY}


def due_targets(database: Database) -> list[str]:
    """Returns the free targets that have messages to send, longest waiting first."""
    return database.scalars(_DUE_TARGETS, now=database.clock())


def claim(database: Database, target: str, holder: str, duration: timedelta) -> Claim | None:
    with database.transaction() as connection:
        now = database.clock()
        lane = {"target": target, "holder": holder, "ready_at": now + duration, "paced_until": now}
        take = _take_if_free(connection.dialect.name)
        if (paced_until := connection.scalar(take, {**lane, "now": now})) is None:
            return None
        messages = fetch(connection, Outgoing, _BATCH_OF_LANE, lane=target, now=now)
    return Claim(target, holder, paced_until, messages)


@cache
def _take_if_free(dialect: str) -> Executable:
    new = upsert(dialect, Lane)
    taken = {"holder": new.excluded.holder, "ready_at": new.excluded.ready_at}
    # A process drains a lane on one thread at a time, so a claim of its own was left by a failure.
    is_free = (col(Lane.ready_at) <= _NOW) | (col(Lane.holder) == new.excluded.holder)
    either = new.on_conflict_do_update(index_elements=["target"], set_=taken, where=is_free)
    return either.returning(col(Lane.paced_until))


def renew(connection: Connection, holder: str, targets: Collection[str], until: datetime) -> None:
    ours = select(col(Lane.target)).where(col(Lane.target).in_(targets), col(Lane.holder) == holder)
    # In one order, so that a holder and its successor can't deadlock.
    locked = ours.order_by(col(Lane.target)).with_for_update(key_share=True)
    connection.execute(update(Lane).where(col(Lane.target).in_(locked)).values(ready_at=until))


def release(database: Database, claim: Claim, ready_at: datetime | None) -> None:
    with database.transaction() as connection:
        ours, now = {"lane": claim.target, "claimant": claim.holder}, database.clock()
        free = {"holder": None, "ready_at": ready_at or now, "paced_until": claim.paced_until}
        connection.execute(_RELEASE, {**ours, **free})
        # Whoever added a message meanwhile found the lane taken, and left it to us.
        lane = {"lane": claim.target, "now": database.clock()}
        if ready_at is None and connection.scalar(_LANE_HAS_MORE, lane):
            AfterCommit.of(connection).outbox_targets.add(claim.target)


def limit_edits(database: Database, until: datetime) -> None:
    with database.transaction() as connection:
        insert_if_absent(connection, Lane, target=EDITS, ready_at=until, paced_until=until)
        sooner = update(Lane).where(col(Lane.target) == EDITS, col(Lane.ready_at) < until)
        connection.execute(sooner.values(ready_at=until))


def sent(database: Database, claim: Claim, message: Outgoing, posted: Posted) -> bool:
    """Record a delivery, and return whether the claim still stands."""
    if message.kind == "root" and message.posted_id is None:
        with editing(database, message.thread_id or "") as (connection, thread):
            claim_stands = _record_sent(database, connection, claim, message, posted)
            root = thread.row.root or posted.id
            place: dict[str, Any] = {"channel": posted.channel, "root": root, "link": posted.link}
            if thread.row.status == "starting":
                thread.save(connection, "running", due_at=database.clock(), **place)
            elif thread.row.link is None:
                thread.save(connection, thread.row.status, **place)
            return claim_stands
    with database.transaction() as connection:
        if posted.is_threads_link:
            its_thread = update(Thread).filter_by(id=message.thread_id)
            connection.execute(its_thread.values(link=posted.link))
        if posted.copy_to:
            _wait_for_writers(connection, message.thread_id)
            _copy(database, connection, message, posted.copy_to)
        return _record_sent(database, connection, claim, message, posted)


def sent_session_root(
    database: Database, message: Outgoing, root: Posted, *, is_replacement: bool
) -> None:
    """Record the root that was posted for a message to go under. The message is still owed."""
    with database.transaction() as connection:
        sessions.put_under(connection, message.thread_id or "", root.channel, root.id)
        failures = message.failures + 1 if is_replacement else message.failures
        connection.execute(_UPDATE.values(failures=failures), _identity(message))


def _record_sent(
    database: Database, connection: Connection, claim: Claim, message: Outgoing, posted: Posted
) -> bool:
    ours = {"lane": claim.target, "claimant": claim.holder}
    place = {"posted_in": posted.channel, "posted_as": posted.id}
    delivery = {**_identity(message), "sent": message.version, **place}
    if connection.execute(_RECORD_SENT_IF_OURS, {**delivery, **ours}).rowcount:
        return True
    # We were frozen, and what we sent may have landed on top of something newer.
    edited = outbox.MARK_OUTDATED.where(
        _IS_THE_MESSAGE, col(Outbox.posted_id).is_not(None), col(Outbox.kind).in_(["root", "card"])
    )
    if not connection.execute(edited, {**_identity(message), "wanted": database.clock()}).rowcount:
        connection.execute(_RECORD_SENT, delivery)
    return False


def sent_part(database: Database, message: Outgoing) -> None:
    with database.transaction() as connection:
        connection.execute(_UPDATE.values(part=message.part + 1, failures=0), _identity(message))


def postpone(database: Database, message: Outgoing, until: datetime) -> None:
    with database.transaction() as connection:
        if message.thread_id:
            retry = REDELIVERIES.of("callback" if message.kind == "callback" else "slack")
            counters.add(connection, message.thread_id, database.clock(), retry)
        later = _UPDATE.values(due_at=until, failures=message.failures + 1)
        connection.execute(later, _identity(message))


def redirect(database: Database, message: Outgoing, targets: Sequence[str], note: str = "") -> None:
    """Send a message to other targets instead, or to none. A note goes on the thread's record."""
    if not note or message.thread_id is None:
        with database.transaction() as connection:
            _wait_for_writers(connection, message.thread_id)
            _replace(database, connection, message, targets)
        return
    with editing(database, message.thread_id) as (connection, thread):
        if not _replace(database, connection, message, targets):
            return
        if thread.row.status == "starting":
            thread.journal.record(e.Cancelled(why=note))
        else:
            thread.journal.record(e.Noted(text=note))


def post_again(database: Database, message: Outgoing, target: str, reply_to: str | None) -> None:
    """Stop editing a message, and owe a new one, unless the same place has another copy."""
    same = {"thread_id": message.thread_id, "kind": message.kind, "subject": message.subject}
    is_there = (col(Outbox.target) == target) | (col(Outbox.posted_in) == message.posted_in)
    with database.transaction() as connection:
        _wait_for_writers(connection, message.thread_id)
        if not _replace(database, connection, message, []):
            return
        if not connection.scalar(select(col(Outbox.id)).filter_by(**same).where(is_there)):
            outbox.add(connection, target, database.clock(), reply_to=reply_to, **same)


def _replace(
    database: Database, connection: Connection, message: Outgoing, targets: Sequence[str]
) -> bool:
    if not connection.execute(delete(Outbox).where(_IS_THE_MESSAGE), _identity(message)).rowcount:
        return False
    _copy(database, connection, message, targets)
    return True


def _copy(
    database: Database, connection: Connection, message: Outgoing, targets: Sequence[str]
) -> None:
    same = {"thread_id": message.thread_id, "kind": message.kind, "subject": message.subject}
    served = select(col(Outbox.target)).filter_by(**same)
    already = set(connection.scalars(served)) if message.thread_id else set()
    for target in dict.fromkeys(targets):
        if target not in already:
            outbox.add(connection, target, database.clock(), part=message.part, **same)


def adopt_card(
    database: Database, thread_id: str, wait_id: str, channel: str, posted_id: str
) -> None:
    """Start updating a clicked card that the outbox lacks, such as one that was posted twice."""
    card = {"thread_id": thread_id, "kind": "card", "subject": wait_id}
    card |= {"posted_in": channel, "posted_id": posted_id}
    with database.transaction() as connection:
        if connection.scalar(_FIND_CARD, card):
            return
        # After a restore, Slack may show cards that the thread has no record of.
        is_a_wait = exists().where(
            col(WaitFlag.thread_id) == thread_id, col(WaitFlag.id) == wait_id
        )
        is_a_batch = select(Outbox).filter_by(thread_id=thread_id, kind="card", subject=wait_id)
        if connection.scalar(select(is_a_wait | is_a_batch.exists())):
            _wait_for_writers(connection, thread_id)
            outbox.add(connection, channel, database.clock(), **card)


def places_at_work(
    database: Database, holder: str, thread_ids: Collection[str]
) -> set[tuple[str, str]]:
    """The channel and root of these threads, if this holder runs them outside a session."""
    running = select(col(Thread.channel), col(Thread.root)).filter_by(
        holder=holder, status="running", session=None
    )
    with database.transaction() as connection:
        places = connection.execute(running.where(col(Thread.id).in_(thread_ids)))
        return {(channel, root) for channel, root in places if channel and root}


def _wait_for_writers(connection: Connection, thread_id: str | None) -> None:
    """Lock the thread, since a write in progress would not mark a new copy as outdated."""
    if thread_id:
        read_row(connection, thread_id, lock=True)
