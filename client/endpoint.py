"""SIGNOFF_URL and SIGNOFF_TOKEN, as people paste them. No error repeats either."""

import os
import re
from urllib.parse import quote, urlsplit

from signoff.client.errors import ClientError

_QUOTES = "\"'`‘’“”<>"
_LOOPBACK = r"(?i)(localhost|[\w.-]+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:|/|$)"
_OUR_PATHS = r"(/v1(/approvals|/openapi\.json)?|/slack/events)?/*$"


class Endpoint:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = as_address(url)
        self.token = _token(_given(token, "SIGNOFF_TOKEN"))
        # From then on the address is known to be right, so a stranger's reply is an outage.
        self.has_answered = False


def _given(value: str | None, variable: str) -> str:
    found = (value or os.environ.get(variable, "")).removeprefix("\ufeff").strip()
    if len(found) > 1 and found[0] in _QUOTES and found[-1] in _QUOTES:
        found = found[1:-1].strip()  # `docker --env-file` and cmd's `set` keep the quotes.
    if not found:
        raise ClientError(f"{variable} is not set.")
    return found


def as_address(url: str | None) -> str:
    typed = _given(url, "SIGNOFF_URL")
    if "@" in typed:
        raise ClientError("SIGNOFF_URL has a user or password in it. Give only the address.")
    if "://" not in typed:
        typed = ("http://" if re.match(_LOOPBACK, typed) else "https://") + typed
    try:
        parts = urlsplit(typed)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        path = quote(re.sub(_OUR_PATHS, "", parts.path, count=1), safe="/%")
        is_valid = parts.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", host)
    except ValueError:
        is_valid = False
    if not is_valid or host in ("http", "https"):
        raise ClientError("SIGNOFF_URL isn't an address such as https://signoff.example.com.")
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}{f':{port}' if port else ''}{path}"


def _token(typed: str) -> str:
    token = re.sub(r"(?i)^bearer +", "", typed)
    if not (token.isascii() and token.isprintable()):
        raise ClientError(
            "SIGNOFF_TOKEN has a line break or another odd character in it. Copy it again."
        )
    return token
