"""Many of the API's callers at once, each a bare socket, so that they need no threads."""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tests.support.api import TOKEN


class Reply(NamedTuple):
    status: int
    retry_after: str | None
    body: Any


def request(path, token=TOKEN, method="GET"):
    head = f"{method} /v1{path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {token}\r\n\r\n"
    return head.encode()


class _Unbuffered:
    """Reads no further than it is asked to, so that the next reply stays in the socket."""

    def __init__(self, connection):
        self._connection = connection

    def makefile(self, mode):
        return self._connection.makefile(mode, buffering=1)


def reply_on(connection):
    with HTTPResponse(_Unbuffered(connection)) as reply:
        reply.begin()
        return Reply(reply.status, reply.headers["Retry-After"], json.loads(reply.read()))


class Crowd(ExitStack):
    """Leaving it hangs up."""

    def __init__(self, url):
        super().__init__()
        self._address = urlsplit(url).hostname, urlsplit(url).port

    def send(self, data):
        connection = self.enter_context(socket.create_connection(self._address, 60))
        connection.sendall(data)
        return connection

    def wait(self, approval_id, seconds=25, token=TOKEN):
        return self.send(request(f"/approvals/{approval_id}?wait={seconds}", token))
