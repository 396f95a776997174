"""The server's rules, and the copy that is kept so that an outage blocks only what they match."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from signoff.client.connection import Connection
from signoff.client.errors import ClientError, NotSignoff, Unreachable
from signoff.client.hooks.atomic_write import write_atomically

_WITH_A_COPY = 2.0  # Seconds to wait for rules, when the saved ones would do.
_IN_AN_OUTAGE = 0.0  # Just after that wait was in vain. The connection makes one brief try.
_OUTAGE_REMEMBERED = 30


def current_rules(connection: Connection, patience: float) -> list[Any]:
    """The server's rules, or else the last that it gave. With neither, raises ClientError."""
    file = _file_for(connection)
    saved, failed_at = _load(file)
    in_outage = 0 <= time.time() - failed_at < _OUTAGE_REMEMBERED
    if saved is not None:
        patience = min(patience, _IN_AN_OUTAGE if in_outage else _WITH_A_COPY)
    try:
        rules = _fetch(connection, patience)
    except ClientError as error:
        if saved is None:
            raise ClientError(f"{error} No rules are saved, so every call is blocked.") from None
        if isinstance(error, Unreachable) and not in_outage:
            _save(file, saved, time.time())
        return saved  # A call that they match goes to the server, and is blocked with its reason.
    if rules != saved or failed_at:
        _save(file, rules, 0)
    return rules


def _fetch(connection: Connection, patience: float) -> list[Any]:
    match connection.send("GET", "/hooks/rules", patience=patience):
        case {"rules": list(rules)}:
            return rules
    raise NotSignoff(f"What answers at {connection.url} isn't Signoff. Check SIGNOFF_URL.")


def _file_for(connection: Connection) -> Path | None:
    folder = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not folder.is_absolute():
        folder = Path(os.path.expanduser("~/.cache"))  # noqa: PTH111 (Path's raises with no home)
    if not folder.is_absolute():
        return None  # Never the current folder, where the agent writes.
    caller = os.fsencode(f"{connection.url} {os.environ['SIGNOFF_TOKEN'].strip()}")
    return folder / "signoff" / f"rules-{hashlib.sha256(caller).hexdigest()[:32]}.json"


def _digest(rules: list[Any]) -> str:
    return hashlib.sha256(json.dumps(rules).encode()).hexdigest()


def _load(file: Path | None) -> tuple[list[Any] | None, float]:
    """The rules, and when the server last failed to give them. A damaged copy is no copy."""
    with suppress(OSError, ValueError, RecursionError):
        match file and json.loads(file.read_bytes()):
            case {"rules": list(rules), "sha256": digest, "failed_at": float(at) | int(at)}:
                if digest == _digest(rules):
                    return rules, at
    return None, 0


def _save(file: Path | None, rules: list[Any], failed_at: float) -> None:
    if file is None:
        return
    text = json.dumps({"rules": rules, "sha256": _digest(rules), "failed_at": failed_at})
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(file, text.encode(), 0o600)
    except OSError:
        if not failed_at:  # An outage must not bring back rules that have since changed.
            with suppress(OSError):
                file.unlink()
