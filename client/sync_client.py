"""The client for plain code."""

import time
from collections.abc import Coroutine, Mapping
from typing import Any, Unpack

from signoff.client.approvals import Approvals, OnUpdate, Options, Question, Timeout
from signoff.client.connection import Connection
from signoff.client.outcome import Outcome


class Client:
    """Asks people for approvals. Threads may share one, and it needs no closing.

    Args:
        url: The deployment's address. By default, SIGNOFF_URL.
        token: By default, SIGNOFF_TOKEN.
    """

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        connection = Connection(url, token)

        async def send(*request: Any, **options: Any) -> Any:
            return connection.send(*request, **options)

        async def sleep(seconds: float) -> None:
            time.sleep(seconds)

        self._approvals = Approvals(send, sleep, shield=lambda work: work)

    def ask(
        self, action: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Outcome:
        """Posts a card, and returns without waiting for a decision."""
        return _run(self._approvals.ask(Question(action, arguments, options)))

    def wait(self, approval: Outcome | str, timeout: Timeout = None) -> Outcome:
        """Waits through any outage. After `timeout` it is returned pending, and its card stays."""
        return _run(self._approvals.wait(approval, timeout))

    def cancel(self, approval: Outcome | str, reason: str = "") -> Outcome:
        """Withdraws a card. One that was already decided is returned as it was decided."""
        return _run(self._approvals.cancel(approval, reason))

    def ask_and_wait(
        self,
        action: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        timeout: Timeout = None,
        on_update: OnUpdate = None,
        **options: Unpack[Options],
    ) -> Outcome:
        """Returns a settled approval. It withdraws the card if interrupted, or for `TimedOut`."""
        question = Question(action, arguments, options)
        return _run(self._approvals.ask_and_wait(question, timeout, on_update))


def _run(steps: Coroutine[Any, Any, Outcome]) -> Outcome:
    """Runs a coroutine that blocks instead of suspending, and so needs no event loop."""
    try:
        while True:
            steps.send(None)
    except StopIteration as finished:
        outcome: Outcome = finished.value
        return outcome
