"""Lets a caller that stops waiting make sure that its write won't be committed afterwards."""

import threading
from contextvars import ContextVar

from signoff.agents.errors import Unavailable


class TookTooLong(Unavailable):
    def __init__(self, in_doubt: bool) -> None:
        super().__init__(
            "That took too long, so it may not have been recorded. Please check before you retry."
            if in_doubt
            else "That took too long, so nothing was recorded. Please try again in a moment."
        )


class Deadline:
    """A race between a write and its caller's timeout. Whichever comes first wins."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._given_up = self._writing = False

    def give_up(self) -> TookTooLong:
        with self._lock:
            self._given_up = True
            return TookTooLong(in_doubt=self._writing)

    def begin_write(self) -> None:
        with self._lock:
            if self._given_up:
                raise TookTooLong(in_doubt=self._writing)
            self._writing = True


current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def begin_write() -> None:
    """Tell the request in progress, if any, that its commit is next."""
    if deadline := current.get():
        deadline.begin_write()
