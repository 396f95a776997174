"""Queues threads for callers that must never wait for Redis."""

import threading
from contextlib import suppress
from queue import SimpleQueue

from redis import RedisError

from signoff.jobs.threads.queue import ThreadQueue


class Enqueuer:
    """Each `put` must be followed by a `flush`, on a thread that may wait."""

    def __init__(self, queue: ThreadQueue) -> None:
        self._queue = queue
        self._line = queue.new_line()
        self._using_line = threading.Lock()
        self._unconfirmed: str | None = None
        self._unsent: SimpleQueue[str] = SimpleQueue()

    def put(self, thread_id: str) -> None:
        """Sends the job at once if that can't block. Another thread would get to it later."""
        if self._using_line.acquire(blocking=False):
            try:
                if self._line.is_clear and self._unsent.empty():
                    with suppress(RedisError):
                        self._line.send(self._queue.adding([thread_id]))
                        self._unconfirmed = thread_id
                        return
            finally:
                self._using_line.release()
        self.hold(thread_id)

    def hold(self, thread_id: str) -> None:
        """Leaves the job for the next `flush`."""
        self._unsent.put(thread_id)

    def flush(self) -> None:
        """Sends all that Redis hasn't confirmed. If that fails, the sweep finds those threads."""
        with self._using_line:
            thread_ids = []
            if sent := self._unconfirmed:
                self._unconfirmed = None
                try:
                    self._line.replies()
                except RedisError:
                    thread_ids.append(sent)
            thread_ids += [self._unsent.get() for _ in range(self._unsent.qsize())]
            if thread_ids:
                self._line.ask(self._queue.adding(dict.fromkeys(thread_ids)))
