"""One request and its retries, with no I/O, so that both connections keep the same rules."""

import json
import random
import re
import ssl
import string
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import quote

from signoff.client.endpoint import Endpoint
from signoff.client.errors import ClientError, NotSignoff, RequestRefused, Unreachable

PATIENCE = 25.0  # Seconds of outage that one request outlasts.
LONGEST_POLL = 20  # Seconds. It leaves time to find a server silent, and ask again, within 30.
_REPLY_SECONDS = 10
_POLL_REPLY_SECONDS = 5  # Past the end of the poll. The retries then have 3 more.
_LONGEST_PAUSE = 2
_LONGEST_RETRY_AFTER = 30
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


class Outage(Exception):
    """An attempt failed, and another may not. `is_busy` if Signoff itself said to come back."""

    def __init__(self, cause: str, retry_after: float = 0, *, is_busy: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.is_busy = retry_after, is_busy


class Exchange:
    def __init__(
        self,
        endpoint: Endpoint,
        path: str,
        body: Any,
        key: str | None,
        wait: float,
        patience: float,
    ) -> None:
        self.data = None if body is None else encode(body)
        self.headers = {
            "Authorization": f"Bearer {endpoint.token}",
            "Content-Type": "application/json",
            "User-Agent": "signoff-client",  # Some firewalls turn away Python's own.
        }
        if key:
            written = key.encode(errors="surrogatepass")
            self.headers["Idempotency-Key"] = quote(written, string.punctuation + " ").strip()
        self._endpoint, self._path, self._patience = endpoint, path, patience
        self._wait, self._pause = min(max(wait, 0), LONGEST_POLL), 0.1
        self._poll_ends = time.monotonic() + self._wait
        after_poll = max(patience - self._wait, min(patience, _POLL_REPLY_SECONDS + 3))
        self._gives_up = self._poll_ends + after_poll
        self.rest = 0.0  # Seconds to let pass before the reply is returned.

    @property
    def url(self) -> str:
        query = f"{'&' if '?' in self._path else '?'}wait={self._wait:.1f}" if self._wait else ""
        return f"{self._endpoint.url}/v1{self._path}{query}"

    @property
    def seconds(self) -> float:
        """For the whole of the next attempt, from the name's look-up to the last byte."""
        allowed = self._wait + _POLL_REPLY_SECONDS if self._wait else _REPLY_SECONDS
        return max(min(allowed, self._gives_up - time.monotonic()), 0.1)

    def read(self, status: int, retry_after: str | None, content: bytes) -> Any:
        """The reply's JSON. Raises `Outage` if the request should be sent again."""
        try:
            reply = json.loads(content)
        except (ValueError, RecursionError):
            reply = None
        asked = _seconds_in(retry_after)
        if status < 300 and isinstance(reply, dict | list):
            self._endpoint.has_answered = True
            if isinstance(reply, dict) and reply.get("status") == "pending":
                # Signoff had no room to hold the poll, so its time is spent here.
                self.rest = max(min(asked, self._poll_ends - time.monotonic()), 0)
            return reply
        error = reply.get("error") if isinstance(reply, dict) else None
        ours = error if isinstance(error, str) else None
        if status >= 500 or status == 408 or (status == 429 and not ours):
            raise Outage(ours or f"HTTP {status}", asked, is_busy=bool(ours and asked))
        if status == 429 and 0 < asked < min(self._left(), _LONGEST_RETRY_AFTER):
            raise Outage(str(ours), asked)
        if ours:
            raise RequestRefused(ours, status)
        # A router answers 404, or with a page of its own, while nothing is behind it.
        if self._endpoint.has_answered and (status < 300 or status == 404):
            raise Outage(f"HTTP {status}, but not from Signoff")
        url = self._endpoint.url
        if status < 300:
            raise NotSignoff(f"What answers at {url} isn't Signoff. Check SIGNOFF_URL.")
        if status < 400:
            hint = ", which may start with https://" if url.startswith("http:") else ""
            raise RequestRefused(
                f"{url} redirects (HTTP {status}), and the token is sent nowhere else. "
                f"Set SIGNOFF_URL to Signoff's own address{hint}.",
                status,
            )
        raise RequestRefused(
            f"{url} answered HTTP {status}, but not as Signoff does. "
            "Check SIGNOFF_URL, and any proxy in between.",
            status,
        )

    def pause_after(self, error: Exception) -> float:
        """Seconds until the next attempt. Raises `Unreachable` if there is to be none."""
        root, url = _root_of(error), self._endpoint.url
        if not self._endpoint.has_answered:
            if isinstance(root, ssl.SSLCertVerificationError):
                raise NotSignoff(
                    f"The certificate of {url} can't be trusted ({root.verify_message}). "
                    "For an authority of your own, set SSL_CERT_FILE."
                ) from None
            if getattr(root, "reason", None) in _NOT_TLS:
                raise NotSignoff(f"{url} doesn't speak https. Check SIGNOFF_URL.") from None
        elif self._wait:
            is_busy = isinstance(error, Outage) and error.is_busy
            if is_busy or time.monotonic() < self._poll_ends:
                self._gives_up = time.monotonic() + self._patience  # All was well until now.
        self._wait = 0  # A poll that is held can't be told from a server that is still silent.
        asked = error.retry_after if isinstance(error, Outage) else 0
        # At random, so that those who were waiting don't all come back at once.
        pause = max(self._pause * random.uniform(0.5, 1), min(asked, _LONGEST_RETRY_AFTER))
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        if pause >= self._left():
            silent = isinstance(root, TimeoutError)
            cause = "no answer in time" if silent else str(root).strip() or type(root).__name__
            cause = cause.replace(self._endpoint.token, "…")
            cause = cause if cause.isprintable() else ascii(cause)
            raise Unreachable(f"Signoff at {url} can't be reached ({cause[:300]}).") from None
        return pause

    def _left(self) -> float:
        return self._gives_up - time.monotonic()


def encode(body: Any) -> bytes:
    """As JSON. What JSON can't hold is refused, since a card would show something else."""
    try:
        return json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except UnicodeError:
        why = "it has text that isn't valid Unicode"
    except (TypeError, ValueError, RecursionError) as error:
        why = "it has NaN or infinity" if "Out of range" in str(error) else str(error)
    raise ClientError(f"This can't be sent as JSON: {why}.")


def _seconds_in(retry_after: str | None) -> float:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text := (retry_after or "").strip()):
        return float(text)
    try:
        return max(mktime_tz(date) - time.time(), 0) if (date := parsedate_tz(text)) else 0
    except (ValueError, OverflowError):
        return 0


def _root_of(error: BaseException) -> BaseException:
    """Both HTTP libraries wrap the socket's error, which says the most."""
    while not isinstance(error, Outage | ssl.SSLError | TimeoutError):
        inner = [getattr(error, "reason", None), error.__cause__, *error.args]
        if not (found := [each for each in inner if isinstance(each, Exception)]):
            break
        error = found[0]
    return error
