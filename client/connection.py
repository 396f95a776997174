"""Requests to /v1/, tried again through an outage. A hook has time for no library but Python's."""

import json
import os
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from signoff.client.errors import ClientError, RequestRefused, Unreachable

PATIENCE = 25.0  # Seconds of outage that one request outlasts.
LONGEST_POLL = 25  # Seconds. Routers such as Heroku's give a request 30.
_REPLY_SECONDS = 10
_OUTAGES = (500, 502, 503, 504)


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *details: Any) -> None:
        return None  # The token would follow it.


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = _given(url, "SIGNOFF_URL").rstrip("/")
        self._token = _given(token, "SIGNOFF_TOKEN")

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
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        if key:
            headers["Idempotency-Key"] = key
        query = f"?wait={wait:.1f}" if wait else ""
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        request = Request(f"{self.url}/v1{path}{query}", data, headers, method=method)
        gives_up, pause = time.monotonic() + wait + patience, 0.1
        while True:
            seconds = max(min(wait + _REPLY_SECONDS, gives_up - time.monotonic()), 0.1)
            try:
                with build_opener(_NoRedirects).open(request, timeout=seconds) as reply:
                    return json.load(reply)
            except HTTPError as error:
                if error.code not in _OUTAGES:
                    raise RequestRefused(_explanation(error), error.code) from None
                cause = _explanation(error)
            except (OSError, HTTPException, ValueError) as error:
                cause = str(getattr(error, "reason", error))
            gives_up = min(gives_up, time.monotonic() + patience)
            if time.monotonic() + pause >= gives_up:
                raise Unreachable(f"Signoff at {self.url} can't be reached ({cause}).")
            time.sleep(pause)
            pause = min(pause * 2, 2)


def _given(value: str | None, variable: str) -> str:
    if not (found := (value or os.environ.get(variable, "")).strip()):
        raise ClientError(f"{variable} is not set.")
    return found


def _explanation(error: HTTPError) -> str:
    try:
        return str(json.load(error)["error"])
    except (OSError, HTTPException, ValueError, LookupError, TypeError):
        return f"HTTP {error.code}"
