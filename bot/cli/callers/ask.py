"""`signoff ask`: an approval for a script or a CI job. It reads none of the server's settings."""

import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from threading import Timer
from typing import TYPE_CHECKING, Annotated, Any

import typer

from signoff.client.errors import ClientError, TimedOut

if TYPE_CHECKING:
    from signoff.client.outcome import Outcome

app = typer.Typer()

# 1 is a crash and 2 a mistake in the command line. A signal gives 128 and its number.
EXIT_CODES = {
    "approved": 0,
    "rejected": 10,
    "responded": 11,
    "expired": 12,
    "cancelled": 13,
    "timed out": 14,
    "error": 15,
}
_REPEAT_SECONDS = 0.1
_LONGEST_LINE = 2000
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?)"


class _Interrupted(BaseException):
    """A signal, whose number is its argument."""


def _seconds(typed: str) -> float:
    text = typed.lower().replace(" ", "")
    if not re.fullmatch(rf"{_AMOUNT}|({_AMOUNT}[smhd])+", text):
        raise typer.BadParameter("Give seconds, or a time such as 30m, 2h or 1h30m.")
    parts = re.findall(rf"{_AMOUNT}([smhd]?)", text)
    return sum(float(amount) * _UNITS[unit] for amount, unit in parts)


@app.command()
def ask(
    action: Annotated[str, typer.Argument(help="What is to be done, such as deploy.")],
    pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=TEXT | KEY:=JSON]...", help="Its arguments."),
    ] = None,
    policy: Annotated[str | None, typer.Option(help="A named policy.")] = None,
    channel: Annotated[str | None, typer.Option(help="By default, the token's.")] = None,
    requester: Annotated[
        str | None, typer.Option(help="A Slack user's id, who then can't approve it.")
    ] = None,
    description: Annotated[str | None, typer.Option(help="More words for the card.")] = None,
    diff: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="BEFORE AFTER", help="Show how two files differ. - is stdin."),
    ] = None,
    file: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Show a file, a unified diff or a plan. - is stdin."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(parser=_seconds, metavar="TIME", help="When to withdraw it: 90, or 30m."),
    ] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(help="The same key and request again rejoins the same card.")
    ] = None,
) -> None:
    """Ask for an approval, wait, and print it as JSON. Needs SIGNOFF_URL and SIGNOFF_TOKEN.

    Exits with 0 only if approved. Otherwise: 10 rejected, 11 responded, 12 expired, 13 cancelled,
    14 timed out, 15 error, or 128 and the number of a signal.
    """
    from signoff.bot.cli.callers.ask_input import read_arguments, read_facts
    from signoff.client import Client

    arguments, seen = read_arguments(pairs or []), list["Outcome"]()

    def report(outcome: "Outcome") -> None:
        seen.append(outcome)
        if len(seen) == 1 and outcome.status == "pending":
            _say(f"Waiting for a decision on {outcome.action} (approval {outcome.id}).")

    try:
        with _interruptible():
            outcome = Client().ask_and_wait(
                action,
                arguments,
                policy=policy,
                channel=channel,
                requester=requester,
                description=description,
                facts=read_facts(diff, file or []) or None,
                idempotency_key=idempotency_key,
                timeout=timeout,
                on_update=report,
            )
        code, words = EXIT_CODES.get(outcome.status, EXIT_CODES["error"]), str(outcome)
    except TimedOut as error:
        code, words = EXIT_CODES["timed out"], str(error)
    except ClientError as error:
        code, words = EXIT_CODES["error"], " ".join([str(error), *_notes(error)])
    except _Interrupted as stop:
        # Never 0, even if it was approved meanwhile: whoever interrupted wants nothing to follow.
        code = 128 + stop.args[0]
        words = " ".join(["Interrupted.", *_notes(stop)])
    _say(words)
    if seen:
        # After a hang-up there may be nowhere to print, but an approval must be printed.
        with suppress(*([OSError] if code else [])):
            print(json.dumps(asdict(seen[-1])), flush=True)
    raise typer.Exit(code)


def _notes(error: BaseException) -> list[str]:
    """The client notes there what became of the card."""
    return getattr(error, "__notes__", [])


@contextmanager
def _interruptible() -> Iterator[None]:
    """The first signal raises. Runners send more, which must not cut the withdrawal short."""
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    before = {signal.Signals[name]: signal.getsignal(signal.Signals[name]) for name in names}
    received: list[int] = []
    repeats: list[Timer] = []  # One for each time that the exception was dropped.
    raised, report_dropped = 0, sys.unraisablehook

    def interrupt(number: int, frame: Any) -> None:
        nonlocal raised
        received.append(number)
        if raised == len(repeats):
            raised += 1
            raise _Interrupted(received[0])

    def repeat_if_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        """Python drops the exception of a signal that happens to land in a finalizer."""
        if isinstance(dropped.exc_value, _Interrupted):
            (repeat := Timer(_REPEAT_SECONDS, os.kill, (os.getpid(), received[0]))).start()
            repeats.append(repeat)
        else:
            report_dropped(dropped)

    try:
        sys.unraisablehook = repeat_if_dropped
        for number, handler in before.items():
            if not (number.name == "SIGHUP" and handler == signal.SIG_IGN):  # As under nohup.
                signal.signal(number, interrupt)
        yield
        if received:  # The wait ended before a repeat came.
            raise _Interrupted(received[0])
    finally:
        for repeat in repeats:
            repeat.cancel()
        sys.unraisablehook = report_dropped
        for number, handler in before.items():
            signal.signal(number, handler)


def _say(text: str) -> None:
    """On one line, so that an approver's words can't be a command to a terminal or a CI runner."""
    line = "".join(it if it.isprintable() else ascii(it)[1:-1] for it in " ".join(text.split()))
    line = line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"
    with suppress(OSError):
        print(f"signoff: {line}", file=sys.stderr, flush=True)
