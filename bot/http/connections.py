"""Keeps room for new HTTP connections, by closing those that have been idle longest.

At its own limit waitress stops accepting, so idle sockets would keep Slack's requests out.
So would a crowd of the API's callers. Their reads go to the waiting room, which has a limit of its
own, and their writes have threads of their own and at most half of the connections.
"""

import math
import socket
import sys
from typing import Any
from urllib.parse import parse_qs
from wsgiref.types import WSGIApplication

from waitress.adjustments import Adjustments
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

from signoff.bot.http.channel import Channel
from signoff.bot.http.waiting_room import BUSY, ComeBack, WaitingRoom

MAX_CONNECTIONS = 1000
API_WRITES_AT_ONCE = 8
_API = "v1/"
# Its socket, a file if its body is large, and as much again for the rest of the process.
_FILES_PER_CONNECTION = 4
# More than a new socket holds, so that one read takes a request that has been waiting there.
_READ_BYTES = 256 * 1024
# Past it, the kernel makes a connection wait a second or more, and it might be Slack's.
_BACKLOG = 4096


class Listener(TcpWSGIServer):
    channel_class = Channel
    active_channels: Any  # A dict of `Channel`, which the stubs have wrong.

    def __init__(
        self,
        app: WSGIApplication,
        channels: dict[int, Any],
        bound: socket.socket,
        room: WaitingRoom | None,
        **options: Any,
    ) -> None:
        self._room, self.api_dispatcher = room, ThreadedTaskDispatcher()
        self.api_dispatcher.set_thread_count(API_WRITES_AT_ONCE if room else 0)
        self._limit, self.long_polls = _share_files(room.sockets_wanted if room else 0)
        self._batch = math.ceil(self._limit / 20)
        options |= {"sockets": [bound], "connection_limit": sys.maxsize, "recv_bytes": _READ_BYTES}
        adj = Adjustments(backlog=_BACKLOG, **options)
        sockinfo = (bound.family, bound.type, bound.proto, bound.getsockname())
        super().__init__(app, channels, _sock=bound, adj=adj, sockinfo=sockinfo, bind_socket=False)

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        if not self._room or request.error or not request.path.lstrip("/").startswith(_API):
            super().add_task(task)
        elif refusal := self._queue_for_api(self._room, task):
            task.refuse(refusal)
            super().add_task(task)

    def _queue_for_api(self, room: WaitingRoom, channel: Channel) -> ComeBack | None:
        request = channel.requests[0]
        # Outside the loop, the rest of an earlier reply couldn't be sent.
        if request.command == "GET" and not (request.body_rcv or channel.total_outbufs_len):
            channel.leave_loop()
            if refusal := room.admit(channel, may_wait="wait" in parse_qs(request.query)):
                channel.rejoin_loop()
            return refusal
        if len(self.api_dispatcher.queue) >= self._limit // 2:
            return BUSY
        self.api_dispatcher.add_task(channel)  # type: ignore[arg-type]
        return None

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
