"""Requests to /v1/, tried again through an outage. A hook has time for no library but Python's."""

import threading
import time
from http.client import HTTPException
from typing import Any
from urllib import request

from signoff.client.endpoint import Endpoint
from signoff.client.exchange import LONGEST_POLL, PATIENCE, Exchange, Outage

__all__ = ["LONGEST_POLL", "PATIENCE", "Connection"]

_Reply = tuple[int, str | None, bytes]  # The status, Retry-After and the content.


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._endpoint = Endpoint(url, token)
        self.url = self._endpoint.url

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        key: str | None = None,
        wait: float = 0,
        patience: float = PATIENCE,
    ) -> Any:
        """The reply's JSON. The request must be safe to repeat. `wait` makes it a long poll."""
        exchange = Exchange(self._endpoint, path, body, key, wait, patience)
        while True:
            sent = request.Request(exchange.url, exchange.data, exchange.headers, method=method)
            try:
                answer = exchange.read(*_reply_within(exchange.seconds, sent))
                time.sleep(exchange.rest)
                return answer
            except (Outage, OSError, HTTPException, ValueError) as error:
                pause = exchange.pause_after(error)
            time.sleep(pause)


def _reply_within(seconds: float, sent: request.Request) -> _Reply:
    """In a thread, as a socket's timeout covers neither a name's look-up nor a reply that drips."""
    outcomes: list[_Reply | Exception] = []

    def fetch() -> None:
        try:
            with _opener(sent).open(sent, timeout=seconds) as reply:
                outcomes.append((reply.status, reply.headers["Retry-After"], reply.read()))
        except Exception as error:
            outcomes.append(error)

    thread = threading.Thread(target=fetch, name="signoff-request", daemon=True)
    thread.start()
    thread.join(seconds)
    outcome = outcomes[0] if outcomes else TimeoutError()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _opener(sent: request.Request) -> request.OpenerDirector:
    """It follows no redirect, which would take the token along."""
    opener, proxies = request.OpenerDirector(), request.getproxies()
    handlers = [request.ProxyHandler(proxies), request.HTTPHandler(), request.UnknownHandler()]
    if sent.type == "https" or "http" in proxies:  # Loading the certificates takes a while.
        handlers.append(request.HTTPSHandler())
    for handler in handlers:
        opener.add_handler(handler)
    return opener
