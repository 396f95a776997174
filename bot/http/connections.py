"""Keeps room for new HTTP connections, by closing those that have been idle longest.

At its own limit waitress stops accepting, so idle sockets would keep Slack's requests out.
So would long polls, which are therefore handed to the waiting room, and count against its limit.
"""

import json
import math
import socket
import sys
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs
from wsgiref.types import WSGIApplication

from waitress.adjustments import Adjustments
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import WSGITask

from signoff.bot.http.waiting_room import ENVIRON_KEY, RETRY_SECONDS, Poll, WaitingRoom

MAX_CONNECTIONS = 1000
# Its socket, a file if its body is large, and as much again for the rest of the process.
_FILES_PER_CONNECTION = 4
# More than a new socket holds, so that one read takes a request that has been waiting there.
_READ_BYTES = 256 * 1024


class _Parked(BaseException):
    """Leaves a request unanswered at the head of its connection. waitress catches `Exception`."""


@dataclass(frozen=True)
class _ComeBack:
    """A 503 that waitress sends without calling the application."""

    why: str
    seconds: int

    def to_response(self, *_: object) -> tuple[str, list[tuple[str, str]], bytes]:
        headers = [("Content-Type", "application/json"), ("Retry-After", str(self.seconds))]
        body = json.dumps({"error": f"{self.why} Ask again."}).encode()
        return "503 Service Unavailable", headers, body


class _Task(WSGITask):
    def __init__(self, channel: "_Channel", request: Any) -> None:
        super().__init__(channel, request)
        self._poll, channel.poll = channel.poll, None

    def get_environment(self) -> Any:
        return {**super().get_environment(), ENVIRON_KEY: self._poll}

    def write(self, data: bytes) -> None:
        if self._poll and self._poll.wait:
            raise _Parked
        super().write(data)


class _Channel(HTTPChannel):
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

    @property
    def has_long_poll(self) -> bool:
        request = self.requests[0]
        if request.error or request.command != "GET":
            return False
        # While it is away, the rest of an earlier reply couldn't be sent.
        return "wait" in parse_qs(request.query) and not self.total_outbufs_len

    def answer(self, poll: Poll) -> socket.socket | None:
        self.poll = poll
        self.come_back()
        try:
            self.service()
        except _Parked:
            self.go_away()
            return self.socket
        return None

    def turn_away(self, why: str, retry_after: int) -> None:
        self.requests[0].error = _ComeBack(why, retry_after)
        self.come_back()
        self.service()

    def drop(self) -> None:
        self.server.trigger.pull_trigger(self.handle_close)

    def go_away(self) -> None:
        """Leave the loop, each turn of which takes time for every connection that it has."""

        def leave() -> None:
            self._map.pop(self._fileno, None)  # type: ignore[attr-defined]
            self.server.active_channels.pop(self._fileno, None)  # type: ignore[attr-defined]

        self.server.trigger.pull_trigger(leave)

    def come_back(self) -> None:
        def join() -> None:
            if self.connected:
                self.add_channel()

        self.server.trigger.pull_trigger(join)


class Listener(TcpWSGIServer):
    channel_class = _Channel
    active_channels: Any  # A dict of `_Channel`, which the stubs have wrong.

    def __init__(
        self,
        app: WSGIApplication,
        channels: dict[int, Any],
        bound: socket.socket,
        room: WaitingRoom | None,
        **options: Any,
    ) -> None:
        self._room = room
        self._limit, self.long_polls = _share_files(room.sockets_wanted if room else 0)
        self._batch = math.ceil(self._limit / 20)
        options |= {"sockets": [bound], "connection_limit": sys.maxsize, "recv_bytes": _READ_BYTES}
        adj = Adjustments(**options)
        sockinfo = (bound.family, bound.type, bound.proto, bound.getsockname())
        super().__init__(app, channels, _sock=bound, adj=adj, sockinfo=sockinfo, bind_socket=False)

    def add_task(self, task: Any) -> None:
        if self._room and task.has_long_poll:
            task.go_away()
            if self._room.admit(task):
                return
            task.requests[0].error = _ComeBack("Signoff can't take another wait.", RETRY_SECONDS)
            task.come_back()
        super().add_task(task)

    def readable(self) -> bool:
        """Whether to accept connections. Only requests in hand make a new one wait."""
        busy = sum(bool(channel.requests) for channel in self.active_channels.values())
        return super().readable() and busy <= self._limit - 2 * self._batch

    def handle_accept(self) -> None:
        # Several, since each turn of the loop polls every connection.
        for _ in range(self._batch):
            before = len(self.active_channels)
            super().handle_accept()
            if len(self.active_channels) == before:
                break
        # Last, or a new socket could get a closed one's number, and this turn's events with it.
        if (excess := len(self.active_channels) - self._limit) > 0:
            # The last two batches may hold whole requests that the loop has yet to read.
            older = list(self.active_channels.values())[: -2 * self._batch]
            idle = [channel for channel in older if not channel.requests]
            for channel in sorted(idle, key=lambda each: each.idle_since)[:excess]:
                channel.handle_close()


def _share_files(long_polls: int) -> tuple[int, int]:
    """How many connections, and how many of those long polls, the limit on open files allows."""
    for_connections = MAX_CONNECTIONS * _FILES_PER_CONNECTION
    allowed = _make_room_for_files(for_connections + long_polls)
    long_polls = min(long_polls, max(allowed - for_connections, allowed // 3))
    return (allowed - long_polls) // _FILES_PER_CONNECTION, long_polls


def _make_room_for_files(wanted: int) -> int:
    """Raise the limit on open files if need be. Returns how many of those wanted are allowed."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed
