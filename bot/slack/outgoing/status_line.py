"""Slack's status line under a thread, shown while this process works on it."""

import logging
import warnings
from datetime import datetime, timedelta

from cachetools import TTLCache

from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of, retry_after
from signoff.bot.slack.failures import Failure, failure_of
from signoff.jobs.heartbeat import Heartbeat
from signoff.store.threads import at_work

log = logging.getLogger("signoff.slack")

PASS_SECONDS = 0.5
WORKING = "is working…"  # Slack puts the app's name before it.
_LIFETIME = timedelta(minutes=2)  # Slack takes it down after this long, and when the app replies.
_RENEWAL = timedelta(seconds=30)
_AFTER_AN_OUTAGE = timedelta(seconds=10)
_AFTER_A_REFUSAL = timedelta(hours=6)
_NOT_FOR_THIS_APP = (
    "deprecated_endpoint",
    "feature_disabled",
    "method_deprecated",
    "missing_scope",
    "not_allowed_token_type",
    "unknown_method",
    "HTTP 404",
)

_Place = tuple[str, str]  # A channel, and the message in it that replies go under.


class StatusLine:
    """It works in passes, beside the outbox and the workers, so that neither ever waits for it."""

    def __init__(self, slack: Slack, heartbeat: Heartbeat) -> None:
        # The SDK points to agents.sessions.setStatus, which is only for apps declared as agents.
        warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")
        self._slack = slack
        self._heartbeat = heartbeat
        self._clock = clock = heartbeat.database.clock
        self._shown: dict[_Place, datetime] = {}
        self._quiet_until = clock()
        self._refused: TTLCache[str | _Place, bool] = TTLCache(
            10_000, _AFTER_A_REFUSAL.total_seconds(), lambda: clock().timestamp()
        )

    def refresh_once(self) -> None:
        """One pass. It costs one statement however many threads run, and none if none does."""
        heartbeat, now = self._heartbeat, self._clock()
        if now < self._quiet_until:
            return
        self._shown = {place: at for place, at in self._shown.items() if now - at < _LIFETIME}
        thread_ids, working = heartbeat.threads.names(), set()
        if thread_ids:
            working = at_work.places(heartbeat.database, heartbeat.id, thread_ids)
        for place in self._shown.keys() - working:
            self._set(place, "")
        for place in working:
            if place not in self._shown or now - self._shown[place] >= _RENEWAL:
                self._set(place, WORKING)

    def _set(self, place: _Place, status: str) -> None:
        (channel, root), now = place, self._clock()
        if now < self._quiet_until or channel in self._refused or place in self._refused:
            return
        if status:  # First, since a call whose reply is lost may still have shown it.
            self._shown[place] = now
        try:
            self._slack.quick_client.assistant_threads_setStatus(
                channel_id=channel, thread_ts=root, status=status
            )
        except NETWORK_ERRORS as error:
            self._back_off(place, error)
        else:
            if not status:
                del self._shown[place]

    def _back_off(self, place: _Place, error: Exception) -> None:
        code, now = cause_of(error), self._clock()
        log.debug("Slack didn't set a status line in %s: %s", place[0], code)
        if (seconds := retry_after(error)) is not None:
            self._quiet_until = now + timedelta(seconds=seconds)
        elif code in _NOT_FOR_THIS_APP:
            self._quiet_until = now + _AFTER_A_REFUSAL
        elif failure_of(error) is Failure.OUTAGE:
            self._quiet_until = now + _AFTER_AN_OUTAGE
        else:
            self._refused[place if "thread" in code else place[0]] = True
