"""Gives each lane that has messages a thread to drain it on."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from signoff.jobs.outbox.drain import Drain
from signoff.jobs.rush import Rush
from signoff.store.database.after_commit import Owed, Pickup
from signoff.store.database.database import StoreUnavailable
from signoff.store.threads import lanes
from signoff.store.threads.lanes import Claim

log = logging.getLogger("signoff.jobs")

_LANES_AT_ONCE = 32


class Lanes:
    def __init__(self, drain: Drain, rush: Rush) -> None:
        self.drain = drain
        self._rush = rush
        self._database = drain.heartbeat.database
        self.threads: Executor = ThreadPoolExecutor(_LANES_AT_ONCE, "lane")
        self._queued: set[str] = set()
        self._interrupted: set[str] = set()  # An outage may have left these claimed.
        self._is_closed = False

    def notify(self, owed: Owed) -> Pickup:
        """Takes the messages of a transaction that is about to commit."""
        return _Pickup(self, owed)

    def open_unless_busy(self, target: str) -> None:
        if not self._rush.is_on:
            self._open(target)

    def open_due(self) -> None:
        """Polls for messages that no local commit announces: retried, paced or from elsewhere."""
        self.drain.in_hand.drop_old()
        targets = lanes.due_targets(self._database)
        while self._interrupted:
            self._open(self._interrupted.pop())
        # Even under load one is opened, since this may be the only process.
        for target in targets[:1] if self._rush.is_on else targets:
            self._open(target)

    def reserve(self, target: str) -> bool:
        """Whether a thread can start on this lane at once. If so, `open_reserved` must follow."""
        at_work = self.drain.heartbeat.lanes
        has_room = len(at_work.names()) + len(self._queued) < _LANES_AT_ONCE
        return has_room and not (self._rush.is_on or self._is_closed) and at_work.reserve(target)

    def open_reserved(self, target: str, claim: Claim | None) -> None:
        send = partial(self._guarded, target, partial(self.drain.drain_reserved, target, claim))
        try:
            self.threads.submit(send)
        except RuntimeError:  # If only a new thread was refused, the work is queued all the same.
            if self._is_closed:  # This process must not take a claim with it.
                send()

    def close(self) -> None:
        """Finish the lanes that are claimed. Another process will send the rest."""
        self._is_closed = True
        self.threads.shutdown()

    def _open(self, target: str) -> None:
        if target not in self._queued:
            self._queued.add(target)
            with suppress(RuntimeError):  # This process is stopping.
                self.threads.submit(self._run, target)

    def _run(self, target: str) -> None:
        self._queued.discard(target)
        if not self._is_closed:
            self._guarded(target, partial(self.drain.drain_lane, target))

    def _guarded(self, target: str, drain: Callable[[], None]) -> None:
        try:
            drain()
        except StoreUnavailable:
            self._interrupted.add(target)  # The poll logs the outage, and comes back.
        except Exception:
            log.exception("Sending to %s failed, and will be tried again", target)


class _Pickup:
    """Claims a transaction's free lanes inside it, which saves each a transaction of its own."""

    def __init__(self, owner: Lanes, owed: Owed) -> None:
        self._lanes = owner
        self._owed = owed
        self._reserved: dict[str, Claim | None] = {}

    def claim(self, connection: Connection) -> None:
        heartbeat = self._lanes.drain.heartbeat
        claimant = heartbeat.id, heartbeat.database.clock(), heartbeat.lease
        for target in sorted(self._owed.messages):  # In one order, since a new lane is inserted.
            if self._owed.messages[target] and self._lanes.reserve(target):
                self._reserved[target] = None
                self._reserved[target] = lanes.claim_written(connection, target, *claimant)

    def send(self) -> None:
        self._lanes.drain.in_hand.keep(self._owed)
        for target in self._owed.messages:
            if target in self._reserved:
                self._lanes.open_reserved(target, self._reserved[target])
            else:
                self._lanes.open_unless_busy(target)

    def abandon(self) -> None:
        """If the commit held, claiming afresh takes the lane back and finds its messages."""
        for target in self._reserved:
            self._lanes.open_reserved(target, None)
