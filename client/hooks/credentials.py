"""The credentials in a call, which the server then masks wherever people see it.

A mask also hides text from approvers, so only what looks like a key or a password gets one.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from signoff.client.hooks.clients import Json

_SECRET_NAME = re.compile(
    r"(?i)TOKEN(?!S|I[SZ])|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL|APIKEY"
    r"|(^|_)(KEY|PASS|PAT|AUTH)(_|$)"
)
_ABOUT_A_SECRET = re.compile(r"(?i)_(FILE|PATH|DIR|SOCK|URL|URI|HOST|ID|ARN|NAME|USER|USERNAME)$")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
# A model may write what these two find, so neither takes a character that a shell would act on.
_KNOWN_TOKEN = re.compile(
    r"\b(?:signoff_[0-9a-f]{64}|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|npm_|pypi-|sk-"
    r"|[sr]k_live_)(?=[\w-]{0,200}[A-Z])[\w-]{20,})"
)
_DOTENV_LINE = re.compile(
    r"""(?m)^[-+# ]{0,4}(?:export )?(\w+) ?= ?["']?([\w.%+=/:@~^-]+)["']?(?=\s|$)"""
)
_DOTENV_FILE = re.compile(r"(/\.env(rc|\.[^/]*)?|\.env)$")


def credentials_in(body: Json, environment: Mapping[str, str]) -> list[str]:
    """Only those that the request has anyway, so nothing more leaves the machine."""
    text = "\n".join(_texts([body["arguments"], body["facts"]]))
    variables = list(environment.items())
    if any(map(_DOTENV_FILE.search, body["paths"])):
        variables += _DOTENV_LINE.findall(text)
    candidates: list[str] = []
    for name, value in variables:
        candidates += _URL_PASSWORD.findall(value)
        if _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name):
            candidates += value.split()  # A token without its "Bearer", or each line of a key.
    found = {*filter(_looks_secret, set(candidates)), *_KNOWN_TOKEN.findall(text)}
    return sorted(each for each in found if each in text)


def _looks_secret(value: str) -> bool:
    """Not a word such as "postgres", a number, a line of dashes or the path of a key's file."""
    is_plain = re.fullmatch(r"[a-z_.-]{,19}|[A-Z_-]{,19}|[\d.]{,15}", value)
    is_path = value.startswith(("~/", "./")) or (value[:1] == "/" and os.path.lexists(value))
    return len(value) >= 8 and not (is_plain or is_path)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
