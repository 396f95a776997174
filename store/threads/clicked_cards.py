"""Keeps a clicked card current, even a copy that the outbox lacks because it was posted twice."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import bindparam, select
from sqlmodel import col

from signoff.agents.approvals.decisions import AlreadyDecided
from signoff.agents.context_vars import temporarily_set
from signoff.agents.errors import Refused
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.database.tables import Outbox, WaitFlag
from signoff.store.derived.outbox import MARK_OUTDATED, ClickedCopy, clicked_copy
from signoff.store.threads.deliveries import wait_for_writers

_FIND_CARD = select(col(Outbox.id)).filter_by(
    **{name: bindparam(name) for name in ("thread_id", "kind", "subject", "posted_in", "posted_id")}
)


@contextmanager
def adopting(
    database: Database, thread_id: str, card: str, channel: str, posted_id: str
) -> Iterator[None]:
    """Around a click. If it decides, its own transaction adopts the copy, at no cost.

    So no outage can come between the two, and leave this copy open for good.
    """
    clicked = ClickedCopy(thread_id, card, channel, posted_id)
    try:
        with temporarily_set(clicked_copy, clicked):
            yield
    except Refused as refusal:
        _adopt_if_unknown(database, clicked)
        if isinstance(refusal, AlreadyDecided):
            _send_again(database, clicked)
        raise
    if not clicked.was_checked:
        _adopt_if_unknown(database, clicked)


def _send_again(database: Database, clicked: ClickedCopy) -> None:
    """It still had buttons, so a stale edit may have landed last, from a sender that then died."""
    card = {"thread_id": clicked.thread_id, "kind": "card", "subject": clicked.card}
    copy = MARK_OUTDATED.filter_by(**card, posted_in=clicked.channel, posted_id=clicked.posted_id)
    # The person must still hear who decided, even from a database that can only be read.
    with suppress(StoreUnavailable), database.transaction() as connection:
        connection.execute(copy.filter_by(due_at=None), {"wanted": database.clock()})


def _adopt_if_unknown(database: Database, clicked: ClickedCopy) -> None:
    card = {"thread_id": clicked.thread_id, "kind": "card", "subject": clicked.card}
    if database.scalars(_FIND_CARD, **card, posted_in=clicked.channel, posted_id=clicked.posted_id):
        return
    # After a restore, Slack may show cards that the thread has no record of.
    is_a_wait = select(WaitFlag).filter_by(thread_id=clicked.thread_id, id=clicked.card).exists()
    is_a_batch = select(Outbox).filter_by(**card).exists()
    with database.transaction() as connection:
        if connection.scalar(select(is_a_wait | is_a_batch)):
            wait_for_writers(connection, clicked.thread_id)
            clicked.adopt(connection, database.clock())
