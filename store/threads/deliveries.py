"""Records what became of each message of a claimed lane."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Integer,
    bindparam,
    case,
    delete,
    exists,
    false,
    func,
    select,
    update,
)
from sqlmodel import and_, col

from signoff.agents.journal import entries as e
from signoff.store.database.database import Database
from signoff.store.database.tables import AnyText, Outbox, Outgoing, Thread
from signoff.store.derived import counters, outbox
from signoff.store.derived.measures import REDELIVERIES
from signoff.store.threads import lanes, sessions
from signoff.store.threads.edit_limits import NOW
from signoff.store.threads.journals import editing, read_row
from signoff.store.threads.lanes import Claim


@dataclass(frozen=True)
class Posted:
    channel: str
    id: str
    link: str
    copy_to: Sequence[str] = ()  # Other targets that are now owed the same message.
    is_threads_link: bool = False  # In a session, where a thread has no root to link to.
    is_steady_root: bool = False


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
_IS_NEWEST = col(Outbox.version) == bindparam("sent")
_POSTED_AS = bindparam("posted_as", type_=AnyText())
# If it was posted twice, the first copy that was recorded stays.
_FIRST_COPY = func.coalesce(col(Outbox.posted_id), _POSTED_AS)
_RECORD_SENT = _UPDATE.values(
    failures=0,
    posted_in=bindparam("posted_where", type_=AnyText()),
    steady_at=bindparam("steady_version", type_=Integer()),
    posted_id=_FIRST_COPY,
    due_at=case((_IS_NEWEST, None), else_=col(Outbox.due_at)),
    is_urgent=case((_IS_NEWEST, false()), else_=col(Outbox.is_urgent)),
)
_RECORD_SENT_IF_OURS = _RECORD_SENT.where(_FIRST_COPY == _POSTED_AS, exists().where(lanes.IS_OURS))
_RECORD_AND_RELEASE = lanes.releasing_with(_RECORD_SENT_IF_OURS)
_IS_STARTING = col(Thread.status) == "starting"
_PLACE_THREAD = (
    update(Thread)
    .where(col(Thread.id) == bindparam("thread"), _IS_STARTING | col(Thread.link).is_(None))
    .values(
        root=func.coalesce(col(Thread.root), _POSTED_AS),
        status=case((_IS_STARTING, "running"), else_=col(Thread.status)),
        due_at=case((_IS_STARTING, NOW), else_=col(Thread.due_at)),
    )
)


def _identity(message: Outgoing) -> dict[str, Any]:
    return {f"its_{name}": getattr(message, name) for name in _IDENTITY}


def sent(
    database: Database,
    claim: Claim,
    delivered: Sequence[tuple[Outgoing, Posted]],
    *,
    and_release: bool = False,
) -> None:
    """Record deliveries. If the claim turns out to be lost, it is over."""
    with database.transaction() as connection:
        for message, posted in delivered:
            _follow_delivery(database, connection, message, posted)
        records = [_record_of(*each) | claim.parameters for each in delivered]
        if and_release and len(records) == 1 and not database.is_sqlite:
            both = _RECORD_AND_RELEASE, records[0], database.clock()
            if lanes.release_with(connection, claim, *both):
                return
        if connection.execute(_RECORD_SENT_IF_OURS, records).rowcount < len(records):
            for message, posted in delivered:
                _record_raced(database, connection, message, posted)
            and_release = True
        if and_release:
            lanes.release(connection, claim, database.clock())


def _record_of(message: Outgoing, posted: Posted) -> dict[str, Any]:
    place = {"posted_where": posted.channel, "posted_as": posted.id}
    steady_at = message.version if posted.is_steady_root else None
    return {**_identity(message), **place, "sent": message.version, "steady_version": steady_at}


def _follow_delivery(
    database: Database, connection: Connection, message: Outgoing, posted: Posted
) -> None:
    if message.kind == "root" and message.posted_id is None:  # Now its agent can begin.
        place = {"channel": posted.channel, "posted_as": posted.id, "link": posted.link}
        when = {"thread": message.thread_id, "now": database.clock()}
        connection.execute(_PLACE_THREAD, {**place, **when})
    if posted.is_threads_link:
        connection.execute(update(Thread).filter_by(id=message.thread_id).values(link=posted.link))
    if posted.copy_to:
        wait_for_writers(connection, message.thread_id)
        _copy(database, connection, message, posted.copy_to)


def _record_raced(
    database: Database, connection: Connection, message: Outgoing, posted: Posted
) -> None:
    """Two senders had it at once, so ours may have landed on top of the other's, or beside it."""
    now, is_new_card = database.clock(), message.kind == "card" and message.posted_id is None
    if is_new_card:
        wait_for_writers(connection, message.thread_id)
    edited = outbox.MARK_OUTDATED.where(
        _IS_THE_MESSAGE, col(Outbox.posted_id).is_not(None), col(Outbox.kind).in_(["root", "card"])
    )
    if not connection.execute(edited, {**_identity(message), "wanted": now}).rowcount:
        connection.execute(_RECORD_SENT, _record_of(message, posted))
    elif is_new_card:
        outbox.adopt(connection, message.thread_id, message.subject, posted.channel, posted.id, now)


def sent_session_root(
    database: Database, message: Outgoing, root: Posted, *, is_replacement: bool
) -> None:
    """Record the root that was posted for a message to go under. The message is still owed."""
    with database.transaction() as connection:
        sessions.put_under(connection, message.thread_id or "", root.channel, root.id)
        failures = message.failures + 1 if is_replacement else message.failures
        connection.execute(_UPDATE.values(failures=failures), _identity(message))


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
            wait_for_writers(connection, message.thread_id)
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
        wait_for_writers(connection, message.thread_id)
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


def wait_for_writers(connection: Connection, thread_id: str | None) -> None:
    """Lock the thread, since a write in progress would not mark a new copy as outdated."""
    if thread_id:
        read_row(connection, thread_id, lock=True)
