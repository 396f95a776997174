"""Connections to one server that stay open between calls, so that most need no TLS handshake.

Nothing is sent again here: a connection that breaks may have delivered its request first.
"""

import selectors
import threading
import time
import weakref
from collections import deque
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from ssl import SSLContext
from urllib.error import URLError
from urllib.request import ProxyHandler, Request

# Under the five seconds after which the least patient servers and proxies hang up.
IDLE_SECONDS = 4
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # Neither opens a file.

_Idle = deque[tuple[float, HTTPConnection]]  # Each with when it was last used.


class KeptAlive:
    """Posts to the paths under `url`. Only an https address may be given a proxy."""

    def __init__(self, url: str, tls: SSLContext | None, proxy: str | None) -> None:
        self._route = route = Request(url)
        self._host, self._tls = route.host, tls
        if proxy:  # This reads the proxy's address and password, and NO_PROXY, as urlopen would.
            ProxyHandler({}).proxy_open(route, proxy, "https")
        self._lock = threading.Lock()
        self._idle: _Idle = deque()
        weakref.finalize(self, _close_all, self._idle)

    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], timeout: float
    ) -> tuple[HTTPResponse, bytes]:
        """The response and its body. It raises what urlopen would, except for a status."""
        connection = self._take(timeout) or self._new(timeout)
        try:
            try:
                connection.request("POST", self._route.selector + path, body, headers)
            except OSError as error:
                raise URLError(error) from error
            with connection.getresponse() as response:
                content = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock:  # Unless the server said that it would hang up.
            with self._lock:
                self._idle.append((time.monotonic(), connection))
        return response, content

    def _new(self, timeout: float) -> HTTPConnection:
        route = self._route
        if route.type == "http":
            return HTTPConnection(route.host, timeout=timeout)
        connection = HTTPSConnection(route.host, timeout=timeout, context=self._tls)
        if route.host != self._host:
            connection.set_tunnel(self._host, headers=dict(route.headers))
        return connection

    def _take(self, timeout: float) -> HTTPConnection | None:
        """The one that was used last, so that those left over from a rush grow old and go."""
        with self._lock:
            idle, cutoff = self._idle, time.monotonic() - IDLE_SECONDS
            while idle and idle[0][0] <= cutoff:
                idle.popleft()[1].close()
            if not idle:
                return None
            _, connection = idle.pop()
        if _has_hung_up(connection):
            connection.close()
            return None
        if connection.sock.gettimeout() != timeout:
            connection.sock.settimeout(timeout)
        return connection


def _has_hung_up(connection: HTTPConnection) -> bool:
    """Between calls there is nothing else for a server to say."""
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


def _close_all(idle: _Idle) -> None:
    for _, connection in idle:
        connection.close()
