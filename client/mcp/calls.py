"""One session's tool calls: each is held until it has an outcome, and collected once that is sent.

Collecting comes last. So whatever dies on the way, asking again finds the call and repeats nothing.
"""

import hashlib
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import anyio

from signoff.client.async_connection import AsyncConnection
from signoff.client.errors import ClientError, RequestRefused, Unreachable

View = dict[str, Any]
LONGEST_OVERRUN = 10  # Seconds past the hold, for a request that is under way.
_LONGEST_SILENCE = 4  # A poll ends early only at an outcome, and progress notices want news.
_PAUSE = 0.25
_REMEMBERED = 1000


@dataclass
class _Call:
    """What the asks of this session share, for one tool with the same arguments."""

    id: str | None = None
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    answered: set[str] = field(default_factory=set)  # The requests that were sent its outcome.
    written: str | None = None  # Its id, once such an answer has left this process.
    collected: str | None = None  # Likewise, once Signoff has been told.

    @property
    def is_due(self) -> bool:
        return bool(self.answered) and self.collected != self.id


class Calls:
    def __init__(self, connection: AsyncConnection, hold: float) -> None:
        self._connection = connection
        self._hold = hold
        self.news_every = min(_LONGEST_SILENCE, max(hold / 4, _PAUSE))
        self._claim = secrets.token_hex(16)
        self._by_key: dict[str, _Call] = {}
        self._by_request: dict[str, _Call] = {}  # Those whose answer has an outcome.

    async def ask(self, request: str, body: View, seen: Callable[[View], None]) -> View:
        """The call once it has an outcome, or as it stands when the hold ends."""
        ends, view = anyio.current_time() + self._hold, None
        self._by_request.pop(request, None)  # A client may use a finished request's id again.
        with anyio.move_on_after(self._hold + LONGEST_OVERRUN):
            call = await self._call_for(body)
            view = await self._join(call, body)
            while view["status"] == "pending" and (left := ends - anyio.current_time()) > 0.1:
                seen(view)
                view |= await self._wait(view["id"], left)
            if view["status"] != "pending":
                _remember(self._by_request, request, call)
        if view is None:
            raise Unreachable(f"Signoff at {self._connection.url} didn't answer in time.")
        return view

    def sending(self, request: str) -> None:
        """An answer is about to be written, and the client's next request may follow it at once."""
        if call := self._by_request.get(request):
            call.answered.add(request)

    def sent(self, request: str) -> bool:
        """An answer has been written. Returns whether it has an outcome, to be collected."""
        if call := self._by_request.get(request):
            call.written = call.id
        return call is not None

    def cancelled(self, request: str) -> None:
        """A client drops an answer that crosses its cancellation, so its next ask gets it again."""
        if call := self._by_request.pop(request, None):
            call.answered.discard(request)

    async def collect_sent(self) -> None:
        """Collect the outcomes that the client has. After an outage, a later pass does."""
        for call in [it for it in self._by_key.values() if it.is_due and it.written == it.id]:
            with suppress(ClientError):
                await self._collect(call)

    async def _call_for(self, body: View) -> _Call:
        same = json.dumps([body["tool"], body["arguments"]], sort_keys=True)
        key = hashlib.sha256(same.encode()).hexdigest()
        call = self._by_key.get(key)
        if call and call.answered:  # The model has had that outcome, so it wants another run.
            await self._collect(call)
            call = None if self._by_key.get(key) is call else self._by_key.get(key)
        _remember(self._by_key, key, call := call or _Call())
        return call

    async def _join(self, call: _Call, body: View) -> View:
        async with call.lock:
            # By its id, it is found even if another session has collected it.
            if call.id and (known := await self._read(call)) and known["kept_for"] != 0:
                return {**known, "rejoined": True}
            view: View = await self._connection.send("POST", "/mcp/calls", body)
            call.id = view["id"]
            return view

    async def _read(self, call: _Call) -> View | None:
        try:
            return dict(await self._connection.send("GET", f"/mcp/calls/{call.id}"))
        except RequestRefused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return None  # Retention has erased it.

    async def _wait(self, call_id: str, seconds: float) -> View:
        path, wait = f"/mcp/calls/{call_id}", min(seconds, self.news_every)
        began = anyio.current_time()
        try:
            view = await self._connection.send("GET", path, wait=wait, patience=LONGEST_OVERRUN / 2)
        except Unreachable as error:
            return {"outage": str(error)}
        if view["status"] == "pending":
            await anyio.sleep_until(began + _PAUSE)
        return {**view, "outage": None}

    async def _collect(self, call: _Call) -> None:
        async with call.lock:
            if not call.is_due:
                return
            path = f"/mcp/calls/{call.id}/collect"
            try:
                await self._connection.send("POST", path, {"claim": self._claim})
            except RequestRefused as refusal:
                if refusal.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    raise
            call.collected = call.id


def _remember(recent: dict[str, _Call], key: str, call: _Call) -> None:
    recent.pop(key, None)
    recent[key] = call
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
