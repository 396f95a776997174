"""Hides secrets in a model's request, which has quoted them, cut them and put them in JSON."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from signoff.agents.journal.messages import Message
from signoff.agents.journal.quoting import as_quotation
from signoff.agents.journal.state import State
from signoff.agents.journal.summaries import CUT
from signoff.agents.schemas.masking import MASK, Masker
from signoff.bot.views.text import show_json

_SHORTEST_PIECE = 3  # As for a whole secret: a shorter one can't be told from other text.
_CUT, _AROUND_A_CUT = CUT.strip(), " \n>"
_SETTINGS = {
    *("model", "include", "tool_choice", "service_tier", "truncation"),
    *("reasoning_effort", "effort", "summary", "verbosity", "type"),
}


def without_credentials(options: Mapping[str, Any]) -> dict[str, Any]:
    """Gateways take keys among a request's options, so only well-known ones keep their text."""

    def shown(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return without_credentials(value)
        if isinstance(value, list | tuple):
            return [shown(name, each) for each in value]
        return value if name in _SETTINGS or isinstance(value, int | float | None) else MASK

    return {name: shown(name, value) for name, value in options.items()}


class RequestMasker(Masker):
    def __init__(self, state: State) -> None:
        secrets = {*state.info.valid_secrets, *state.info.stray_secrets}
        quoted = {as_quotation(each).removeprefix("> ") for each in secrets}
        tidied = {" ".join(each.split()) for each in secrets}  # As in a summary's list of calls.
        super().__init__({*secrets, *filter(None, quoted | tidied)})
        self._spellings = {*self._secrets, *(json.dumps(each)[1:-1] for each in secrets)}

    def request(self, body: Message, history: str) -> Message:
        """`history` is the key that has the conversation."""
        rest: Message = {
            key: self.value(body[key]) for key in ("instructions", "tools") if key in body
        }
        return {**body, **rest, history: self.history(body[history])}

    def history(self, items: list[Message]) -> list[Message]:
        """It keeps its keys and roles, which a secret such as "user" would garble."""
        return [self._item(each) for each in items]

    def _item(self, item: Any, key: str = "") -> Any:
        if isinstance(item, list):
            return [self._item(each, key) for each in item]
        if isinstance(item, dict):
            return {name: self._item(value, name) for name, value in item.items()}
        if not isinstance(item, str) or key in ("role", "type"):
            return item
        if self._secrets and item.startswith(("{", "[")):
            # A short secret, or one that is a number, can be found only as a value.
            with suppress(ValueError, RecursionError):
                if (masked := self.value(data := json.loads(item))) != data:
                    return show_json(masked)
        return self.text(item)

    def text(self, text: str) -> str:
        """A compaction's cut may have left the start or the end of a secret."""
        parts = super().text(text).split(_CUT)
        for at in range(len(parts) - 1):
            parts[at] = _without_start(parts[at], self._spellings)
            backwards = {each[::-1] for each in self._spellings}
            parts[at + 1] = _without_start(parts[at + 1][::-1], backwards)[::-1]
        return _CUT.join(parts)


def _without_start(text: str, secrets: set[str]) -> str:
    """The text, masked where it ends with the start of a secret."""
    words = text.rstrip(_AROUND_A_CUT)
    sizes = (
        size
        for secret in secrets
        for size in range(_SHORTEST_PIECE, min(len(secret), len(words)) + 1)
        if secret[size - 1] == words[-1] and words.endswith(secret[:size])
    )
    size = max(sizes, default=0)
    return words[:-size] + MASK + text[len(words) :] if size else text
