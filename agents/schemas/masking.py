"""Hides the values of secret arguments wherever they turn up."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

MASK = "••••••"
# Hiding every "a" or "42" inside other text would garble it, and give the secret away. So one
# of this length, such as a card's code, is hidden where it stands alone, and a shorter one isn't.
_SHORTEST_HIDDEN_IN_TEXT = 3
_SHORTEST_LAID_OUT = 8  # The lines of a shorter one could well be other text's words.
_BETWEEN_LINES = r"(?:\s|\\++[nrt])++"  # As it is, or escaped in JSON.


class Masker:
    """Hides secrets by value, since a tool, an error or the model may repeat one anywhere."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = set(secrets)
        spellings = {
            spelling
            for secret in self._secrets
            if len(secret) >= _SHORTEST_HIDDEN_IN_TEXT
            for spelling in (
                secret,
                repr(secret)[1:-1],
                json.dumps(secret)[1:-1],
                json.dumps(secret, ensure_ascii=False)[1:-1],
            )
        }
        patterns = [(len(each), _exactly(each)) for each in spellings]
        for secret in self._secrets:
            # A file may indent a key, change its line ends, or drop the line break after it.
            lines = list(filter(None, map(str.strip, secret.split("\n"))))
            if lines != [secret] and (size := sum(map(len, lines))) >= _SHORTEST_LAID_OUT:
                patterns.append((size, _BETWEEN_LINES.join(map(re.escape, lines))))
        longest_first = [pattern for _, pattern in sorted(patterns, reverse=True)]
        self._pattern = re.compile("|".join(longest_first)) if patterns else None

    def text(self, text: str) -> str:
        if text in self._secrets:
            return MASK
        return self._pattern.sub(MASK, text) if self._pattern else text

    def split(self, text: str) -> list[str]:
        """Plain text and secrets by turns. A mask that is in the text already counts as one."""
        pattern = f"{self._pattern.pattern}|{MASK}" if self._pattern else MASK
        return re.split(f"({pattern})", text)

    def arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments with their values masked. Their names come from the tool, so they stay."""
        return {name: self.value(value) for name, value in arguments.items()}

    def value(self, value: Any) -> Any:
        """JSON data with its secrets hidden."""
        if not self._secrets:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                shown = self._pattern.sub(MASK, key) if self._pattern else key
                unique = f"{shown} ({len(masked) + 1})" if shown in masked else shown
                masked[unique] = self.value(item)
            return masked
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return MASK if value is not None and str(value) in self._secrets else value


def _exactly(spelling: str) -> str:
    pattern = re.escape(spelling)
    return pattern if len(spelling) > _SHORTEST_HIDDEN_IN_TEXT else rf"(?<!\w){pattern}(?!\w)"
