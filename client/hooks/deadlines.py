"""Giving up on work that hangs where no timeout reaches: a name's look-up, a pipe, a slow reply."""

from collections.abc import Callable
from threading import Thread
from typing import Any, TypeVar

from signoff.client.connection import Connection
from signoff.client.errors import Unreachable

T = TypeVar("T")

# A poll and the outage that follows it end within 30 seconds.
POLL_SECONDS = 6.0
PATIENCE = 20.0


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


def send(
    connection: Connection,
    method: str,
    path: str,
    body: Any = None,
    *,
    wait: float = 0,
    patience: float = PATIENCE,
) -> Any:
    """`connection.send` to the hooks' routes, which ends on time whatever the network does."""
    try:
        return within(
            wait + patience + 0.5,
            lambda: connection.send(method, f"/hooks{path}", body, wait=wait, patience=patience),
        )
    except Overdue:
        raise Unreachable(f"Signoff at {connection.url} can't be reached (timed out).") from None
