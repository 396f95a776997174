"""Asking, waiting and withdrawing, written once for both clients, which supply the I/O."""

import math
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, TypedDict
from urllib.parse import quote

from signoff.client.errors import ClientError, NotSignoff, TimedOut, Unreachable
from signoff.client.exchange import LONGEST_POLL, PATIENCE, encode
from signoff.client.outcome import Outcome

LONGEST_BODY = 200_000  # Characters, as the server counts them.
_WITHDRAW_SECONDS = 5  # GitHub Actions kills a step 10 seconds after it interrupts it.
_LEAST_PATIENCE, _MOST_PATIENCE = 3, 60
_SHORTEST_ROUND = 1  # Seconds. A busy server answers a poll at once.
_TIMED_OUT = "Its caller's timeout passed."
_INTERRUPTED = "Its caller was interrupted."
_FAILED = "Its caller couldn't go on waiting."

Timeout = float | timedelta | None
OnUpdate = Callable[[Outcome], object] | None


class Options(TypedDict, total=False):
    """The fields of POST /v1/approvals, and its key."""

    policy: str | None
    channel: str | None
    requester: str | None
    description: str | None
    facts: Mapping[str, Any] | None
    schema: Mapping[str, Any] | None
    idempotency_key: str | None


class Question:
    """A request for an approval. However often it is sent, it makes one card."""

    def __init__(self, action: str, arguments: Mapping[str, Any] | None, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"There is no option {min(unknown)}. Put arguments in one dict.")
        given = {"action": action, "arguments": arguments, **options}
        self.body = {
            name: dict(value) if isinstance(value, Mapping) else value
            for name, value in given.items()
            if value is not None and name != "idempotency_key"
        }
        self.key = options.get("idempotency_key") or secrets.token_hex(16)
        if (length := len(encode(self.body).decode())) > LONGEST_BODY:
            raise ClientError(
                f"The request has {length:,} characters, and the limit is {LONGEST_BODY:,}. "
                "Show less, or link to the details."
            )


@dataclass(frozen=True)
class Approvals:
    send: Callable[..., Awaitable[Any]]  # As `Connection.send`.
    sleep: Callable[[float], Awaitable[None]]
    # Awaits work that must go on even if the caller is cancelled again.
    shield: Callable[[Coroutine[Any, Any, str]], Awaitable[str]]

    async def ask(self, question: Question, patience: float = PATIENCE) -> Outcome:
        body, key = question.body, question.key
        return _outcome(await self.send("POST", "/approvals", body, key=key, patience=patience))

    async def cancel(
        self, approval: Outcome | str, reason: str, patience: float = PATIENCE
    ) -> Outcome:
        path = f"{_path(approval)}/cancel"
        return _outcome(await self.send("POST", path, {"reason": reason}, patience=patience))

    async def wait(self, approval: Outcome | str, timeout: Timeout) -> Outcome:
        deadline = time.monotonic() + _seconds(timeout)
        while True:
            began = time.monotonic()
            wait = min(max(deadline - began, 0), LONGEST_POLL)
            patience = min(max(deadline - began - wait, _LEAST_PATIENCE), _MOST_PATIENCE)
            try:
                reply = await self.send("GET", _path(approval), wait=wait, patience=patience)
            except Unreachable as error:
                if isinstance(error, NotSignoff) or time.monotonic() >= deadline:
                    raise
            else:
                if (outcome := _outcome(reply)).status != "pending" or time.monotonic() >= deadline:
                    return outcome
            await self.sleep(max(min(began + _SHORTEST_ROUND, deadline) - time.monotonic(), 0))

    async def ask_and_wait(
        self, question: Question, timeout: Timeout, on_update: OnUpdate
    ) -> Outcome:
        seconds, known = _seconds(timeout), list[Outcome]()
        deadline = time.monotonic() + seconds

        def learn(outcome: Outcome) -> None:
            known.append(outcome)
            if on_update:
                on_update(outcome)

        async def withdraw(reason: str) -> str:
            """Returns what became of the card."""
            try:
                if not known:  # The request may have arrived, and only its key can find it.
                    known.append(await self.ask(question, _LEAST_PATIENCE))
                learn(outcome := await self.cancel(known[-1], reason, _WITHDRAW_SECONDS))
            except ClientError as error:
                return f"The card couldn't be withdrawn, and may still be open. {error}"
            if (outcome.status, outcome.reason) == ("cancelled", reason):
                return "The card is withdrawn."
            return f"It was too late to withdraw the card: {outcome}"

        try:
            learn(await self.ask(question, min(max(seconds, _LEAST_PATIENCE), PATIENCE)))
            try:
                learn(await self.wait(known[-1], deadline - time.monotonic()))
            except Unreachable:
                if time.monotonic() < deadline:
                    raise
            if known[-1].status != "pending":
                return known[-1]
            card = await withdraw(_TIMED_OUT)
        except GeneratorExit:
            raise
        except ClientError as error:
            if known:  # Nobody is left to act on a decision.
                error.add_note(await self.shield(withdraw(_FAILED)))
            raise
        except BaseException as interruption:
            interruption.add_note(await self.shield(withdraw(_INTERRUPTED)))
            raise
        if (last := known[-1]).status == "pending" or last.reason == _TIMED_OUT:
            raise TimedOut(f"{last.action} got no decision in {seconds:g} seconds. {card}", last)
        return last  # Decided at the last moment.


def _seconds(timeout: Timeout) -> float:
    if isinstance(timeout, timedelta):
        return timeout.total_seconds()
    return math.inf if timeout is None else timeout


def _path(approval: Outcome | str) -> str:
    return "/approvals/" + quote(approval if isinstance(approval, str) else approval.id, safe="")


def _outcome(reply: Any) -> Outcome:
    try:
        return Outcome(**{each.name: reply[each.name] for each in fields(Outcome)})
    except (LookupError, TypeError):
        raise NotSignoff("The reply isn't an approval. Check SIGNOFF_URL.") from None
