"""What a deployment's cycles cost it, with all the background work that they cause."""

import time

_IDLE_SECONDS = 5  # One pass of most background tasks.


class Account:
    """`read` returns a Counter of whatever has been used so far.

    A bill runs from rest to rest, so no work escapes it by coming late. That takes longer than
    the load, and the polling that an idle deployment would do in the extra time is taken off.
    """

    def __init__(self, deployment, read):
        self._deployment, self._read = deployment, read
        deployment.wait_until_settled()
        before, start = read(), time.monotonic()
        time.sleep(_IDLE_SECONDS)
        after, seconds = read(), time.monotonic() - start
        self.idle = {name: (after[name] - before[name]) / seconds for name in after}  # A second.

    def bill(self, load, idle_seconds):
        """The threads of `load()`, and the use for each. It bears `idle_seconds` of polling."""
        before, start = self._read(), time.monotonic()
        thread_ids = load()
        self._deployment.wait_until_settled()
        after, extra = self._read(), max(time.monotonic() - start - idle_seconds, 0)
        used = {name: after[name] - before[name] - extra * self.idle.get(name, 0) for name in after}
        return thread_ids, {name: amount / len(thread_ids) for name, amount in used.items()}
