"""Adds messages to the outbox, in the same transaction as the change that caused them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, case, insert, select, update
from sqlmodel import col
from sqlmodel.sql.sqltypes import UTCDateTime

from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.tables import MessageKind, Outbox

# Whoever delivers turns these targets into real ones.
OPERATORS = "operators"
EACH_OF = "each of "
NOT_IN_CHANNEL = "approvers outside the channel"
CALLBACK = "callback"
# Slack allows few edits, so none is spent on a status that is over this soon.
_TRANSIENT_DELAY = timedelta(seconds=1)

_ADD = insert(Outbox).inline()
_WANTED, _DUE = bindparam("wanted", type_=UTCDateTime()), col(Outbox.due_at)
_COMES_LATER = _DUE.is_(None) | ((col(Outbox.failures) == 0) & (_DUE > _WANTED))
# One that is backing off keeps its time.
MARK_OUTDATED = update(Outbox).values(
    version=Outbox.version + 1, due_at=case((_COMES_LATER, _WANTED), else_=_DUE)
)
_REFRESH = MARK_OUTDATED.filter_by(
    thread_id=bindparam("thread"), kind=bindparam("of_kind"), subject=bindparam("of_subject")
).returning(col(Outbox.target))


def each_of(people: Sequence[str]) -> str:
    return EACH_OF + " ".join(people)


def add(connection: Connection, target: str, now: datetime, **columns: Any) -> None:
    connection.execute(_ADD, {"target": target, "due_at": now, **columns})
    AfterCommit.of(connection).outbox_targets.add(target)


def add_under_cards(
    connection: Connection, thread_id: str, card: str, subject: str, now: datetime
) -> None:
    """Adds a notice in reply to each posted copy of a card, since that is where its people look."""
    copies = select(col(Outbox.posted_in), col(Outbox.posted_id)).distinct()
    cards = copies.filter_by(thread_id=thread_id, kind="card", subject=card)
    notice = {"thread_id": thread_id, "kind": "notice", "subject": subject}
    for target, posted_id in connection.execute(cards).all():
        if target and posted_id:
            add(connection, target, now, reply_to=posted_id, **notice)
    refresh_card(connection, thread_id, card, now)  # Only an edit shows that a copy was deleted.


def report(connection: Connection, text: str, now: datetime) -> None:
    add(connection, OPERATORS, now, thread_id=None, kind="report", subject=text)


def refresh_card(connection: Connection, thread_id: str, card: str, now: datetime) -> None:
    targets = _refresh(connection, thread_id, "card", card, now)
    AfterCommit.of(connection).outbox_targets.update(targets)


def refresh_root(
    connection: Connection, thread_id: str, now: datetime, *, is_transient: bool
) -> None:
    if is_transient:
        _refresh(connection, thread_id, "root", "", now + _TRANSIENT_DELAY)
    else:
        targets = _refresh(connection, thread_id, "root", "", now)
        AfterCommit.of(connection).outbox_targets.update(targets)


def _refresh(
    connection: Connection, thread_id: str, kind: MessageKind, subject: str, at: datetime
) -> Sequence[str]:
    """Mark a message as out of date. However often that happens, only its newest state is sent."""
    values = {"thread": thread_id, "of_kind": kind, "of_subject": subject, "wanted": at}
    return connection.scalars(_REFRESH, values).all()
