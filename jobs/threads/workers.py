"""Workers as threads of one process, which take the jobs of the RQ queue.

The lease says who has a thread, so a job leaves Redis when it is taken, and enters none of RQ's
registries. Its function is never imported: `jobs` may be a user's own package.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError
from rq.job import Job
from rq.suspension import WORKERS_SUSPENDED, is_suspended
from rq.utils import as_text

from signoff.jobs.threads.queue import POLL_SECONDS, ThreadQueue

log = logging.getLogger("signoff.jobs")


class _Taker:
    """Idle workers take turns, so a process has one poll and one connection for all of them."""

    def __init__(self, queue: ThreadQueue, stopping: threading.Event) -> None:
        self._queue, self._stopping = queue, stopping
        self._line = queue.new_line()
        self._turn = threading.Lock()
        self._tidying: list[tuple[object, ...]] = []  # It goes with the next poll.
        self._is_suspended = False  # By `rq suspend`.

    def take(self) -> str | None:
        """Waits for a thread's id, or returns None once stopping. A job is never dropped."""
        with self._turn:
            while not self._stopping.is_set():
                self._queue.progress.note()
                try:
                    if self._is_suspended:
                        self._stopping.wait(1)
                        self._is_suspended = is_suspended(self._queue.rq.connection)
                    elif thread_id := self._poll():
                        return thread_id
                except RedisError as error:
                    log.debug("The workers lost Redis, and will reconnect: %s", error)
                    self._stopping.wait(1)
                except Exception:
                    log.exception("A job can't be read, and is dropped")
                    self._stopping.wait(1)
            if tidying := self._tidying:
                self._tidying = []
                with suppress(RedisError):
                    self._line.ask(tidying)
            self._line.close()
        return None

    def _poll(self) -> str | None:
        # Redis runs the second once the first has ended, and so answers as of the job's arrival.
        poll = ("BLPOP", self._queue.rq.key, POLL_SECONDS), ("EXISTS", WORKERS_SUSPENDED)
        *_, popped, self._is_suspended = self._line.ask([*self._tidying, *poll])
        self._tidying = []
        if not popped:
            return None
        job_id = as_text(popped[1])
        if self._is_suspended:
            self._queue.rq.push_job_id(job_id, at_front=True)
            return None
        self._tidying = [("DEL", Job.key_for(job_id))]
        self._queue.progress.note()
        return self._queue.thread_of(job_id)


def start_workers(
    queue: ThreadQueue, count: int, advance: Callable[[str], None], stopping: threading.Event
) -> None:
    taker = _Taker(queue, stopping)

    def work() -> None:
        while thread_id := taker.take():
            try:
                advance(thread_id)
            except Exception:  # Its lease runs out, and the sweep brings it back.
                log.exception("Advancing %s failed", thread_id, extra={"thread_id": thread_id})

    queue.progress.restart_clock()
    for number in range(count):
        thread = threading.Thread(target=work, name=f"worker-{number}", daemon=True)
        thread.start()
        queue.progress.watch(thread)
