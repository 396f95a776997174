"""The client for asyncio."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any, Unpack

from signoff.client.approvals import Approvals, OnUpdate, Options, Question, Timeout
from signoff.client.async_connection import AsyncConnection
from signoff.client.outcome import Outcome

_shielded: set[asyncio.Task[str]] = set()  # The event loop keeps only weak references.


class AsyncClient:
    """`Client`, with methods to await. Waiting holds a socket, but no thread."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._approvals = Approvals(AsyncConnection(url, token).send, asyncio.sleep, _shield)

    async def ask(
        self, action: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Outcome:
        """Posts a card, and returns without waiting for a decision."""
        return await self._approvals.ask(Question(action, arguments, options))

    async def wait(self, approval: Outcome | str, timeout: Timeout = None) -> Outcome:
        """Waits through any outage. After `timeout` it is returned pending, and its card stays."""
        return await self._approvals.wait(approval, timeout)

    async def cancel(self, approval: Outcome | str, reason: str = "") -> Outcome:
        """Withdraws a card. One that was already decided is returned as it was decided."""
        return await self._approvals.cancel(approval, reason)

    async def ask_and_wait(
        self,
        action: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        timeout: Timeout = None,
        on_update: OnUpdate = None,
        **options: Unpack[Options],
    ) -> Outcome:
        """Returns a settled approval. It withdraws the card if cancelled, or for `TimedOut`."""
        question = Question(action, arguments, options)
        return await self._approvals.ask_and_wait(question, timeout, on_update)


async def _shield(work: Coroutine[Any, Any, str]) -> str:
    _shielded.add(task := asyncio.create_task(work))
    task.add_done_callback(_shielded.discard)
    return await asyncio.shield(task)
