"""Keeps each request inside the three seconds in which Slack wants an acknowledgement."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from signoff.agents.user_code.alerts import alerts_to
from signoff.agents.user_code.calls import answering_within
from signoff.store.database import deadlines
from signoff.store.database.database import Database
from signoff.store.database.fair_pool import FairPool
from signoff.store.operations.alerts import Alerts

T = TypeVar("T")

_ACK_SECONDS = 2.5
_POLICY_SECONDS = 2  # Leaves time to commit, or to say that a policy was late.
# Enough to overlap their waits for the database. More would only fight for the interpreter.
TURNS = 4
_SLICE_SECONDS = 0.025
_SLICES_IN_A_TURN = 5
_BUSY_SHARE = 0.1  # Of a core.
# A request this old gets one slice, so that even a queue of hung ones leaves a policy its time.
_HURRY_AFTER_SECONDS = 0.5


class AckDeadline:
    """Runs handlers against the clock, inside `with_priority`, so that other work gives way.

    They start first come, first served, a few at a time. One that outlasts its turn goes on
    beside the next.
    """

    def __init__(
        self, database: Database, with_priority: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._alerts = Alerts(database)
        self._with_priority = with_priority
        self._threads = ThreadPoolExecutor(64, "handler")
        # No wait is that long, since each turn ends on time and the server's threads are few.
        self._turns = FairPool(TURNS, timeout=60)

    def run(self, handle: Callable[..., T], *arguments: Any) -> T:
        """The handler's result. It gives up before Slack does, whose "failed" invites a repeat."""
        deadline, arrived = deadlines.Deadline(), time.monotonic()

        def left_of(seconds: float) -> float:
            return arrived + seconds - time.monotonic()

        def run() -> T:
            deadlines.current.set(deadline)
            with alerts_to(self._alerts.send), answering_within(left_of(_POLICY_SECONDS)):
                return handle(*arguments)

        with self._with_priority():
            with self._turns.take():
                work = self._threads.submit(run)
                _wait_out_turn(work, hurry_at=arrived + _HURRY_AFTER_SECONDS)
            if _ends_within(work, left_of(_ACK_SECONDS)):
                return work.result()
        work.cancel()
        raise deadline.give_up()

    def close(self) -> None:
        self._threads.shutdown(wait=False)


def _wait_out_turn(work: Future[Any], hurry_at: float) -> None:
    """A turn ends early if the process is idle, since then its handlers wait on something else."""
    for _ in range(_SLICES_IN_A_TURN):
        before = time.process_time()
        if _ends_within(work, _SLICE_SECONDS) or time.monotonic() >= hurry_at:
            return
        if time.process_time() - before < _BUSY_SHARE * _SLICE_SECONDS:
            return


def _ends_within(work: Future[Any], seconds: float) -> bool:
    try:
        work.exception(seconds)
    except TimeoutError:
        return False
    return True
