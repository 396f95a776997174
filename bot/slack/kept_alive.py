"""A urllib handler that keeps connections open, so that most calls need no TLS handshake.

urllib still chooses the proxy, follows redirects and raises its own errors. Nothing is sent again
here: a connection that breaks may have delivered its request first.
"""

import io
import selectors
import threading
import time
import weakref
from collections import defaultdict, deque
from http.client import HTTPConnection
from ssl import SSLContext
from typing import Any, NamedTuple
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, Request
from urllib.response import addinfourl

# Under the five seconds after which the least patient servers and proxies hang up.
IDLE_SECONDS = 4
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # Neither opens a file.


class _Route(NamedTuple):
    scheme: str
    host: str
    tunnel: str | None  # Where the host, a proxy, is asked to connect to.


_Idle = dict[_Route, deque[tuple[float, HTTPConnection]]]  # Each with when it was last used.


class KeptAlive(HTTPHandler, HTTPSHandler):
    def __init__(self, tls: SSLContext | None) -> None:
        HTTPSHandler.__init__(self, context=tls)
        self._lock = threading.Lock()
        self._idle: _Idle = defaultdict(deque)
        weakref.finalize(self, _close_all, self._idle)

    def do_open(self, http_class: Any, req: Request, **options: Any) -> Any:
        origin = urlsplit(req.full_url).netloc
        is_tunnelled = req.host != origin and not req.has_proxy()
        route = _Route(req.type, req.host, origin if is_tunnelled else None)
        headers = {name.title(): value for name, value in req.header_items()}
        # That password is the proxy's, and must not go through the tunnel.
        password = headers.pop("Proxy-Authorization", None) if route.tunnel else None
        if not (connection := self._take(route, req.timeout)):
            connection = http_class(req.host, timeout=req.timeout, **options)
            if route.tunnel:
                for_proxy = {"Proxy-Authorization": password} if password else {}
                connection.set_tunnel(route.tunnel, headers=for_proxy)
        try:
            reply = _exchange(connection, req, headers)
        except BaseException:
            connection.close()
            raise
        if connection.sock:  # Unless the server said that it would hang up.
            with self._lock:
                self._idle[route].append((time.monotonic(), connection))
        return reply

    def _take(self, route: _Route, timeout: float | None) -> HTTPConnection | None:
        """The one that was used last, so that those left over from a rush grow old and go."""
        with self._lock:
            idle, cutoff = self._idle[route], time.monotonic() - IDLE_SECONDS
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


def _exchange(connection: HTTPConnection, request: Request, headers: dict[str, str]) -> addinfourl:
    try:
        connection.request(request.get_method(), request.selector, request.data, headers)
    except OSError as error:
        raise URLError(error) from error
    with connection.getresponse() as response:
        body = io.BytesIO(response.read())
    reply = addinfourl(body, response.headers, request.full_url, response.status)
    reply.msg = response.reason  # type: ignore[attr-defined]
    return reply


def _has_hung_up(connection: HTTPConnection) -> bool:
    """Between calls there is nothing else for a server to say."""
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


def _close_all(idle: _Idle) -> None:
    for connections in idle.values():
        for _, connection in connections:
            connection.close()
