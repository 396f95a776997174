"""Drains the outbox: in batches, one lane per destination, so that no channel delays another."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from signoff.agents.user_code.alerts import alerts_to
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.outbox.batch import Batch
from signoff.jobs.outbox.in_hand import InHand
from signoff.jobs.outbox.outcomes import Deliver, Outcome, TryAgain
from signoff.jobs.telemetry.logs import log_context
from signoff.store.database.database import StoreUnavailable
from signoff.store.database.tables import Outgoing
from signoff.store.operations.alerts import Alerts
from signoff.store.threads import lanes
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.lanes import Claim

log = logging.getLogger("signoff.jobs")


class Drain:
    """Sends a lane's messages. `on_root_posted` gets each thread whose agent can now begin."""

    def __init__(
        self,
        heartbeat: Heartbeat,
        deliver: Deliver,
        on_root_posted: Callable[[str], None],
        pace: timedelta = timedelta(seconds=1),
    ) -> None:
        self.heartbeat = heartbeat
        self.in_hand = InHand(heartbeat.database)
        self._database = heartbeat.database
        self._alerts = Alerts(heartbeat.database)
        self._deliver = deliver
        self._on_root_posted = on_root_posted
        self._pace = pace

    def drain_lane(self, target: str) -> None:
        self.heartbeat.lanes.run(target, partial(self._claim_and_send, target))

    def drain_reserved(self, target: str, claim: Claim | None) -> None:
        """The same for a lane that the caller has reserved, and may have claimed too."""
        first = partial(self._send, claim) if claim else None
        self.heartbeat.lanes.run_reserved(target, partial(self._claim_and_send, target), first)

    def _claim_and_send(self, target: str) -> None:
        if claim := lanes.claim(self._database, target, self.heartbeat.id, self.heartbeat.lease):
            self._send(claim)

    def _send(self, claim: Claim) -> None:
        database, wake = self._database, self._on_root_posted
        Batch(database, claim, self.in_hand, self._attempt, wake, self._pace).send()

    def _attempt(self, message: Outgoing, thread: StoredThread | None) -> Outcome:
        with log_context(thread.journal if thread else None), alerts_to(self._alerts.send):
            try:
                return self._deliver(message, thread)
            except StoreUnavailable as error:  # An outage, which needs no traceback.
                return TryAgain(str(error))
            except Exception as error:  # One message that can't be drawn must not block its lane.
                log.exception("A %s could not be sent", message.kind)
                return TryAgain(type(error).__name__)
