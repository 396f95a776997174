"""One process's background work, wired together."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from redis import Redis, RedisError

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.loop.execution import warm_up
from signoff.agents.models.model import Model
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.outbox.drain import Drain
from signoff.jobs.outbox.lanes import Lanes
from signoff.jobs.outbox.outcomes import Deliver
from signoff.jobs.process.periodic import PeriodicTask
from signoff.jobs.process.watchdog import Watchdog
from signoff.jobs.rush import Rush
from signoff.jobs.telemetry.observer import Observer
from signoff.jobs.threads.advance import Advancer
from signoff.jobs.threads.enqueuer import Enqueuer
from signoff.jobs.threads.queue import POLL_SECONDS, ThreadQueue
from signoff.jobs.threads.registration import Registration
from signoff.jobs.threads.rotas import RotaChecks
from signoff.jobs.threads.workers import start_workers
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.derived import argument_index, counters
from signoff.store.operations import health, pruning
from signoff.store.operations.seals import digests, late
from signoff.store.search import index
from signoff.store.threads import summaries

_COUNTERS_SECONDS = 15
_PRUNE_SECONDS = 60
_SEALS_SECONDS = 60
_SWEEPS_PER_ROTA_CHECK = 12


@dataclass(frozen=True)
class Tuning:
    lease: timedelta = timedelta(seconds=30)
    sweep: timedelta = timedelta(seconds=5)
    workers: int = 0
    watchdog: bool = False
    pace: timedelta = timedelta(seconds=1)


class Runtime:
    """Runs the background tasks. Every process sends messages, so they go out without Redis."""

    def __init__(
        self,
        database: Database,
        redis: Redis,
        catalog: Catalog,
        model: Model,
        deliver: Deliver,
        tuning: Tuning,
        observer: Observer,
    ) -> None:
        database.on_commit = observer.committed
        self._database = database
        self._workers = tuning.workers
        self._warm_up = partial(warm_up, catalog, model)
        self.queue = ThreadQueue(redis)
        self._jobs = Enqueuer(self.queue)
        self.heartbeat = Heartbeat(database, catalog, tuning.lease, is_worker=tuning.workers > 0)
        self._registration = Registration(
            self.queue, self.heartbeat.id, is_busy=lambda: bool(self.heartbeat.threads.names())
        )
        self.advancer = Advancer(self.heartbeat, catalog, model, self.wake, observer)
        self.drain = Drain(self.heartbeat, deliver, self.wake, tuning.pace)
        self.rush = Rush(on_end=self._catch_up)
        self.lanes = Lanes(self.drain, self.rush)
        self.watchdog = Watchdog(database, grace=2 * (tuning.lease + tuning.sweep))
        rota_interval = _SWEEPS_PER_ROTA_CHECK * tuning.sweep
        self.follow_rotas = RotaChecks(database, catalog, rota_interval).check_once
        self.summarize = partial(summaries.write_missing, database, {})

        sweep_seconds = tuning.sweep.total_seconds()
        beat_seconds, poll_seconds = tuning.lease.total_seconds() / 4, min(sweep_seconds, 0.5)
        self._beats = PeriodicTask("heartbeat", beat_seconds, self.heartbeat.beat)
        self._enqueuer = PeriodicTask("enqueuer", sweep_seconds, self._jobs.flush)
        self._outbox = PeriodicTask("outbox", poll_seconds, self.lanes.open_due)
        self._tasks = [self._enqueuer, self._outbox]
        if tuning.workers:
            self._tasks += [
                PeriodicTask("registration with RQ", POLL_SECONDS, self._registration.beat),
                PeriodicTask("sweep", sweep_seconds, lambda: self.queue.sweep_once(database)),
                PeriodicTask("rotas", sweep_seconds, self.follow_rotas),
                PeriodicTask("summaries", sweep_seconds, self.summarize),
                PeriodicTask("search", sweep_seconds, lambda: index.catch_up(database)),
                PeriodicTask("arguments", sweep_seconds, lambda: argument_index.catch_up(database)),
                PeriodicTask("tally", _COUNTERS_SECONDS, lambda: counters.roll_up(database)),
                PeriodicTask("pruning", _PRUNE_SECONDS, lambda: pruning.prune(database)),
                PeriodicTask("sealing", _SEALS_SECONDS, self.keep_seals),
            ]
        if tuning.watchdog:
            self._tasks.append(PeriodicTask("watch", sweep_seconds, self.watchdog.check_once))

    def add_task(self, name: str, seconds: float, one_pass: Callable[[], object]) -> None:
        """Repeat some of the caller's own work too. Call it before `start`."""
        self._tasks.append(PeriodicTask(name, seconds, one_pass))

    def wake(self, thread_id: str) -> None:
        """Have a worker advance this thread. It never blocks."""
        if self.rush.is_on:  # A worker may share our cores. The next sweep is the longest wait.
            self._jobs.hold(thread_id)
        else:
            self._jobs.put(thread_id)
        if not self.rush.is_on:  # Asked again, since it may have ended before the job was held.
            self._enqueuer.wake()

    def _catch_up(self) -> None:
        self._enqueuer.wake()
        self._outbox.wake()

    def keep_seals(self) -> None:
        """Seal what older releases wrote, and post the day's digest if that is due."""
        try:
            late.catch_up(self._database)
        finally:
            digests.post_daily(self._database)

    def start(self) -> None:
        self.heartbeat.beat()  # Before any request, so that older workers know what is new.
        health.record_key_ids(self._database, self.heartbeat.id)
        self._database.on_enqueued = self.lanes.notify
        for task in (self._beats, *self._tasks):
            task.start()
        if self._workers:
            self._warm_up()
        start_workers(self.queue, self._workers, self.advancer.advance, self.advancer.stopping)

    def stop(self) -> None:
        """Finish each step in progress, and release its thread to another worker."""
        self.advancer.stopping.set()
        self.heartbeat.threads.wait_until_empty()
        # Nothing below is needed for safety, so a frozen Redis or database can't hold it up long.
        for task in self._tasks:
            task.stop(timeout=2)
        self.lanes.close()
        self._beats.stop(timeout=2)
        deregister = partial(health.deregister, self._database, self.heartbeat.id)
        _try_side_by_side(deregister, self._jobs.flush, self._registration.end, seconds=2)


def _try_side_by_side(*steps: Callable[[], object], seconds: float) -> None:
    """So that a server that is down or frozen costs only its own steps, and only that long."""

    def attempt(step: Callable[[], object]) -> None:
        with suppress(StoreUnavailable, RedisError):
            step()

    threads = [threading.Thread(target=attempt, args=[step], daemon=True) for step in steps]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
