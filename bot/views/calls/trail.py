"""The calls and results that led to a call."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from signoff.agents.arguments.parameters import read_json
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.messages import calls_in, text_in
from signoff.agents.journal.tree import Wait
from signoff.agents.schemas.masking import Masker


@dataclass(frozen=True)
class EarlierStep:
    path: tuple[str, ...]  # Empty for a call of the thread that this one was forked from.
    said: str  # By the model, as it made the call.
    tool: str
    arguments: Any  # Text, if the model wrote no valid JSON.
    result: Any  # Text, or the list or object that it holds as JSON. None if it had none yet.
    outcome: e.Outcome | None = None


def reply_behind(journal: Journal, call_id: str | None) -> e.Replied | None:
    """The model's reply that made a call."""
    reply = journal.entries[journal.state.calls[call_id].made_at] if call_id else None
    return reply if isinstance(reply, e.Replied) else None


def has_trail(journal: Journal, wait: Wait) -> bool:
    is_about_a_call = wait.terms.kind in ("approval", "unknown_outcome")
    return is_about_a_call and journal.state.calls[wait.terms.call or ""].follows_calls


def trail(journal: Journal, wait: Wait) -> list[EarlierStep]:
    """The calls that came before the reply that made a wait's call, oldest first."""
    state, masker = journal.state, journal.state.masker
    steps: list[EarlierStep] = []
    reply = reply_behind(journal, wait.terms.call)
    for entry in _causes(journal, wait):
        if isinstance(entry, e.Forked):
            steps += _inherited(entry, masker)
            continue
        said = masker.text(text_in(entry.items))
        for call in (state.calls[each] for each in entry.calls):
            seen, result = call.progress.arguments, call.progress.result
            if result and reply and result.at > reply.at:
                result = None
            arguments = masker.value(_parsed(call.written) if seen is None else seen)
            content, outcome = (
                (_result(result.content, masker), result.outcome) if result else (None, None)
            )
            name = masker.text(call.name)
            steps.append(EarlierStep(call.caller.path, said, name, arguments, content, outcome))
            said = ""
    return steps


def _causes(journal: Journal, wait: Wait) -> Iterator[e.Replied | e.Forked]:
    for entry in journal.entries:
        if isinstance(entry, e.Replied) and entry.calls:
            if wait.terms.call in entry.calls:
                return
            yield entry
        elif isinstance(entry, e.Forked) and any(calls_in(entry.messages)):
            yield entry


def _inherited(fork: e.Forked, masker: Masker) -> Iterator[EarlierStep]:
    for index, message in enumerate(fork.messages):
        said = masker.text(text_in([message]))
        for slot in calls_in([message]):
            later = fork.messages[index:]
            results = (it["content"] for it in later if it.get("tool_call_id") == slot.provider_id)
            name, arguments = slot.function["name"], _parsed(slot.function["arguments"])
            result = next((_result(each, masker) for each in results), None)
            yield EarlierStep((), said, masker.text(name), masker.value(arguments), result)
            said = ""


def _result(content: str, masker: Masker) -> Any:
    text = masker.text(content)
    with suppress(InvalidArguments):  # As for a repeated key, which parsing would hide.
        if isinstance(data := read_json(text), list | dict):
            return masker.value(data)  # An escape may have kept a secret from the first pass.
    return text


def _parsed(written: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        return written
