"""One HTTP connection, whose request can be left unanswered and served again later."""

import json
import math
import socket
import time
from dataclasses import dataclass
from typing import Any

from waitress.channel import HTTPChannel
from waitress.task import WSGITask

from signoff.bot.http.waiting_room import ENVIRON_KEY, ComeBack, Poll


class _Parked(BaseException):
    """Leaves a request unanswered at the head of its connection. waitress catches `Exception`."""


@dataclass(frozen=True)
class _Unavailable:
    """A 503 that waitress sends without calling the application."""

    refusal: ComeBack

    def to_response(self, *_: object) -> tuple[str, list[tuple[str, str]], bytes]:
        why, seconds = self.refusal.why, self.refusal.seconds
        headers = [("Content-Type", "application/json"), ("Retry-After", str(seconds))]
        body = json.dumps({"error": f"{why} Ask again."}).encode()
        return "503 Service Unavailable", headers, body


class _Task(WSGITask):
    def __init__(self, channel: "Channel", request: Any) -> None:
        super().__init__(channel, request)
        self._poll, channel.poll = channel.poll, None

    def get_environment(self) -> Any:
        return {**super().get_environment(), ENVIRON_KEY: self._poll}

    def write(self, data: bytes) -> None:
        if self._poll and self._poll.wait:
            raise _Parked
        super().write(data)


class Channel(HTTPChannel):
    """A connection. It counts as idle until a whole request has come, however many bytes do."""

    task_class = _Task
    server: Any
    requests: Any
    poll: Poll | None = None  # For the next task alone.

    def __init__(self, *args: Any, **options: Any) -> None:
        self.idle_since = time.monotonic()
        super().__init__(*args, **options)

    def service(self) -> None:
        self.idle_since = math.inf
        try:
            super().service()
        finally:
            self.idle_since = time.monotonic()

    def answer(self, poll: Poll) -> socket.socket | None:
        self.poll = poll
        self.rejoin_loop()
        try:
            self.service()
        except _Parked:
            self.leave_loop()
            return self.socket
        return None

    def refuse(self, refusal: ComeBack) -> None:
        """Have the request in hand get a 503 when it is served."""
        self.requests[0].error = _Unavailable(refusal)

    def turn_away(self, refusal: ComeBack) -> None:
        self.refuse(refusal)
        self.rejoin_loop()
        self.service()

    def drop(self) -> None:
        self.server.trigger.pull_trigger(self.handle_close)

    def leave_loop(self) -> None:
        """Each turn of the loop takes time for every connection that is in it."""

        def leave() -> None:
            self._map.pop(self._fileno, None)  # type: ignore[attr-defined]
            self.server.active_channels.pop(self._fileno, None)  # type: ignore[attr-defined]

        self.server.trigger.pull_trigger(leave)

    def rejoin_loop(self) -> None:
        def join() -> None:
            if self.connected:
                self.add_channel()

        self.server.trigger.pull_trigger(join)
