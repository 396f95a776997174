"""Adds messages to the outbox, in the same transaction as the change that caused them."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Boolean,
    Connection,
    Executable,
    bindparam,
    case,
    insert,
    literal_column,
    select,
    update,
)
from sqlmodel import col
from sqlmodel.sql.sqltypes import UTCDateTime

from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.tables import MessageKind, Outbox, Outgoing

# Whoever delivers turns these targets into real ones.
OPERATORS = "operators"
EACH_OF = "each of "
NOT_IN_CHANNEL = "approvers outside the channel"
CALLBACK = "callback"

COLUMNS = [getattr(Outbox, name) for name in Outgoing.model_fields]
# Each write answers this too, which saves a statement. Older releases never set `steady_at`.
_ROOT_IS_STEADY = literal_column(
    "NOT EXISTS (SELECT 1 FROM outbox AS root WHERE root.thread_id = outbox.thread_id"
    " AND root.kind = 'root' AND coalesce(root.steady_at, 0) <> root.version)",
    Boolean,
).label("root_is_steady")
_ADD = insert(Outbox).inline().returning(*COLUMNS, _ROOT_IS_STEADY)
_WANTED, _DUE = bindparam("wanted", type_=UTCDateTime()), col(Outbox.due_at)
_COMES_LATER = _DUE.is_(None) | ((col(Outbox.failures) == 0) & (_DUE > _WANTED))
# One that is backing off keeps its time.
MARK_OUTDATED = update(Outbox).values(
    version=Outbox.version + 1, due_at=case((_COMES_LATER, _WANTED), else_=_DUE)
)
_REFRESH = (
    MARK_OUTDATED.filter_by(
        thread_id=bindparam("thread"), kind=bindparam("of_kind"), subject=bindparam("of_subject")
    )
    .values(is_urgent=col(Outbox.is_urgent) | bindparam("urgently", type_=Boolean))
    .returning(*COLUMNS, _ROOT_IS_STEADY)
)
_REFRESH_UNLESS_STEADY = _REFRESH.where(col(Outbox.steady_at).is_distinct_from(col(Outbox.version)))


@dataclass
class ClickedCopy:
    """The message that a card was clicked in. The outbox may lack it, if it was posted twice."""

    thread_id: str
    card: str
    channel: str
    posted_id: str
    was_checked: bool = False

    def adopt(self, connection: Connection, now: datetime) -> None:
        adopt(connection, self.thread_id, self.card, self.channel, self.posted_id, now)


clicked_copy: ContextVar[ClickedCopy | None] = ContextVar("clicked_copy", default=None)


def each_of(people: Sequence[str]) -> str:
    return EACH_OF + " ".join(people)


def message_of(values: Sequence[Any]) -> Outgoing:
    """From a result that starts with `COLUMNS`."""
    return Outgoing(**dict(zip(Outgoing.model_fields, values, strict=False)))


def add(connection: Connection, target: str, now: datetime, **columns: Any) -> None:
    Writer(connection, columns.pop("thread_id"), now).add(target, **columns)


def adopt(
    connection: Connection,
    thread_id: str | None,
    card: str,
    channel: str,
    posted_id: str,
    now: datetime,
) -> None:
    """Keep a second copy of a card current from now on. The thread must be locked."""
    same = {"thread_id": thread_id, "kind": "card", "subject": card}
    add(connection, channel, now, is_urgent=True, posted_in=channel, posted_id=posted_id, **same)


def report(connection: Connection, text: str, now: datetime) -> None:
    add(connection, OPERATORS, now, thread_id=None, kind="report", subject=text)


class Writer:
    """Owes one thread's messages. However often one is refreshed, only its newest state is sent."""

    def __init__(self, connection: Connection, thread_id: str | None, now: datetime) -> None:
        self._connection = connection
        self._thread_id = thread_id
        self._now = now
        self._root_is_steady = False  # As far as any write has shown.

    def add(self, target: str, **columns: Any) -> None:
        self._write(_ADD, thread_id=self._thread_id, target=target, due_at=self._now, **columns)

    def add_under_cards(self, card: str, subject: str) -> None:
        """Adds a notice in reply to each posted copy of a card, where its people look."""
        copies = select(col(Outbox.posted_in), col(Outbox.posted_id)).distinct()
        cards = copies.filter_by(thread_id=self._thread_id, kind="card", subject=card)
        for target, posted_id in self._connection.execute(cards).all():
            if target and posted_id:
                self.add(target, kind="notice", subject=subject, reply_to=posted_id)
        self.refresh_card(card, is_urgent=False)  # Only an edit shows that a copy was deleted.

    def refresh_card(self, card: str, *, is_urgent: bool) -> None:
        copies = self._refresh(_REFRESH, "card", card, self._now, is_urgent)
        clicked = clicked_copy.get()
        if clicked and (clicked.thread_id, clicked.card) == (self._thread_id, card):
            places = [(each.posted_in, each.posted_id) for each in copies]
            if (clicked.channel, clicked.posted_id) not in places:
                clicked.adopt(self._connection, self._now)
            clicked.was_checked = True

    def refresh_root(self, at: datetime, *, is_urgent: bool) -> None:
        self._refresh(_REFRESH, "root", "", at, is_urgent)

    def refresh_root_unless_steady(self, at: datetime) -> None:
        if not self._root_is_steady:
            self._refresh(_REFRESH_UNLESS_STEADY, "root", "", at, is_urgent=False)

    def _refresh(
        self, statement: Executable, kind: MessageKind, subject: str, at: datetime, is_urgent: bool
    ) -> list[Outgoing]:
        which = {"thread": self._thread_id, "of_kind": kind, "of_subject": subject}
        return self._write(statement, wanted=at, urgently=is_urgent, **which)

    def _write(self, statement: Executable, **values: Any) -> list[Outgoing]:
        owed, written = AfterCommit.of(self._connection).owed.messages, []
        for row in self._connection.execute(statement, values).all():
            written.append(message := message_of(row))
            self._root_is_steady = bool(row[-1])
            if message.due_at and message.due_at <= self._now:
                owed.setdefault(message.target, {})[message.id] = message
        return written
