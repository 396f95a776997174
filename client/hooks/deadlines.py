"""Keeping to the hook's deadline, even through work that hangs."""

import time
from collections.abc import Callable
from threading import Thread
from typing import TypeVar

from signoff.client.connection import PATIENCE

T = TypeVar("T")


class Overdue(Exception):
    """The work didn't end in time. Its thread goes on until the process exits."""


def within(seconds: float, work: Callable[[], T]) -> T:
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise Overdue
    return results[0]


def patience_until(deadline: float) -> float:
    """Seconds of outage for a request to outlast. Even a late one gets a fair try."""
    return min(PATIENCE, max(deadline - time.monotonic(), 2))
