"""Sends the messages of one claim in order, records what became of each, and releases the lane."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import pairwise

from signoff.agents.errors import NeedsNewerVersion
from signoff.jobs.outbox.in_hand import InHand
from signoff.jobs.outbox.outcomes import (
    Deliver,
    MoreToCome,
    Outcome,
    PostAgain,
    RateLimited,
    Redirect,
    SessionRoot,
    TryAgain,
    Unreadable,
)
from signoff.store.database.database import Database
from signoff.store.database.tables import Outgoing
from signoff.store.threads import deliveries, edit_limits, journals, lanes, sessions
from signoff.store.threads.deliveries import Posted
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.lanes import Claim

log = logging.getLogger("signoff.jobs")

BURST = 10  # Posts that a quiet destination takes at once, before the steady pace sets in.
_LONGEST_DELAY = 60


class Batch:
    def __init__(
        self,
        database: Database,
        claim: Claim,
        in_hand: InHand,
        deliver: Deliver,
        on_root_posted: Callable[[str], None],
        pace: timedelta,
    ) -> None:
        self._database = database
        self._claim = claim
        self._in_hand = in_hand
        self._deliver = deliver
        self._on_root_posted = on_root_posted
        self._pace = pace
        self._held_back: set[str | None] = set()  # Threads whose later posts must wait their turn.
        self._edits_limited = False
        self._loaded: StoredThread | None = None
        self._unrecorded: list[tuple[Outgoing, Posted]] = []

    def send(self) -> None:
        claim, clock = self._claim, self._database.clock
        for message, following in pairwise([*claim.messages, None]):
            if claim.is_over or message is None:
                break
            is_new = message.posted_id is None
            if message.thread_id in self._held_back if is_new else self._edits_limited:
                continue
            if is_new and (next_slot := claim.paced_until - self._pace * (BURST - 1)) > clock():
                self._release(next_slot)
                break
            outcome = self._attempt(message)
            went_nowhere = isinstance(outcome, Redirect | Unreadable)
            if is_new and message.kind != "callback" and not went_nowhere:
                claim.paced_until = max(claim.paced_until, clock()) + self._pace
            if isinstance(outcome, Posted):
                self._note_delivery(message, outcome, following)
            else:
                self._record_deliveries()
                self._record_setback(message, outcome)
        self._release()

    def _attempt(self, message: Outgoing) -> Outcome:
        if message.thread_id is None:
            return self._deliver(message, None)
        try:
            thread = self._thread_of(message, message.thread_id)
        except NeedsNewerVersion as error:
            return Unreadable(str(error))
        thread.history.nobody_is_away = not self._claim.is_anyone_away
        sessions.join(self._database, thread, message)
        return self._deliver(message, thread)

    def _thread_of(self, message: Outgoing, thread_id: str) -> StoredThread:
        if thread := self._in_hand.take(message, self._claim.lengths.get(thread_id)):
            return thread
        # Consecutive messages share one load. If it goes stale, they are marked to be sent again.
        if not (self._loaded and self._loaded.row.id == thread_id):
            self._loaded = journals.load(self._database, thread_id, live=True)
        return self._loaded

    def _note_delivery(self, message: Outgoing, posted: Posted, following: Outgoing | None) -> None:
        self._unrecorded.append((message, posted))
        # An edit is safe to repeat, so it can share the record of an answer, as a root's last
        # one does. But only a record shows whether a claim that may have run out still stands.
        can_share = message.posted_id and following and following.kind == "answer"
        if not (can_share and self._database.clock() < self._claim.until):
            self._record_deliveries(and_release=following is None)
        if message.kind == "root" and message.posted_id is None and message.thread_id:
            self._loaded = None  # Its replies need to know where it is.
            self._on_root_posted(message.thread_id)

    def _record_deliveries(self, *, and_release: bool = False) -> None:
        if delivered := self._unrecorded:
            self._unrecorded = []
            deliveries.sent(self._database, self._claim, delivered, and_release=and_release)

    def _record_setback(self, message: Outgoing, outcome: Outcome) -> None:
        database, now = self._database, self._database.clock()
        match outcome:
            case SessionRoot(root, is_replacement):
                deliveries.sent_session_root(database, message, root, is_replacement=is_replacement)
                self._release()  # The next batch starts with the same message, to keep the order.
            case RateLimited(seconds) if message.posted_id is None:
                self._release(now + timedelta(seconds=seconds))
            case RateLimited(seconds):
                edit_limits.limit(database, now + timedelta(seconds=seconds))
                self._edits_limited = True
            case Redirect(targets, note):
                deliveries.redirect(database, message, targets, note)
            case PostAgain(target, reply_to):
                deliveries.post_again(database, message, target, reply_to)
            case MoreToCome():
                deliveries.sent_part(database, message)
                self._held_back.add(message.thread_id)
            case TryAgain(why):
                self._postpone(message, why, now)
                self._held_back.add(message.thread_id)

    def _postpone(self, message: Outgoing, why: str, now: datetime) -> None:
        delay = min(2 ** min(message.failures, 10) / 2, _LONGEST_DELAY)
        target, extra = message.target, {"thread_id": message.thread_id}
        log.warning("A %s to %s waits %g s: %s", message.kind, target, delay, why, extra=extra)
        deliveries.postpone(self._database, message, now + timedelta(seconds=delay))

    def _release(self, ready_at: datetime | None = None) -> None:
        self._record_deliveries()
        if not self._claim.is_over:
            with self._database.transaction() as connection:
                lanes.release(connection, self._claim, self._database.clock(), ready_at)
