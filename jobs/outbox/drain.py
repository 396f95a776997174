"""Drains the outbox: in batches, one lane per destination, so that no channel delays another."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial

from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.user_code.alerts import alerts_to
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.telemetry.logs import log_context
from signoff.store.database.tables import Outgoing
from signoff.store.operations.alerts import Alerts
from signoff.store.threads import deliveries, journals, sessions
from signoff.store.threads.deliveries import Claim, Posted
from signoff.store.threads.journals import StoredThread

log = logging.getLogger("signoff.jobs")

BURST = 10  # Posts that a quiet destination takes at once, before the steady pace sets in.
_LONGEST_DELAY = 60


@dataclass(frozen=True)
class MoreToCome:
    """One part of a long message went out."""


@dataclass(frozen=True)
class RateLimited:
    seconds: float


@dataclass(frozen=True)
class TryAgain:
    why: str


class _Unreadable(TryAgain):
    """A message's thread can't be read. Nothing was sent, so it uses no rate limit."""


@dataclass(frozen=True)
class Redirect:
    """Send the message to these targets instead. The thread records any note."""

    targets: Sequence[str] = ()
    note: str = ""


@dataclass(frozen=True)
class PostAgain:
    """A posted message can't be edited, so a new one takes its place."""

    target: str
    reply_to: str | None = None


@dataclass(frozen=True)
class SessionRoot:
    """The message's session lacked a root, which went out first."""

    posted: Posted
    is_replacement: bool = False  # For one that was deleted.


Outcome = Posted | MoreToCome | RateLimited | TryAgain | Redirect | PostAgain | SessionRoot
Deliver = Callable[[Outgoing, StoredThread | None], Outcome]


class Drain:
    """Sends a lane's messages. `on_root_posted` gets each thread whose agent can now begin."""

    def __init__(
        self,
        heartbeat: Heartbeat,
        deliver: Deliver,
        on_root_posted: Callable[[str], None],
        pace: timedelta = timedelta(seconds=1),
    ) -> None:
        self._heartbeat = heartbeat
        self._database = heartbeat.database
        self._alerts = Alerts(heartbeat.database)
        self._deliver = deliver
        self._on_root_posted = on_root_posted
        self._pace = pace

    def drain_lane(self, target: str) -> None:
        self._heartbeat.lanes.run(target, partial(self._drain_lane, target))

    def _drain_lane(self, target: str) -> None:
        heartbeat = self._heartbeat
        if claim := deliveries.claim(self._database, target, heartbeat.id, heartbeat.lease):
            deliveries.release(self._database, claim, ready_at=self._send_batch(claim))

    def _send_batch(self, claim: Claim) -> datetime | None:
        """Returns when the lane may next be used, if not at once."""
        held_back: set[str | None] = set()  # Threads whose later messages must wait their turn.
        edits_limited = False
        # Consecutive messages share one load. If it goes stale, they are marked to be sent again.
        load = lru_cache(1)(partial(journals.load, self._database))
        for message in claim.messages:
            is_new, now = message.posted_id is None, self._database.clock()
            if message.thread_id in held_back if is_new else edits_limited:
                continue
            if is_new and (next_slot := claim.paced_until - self._pace * (BURST - 1)) > now:
                return next_slot
            outcome = self._attempt(message, load)
            now = self._database.clock()
            went_nowhere = isinstance(outcome, Redirect | _Unreadable)
            if is_new and message.kind != "callback" and not went_nowhere:
                claim.paced_until = max(claim.paced_until, now) + self._pace
            match outcome:
                case Posted():
                    claim_stands = deliveries.sent(self._database, claim, message, outcome)
                    if is_new and message.kind == "root" and message.thread_id:
                        load.cache_clear()  # Its replies need to know where it is.
                        self._on_root_posted(message.thread_id)
                    if not claim_stands:
                        break
                case SessionRoot(root, is_replacement):
                    deliveries.sent_session_root(
                        self._database, message, root, is_replacement=is_replacement
                    )
                    break  # The next batch starts with the same message, which keeps the order.
                case RateLimited(seconds) if is_new:
                    return now + timedelta(seconds=seconds)
                case RateLimited(seconds):
                    deliveries.limit_edits(self._database, now + timedelta(seconds=seconds))
                    edits_limited = True
                case Redirect(targets, note):
                    deliveries.redirect(self._database, message, targets, note)
                case PostAgain(target, reply_to):
                    deliveries.post_again(self._database, message, target, reply_to)
                case MoreToCome():
                    deliveries.sent_part(self._database, message)
                    held_back.add(message.thread_id)
                case TryAgain(why):
                    self._postpone(message, why, now)
                    held_back.add(message.thread_id)
        return None

    def _postpone(self, message: Outgoing, why: str, now: datetime) -> None:
        delay = min(2 ** min(message.failures, 10) / 2, _LONGEST_DELAY)
        target, extra = message.target, {"thread_id": message.thread_id}
        log.warning("A %s to %s waits %g s: %s", message.kind, target, delay, why, extra=extra)
        deliveries.postpone(self._database, message, now + timedelta(seconds=delay))

    def _attempt(self, message: Outgoing, load: Callable[[str], StoredThread]) -> Outcome:
        try:
            thread = load(message.thread_id) if message.thread_id else None
        except NeedsNewerVersion as error:
            return _Unreadable(str(error))
        if thread:
            sessions.join(self._database, thread, message)
        with log_context(thread.journal if thread else None), alerts_to(self._alerts.send):
            try:
                return self._deliver(message, thread)
            except Exception as error:  # One message that can't be drawn must not block its lane.
                log.exception("A %s could not be sent", message.kind)
                return TryAgain(type(error).__name__)
