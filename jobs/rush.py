"""Whether requests are queueing in this process. They have three seconds, so other work waits."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Of requests in progress. They differ, so that a lull within a rush doesn't end it.
BEGINS_AT, ENDS_BELOW = 8, 4


class Rush:
    def __init__(self, on_end: Callable[[], None]) -> None:
        self.is_on = False
        self._on_end = on_end
        self._requests = 0
        self._lock = threading.Lock()

    @contextmanager
    def request_in_progress(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, more: int) -> None:
        with self._lock:
            self._requests += more
            was_on = self.is_on
            self.is_on = self._requests >= (ENDS_BELOW if was_on else BEGINS_AT)
            has_ended = was_on and not self.is_on
        if has_ended:
            self._on_end()
