"""Lists a process among RQ's workers, for `rq info` and RQ's dashboards."""

from collections.abc import Callable

from rq import SimpleWorker, worker_registration
from rq.serializers import JSONSerializer
from rq.suspension import is_suspended
from rq.worker import WorkerStatus

from signoff.jobs.threads.queue import POLL_SECONDS, ThreadQueue

# RQ takes 15 from this for a poll's length, and raises the client's timeout to suit that.
_WORKER_TTL = POLL_SECONDS + 15


class Registration:
    """One RQ worker stands for all of a process's threads. No job waits for it."""

    def __init__(self, queue: ThreadQueue, name: str, is_busy: Callable[[], bool]) -> None:
        self._queue, self._name, self._is_busy = queue.rq, name, is_busy
        self._redis = queue.rq.connection
        self._worker: SimpleWorker | None = None  # Making one needs Redis, which may be down.

    def beat(self) -> None:
        """Registers the worker if Redis doesn't know it, and says what it is doing."""
        worker = self._worker = self._worker or SimpleWorker(
            [self._queue], self._name, worker_ttl=_WORKER_TTL, serializer=JSONSerializer
        )
        if not self._redis.hexists(worker.key, "birth"):
            self._redis.delete(worker.key)  # A beat that crossed a flush has left part of it.
            worker.register_birth()  # type: ignore[no-untyped-call]
        state = self._state()
        with self._redis.pipeline() as pipeline:
            worker.set_state(state, pipeline)
            worker.heartbeat(pipeline=pipeline)
            worker_registration.register(worker, pipeline)  # Redis may evict RQ's sets alone.
            pipeline.execute()
        if worker.should_run_maintenance_tasks:  # Killed workers leave their names behind.
            worker.clean_registries()  # type: ignore[no-untyped-call]

    def end(self) -> None:
        if self._worker:
            self._worker.register_death()  # type: ignore[no-untyped-call]

    def _state(self) -> WorkerStatus:
        if self._is_busy():
            return WorkerStatus.BUSY
        return WorkerStatus.SUSPENDED if is_suspended(self._redis) else WorkerStatus.IDLE
