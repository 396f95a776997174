"""One run of the hook. The clients fail open, so every way of failing here ends in a block."""

import faulthandler
import json
import os
import signal
import time
from contextlib import suppress
from types import FrameType

from signoff.client.connection import Connection
from signoff.client.errors import ClientError
from signoff.client.hooks.calls import read_call
from signoff.client.hooks.clients import CLIENTS, LONGEST_TIMEOUT, Client, Verdict
from signoff.client.hooks.deadlines import Overdue, patience_until, within
from signoff.client.hooks.rules import needs_approval
from signoff.client.hooks.saved_rules import current_rules

BLOCK = 2  # The one exit status that stops a call in all three clients.
_GRACE = 4  # Seconds past the deadline, for a request that is under way.
_INPUT_SECONDS = 20
_LARGEST_INPUT = 64_000_000  # Bytes.
_SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGALRM", "SIGUSR1", "SIGUSR2")


def run_hook(arguments: list[str]) -> int:
    """Judge the call on standard input, and return the exit status, which is 0 or BLOCK."""
    client = None
    try:
        _handle_signals(_stop)
        client, timeout = _parse(arguments)
        verdict = _judge_in_time(client, timeout)
    except BaseException as error:
        why = error if isinstance(error, ClientError) else f"Its hook failed: {error!r:.500}"
        verdict = Verdict(False, f"Signoff blocked this call. {why}")
    _handle_signals(lambda *details: None)
    return _tell(client, verdict) if verdict else 0


def _parse(arguments: list[str]) -> tuple[Client, float]:
    words = [part for word in arguments for part in word.split("=", 1)]
    match words:
        case [name] if name in CLIENTS:
            return CLIENTS[name], CLIENTS[name].timeout
        case [name, "--timeout", seconds] | ["--timeout", seconds, name] if name in CLIENTS:
            with suppress(ValueError):
                if 0 < float(seconds) <= LONGEST_TIMEOUT:
                    return CLIENTS[name], float(seconds)
            raise ClientError(f"--timeout is a number of seconds, up to {LONGEST_TIMEOUT:,}.")
    raise ClientError(f"Its hook is run as: signoff hook {'|'.join(CLIENTS)} [--timeout SECONDS]")


def _judge_in_time(client: Client, timeout: float) -> Verdict | None:
    deadline = time.monotonic() + timeout
    # For work that holds the interpreter's lock. This exits 1, which the installed line makes 2.
    faulthandler.dump_traceback_later(timeout + _GRACE + 2, exit=True, file=2)
    try:
        return within(timeout + _GRACE, lambda: _judge(client, deadline))
    except Overdue:
        raise ClientError(f"There was no decision in {timeout:g} seconds. Try it again.") from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def _judge(client: Client, deadline: float) -> Verdict | None:
    try:
        raw = within(min(_INPUT_SECONDS, deadline - time.monotonic() + 1), _read_input)
    except Overdue:
        raise ClientError("The hook's input never ended.") from None
    call = read_call(client, raw)
    connection = Connection()
    rules = current_rules(connection, patience_until(deadline))
    if not needs_approval(rules, call.body):
        return None
    from signoff.client.hooks.approval import decide  # Most calls have no need of its imports.

    return decide(connection, call, deadline)


def _read_input() -> bytes:
    raw = bytearray()
    while chunk := os.read(0, 1 << 20):  # A thread that waits in sys.stdin would abort the exit.
        raw += chunk
        if len(raw) > _LARGEST_INPUT:
            raise ClientError(f"The hook's input is over {_LARGEST_INPUT:,} bytes.")
    return bytes(raw)


def _tell(client: Client | None, verdict: Verdict) -> int:
    """A block is both printed and an exit status, so that it holds if either is lost."""
    try:
        if client and (output := client.output(verdict)):
            _write(1, json.dumps(output))
    except OSError:
        if verdict.allowed:  # Without its edit, the call would run as it was asked.
            verdict = Verdict(False, "Signoff blocked this call. Its hook's output was closed.")
    if verdict.allowed:
        return 0
    with suppress(OSError):
        _write(2, verdict.reason)
    return BLOCK


def _write(descriptor: int, line: str) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(f"{line}\n".encode(errors="replace"))


def _handle_signals(handler: "signal._HANDLER") -> None:
    for name in _SIGNALS:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), handler)


def _stop(number: int, frame: FrameType | None) -> None:
    raise ClientError(f"Its hook was stopped by {signal.Signals(number).name}.")
