"""Finds secret arguments by their schema, and hides their values wherever they turn up."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

MASK = "••••••"
# Hiding every "a" or "42" inside other text would garble it, and give the secret away. So one
# of this length, such as a card's code, is hidden where it stands alone, and a shorter one isn't.
_SHORTEST_HIDDEN_IN_TEXT = 3


def find_secrets(
    value: Any, schema: Mapping[str, Any], root: Mapping[str, Any] | None = None
) -> Iterator[str]:
    """The values at the schema's secret places. `value` need not be valid."""
    root = root or schema
    if _is_secret(schema):
        yield from _leaves(value)
        return
    if "$ref" in schema:
        yield from find_secrets(value, referenced(schema, root), root)
    for keyword in ("anyOf", "oneOf", "allOf"):
        for option in schema.get(keyword, ()):
            if isinstance(option, Mapping):
                yield from find_secrets(value, option, root)
    for child, child_schema in _children(value, schema):
        if isinstance(child_schema, Mapping):
            yield from find_secrets(child, child_schema, root)


def _is_secret(schema: Mapping[str, Any]) -> bool:
    return schema.get("writeOnly") is True or schema.get("format") == "password"


def holds_secret(part: Any, root: Mapping[str, Any], followed: tuple[str, ...] = ()) -> bool:
    """Whether a schema has a secret place anywhere inside it."""
    if isinstance(part, list):
        return any(holds_secret(each, root, followed) for each in part)
    if not isinstance(part, Mapping):
        return False
    if isinstance(ref := part.get("$ref"), str) and ref not in followed:
        return holds_secret(
            [referenced(part, root), dict(part, **{"$ref": None})], root, (*followed, ref)
        )
    return _is_secret(part) or holds_secret(list(part.values()), root, followed)


def referenced(schema: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """The part of `root` that a local `$ref` points to."""
    part: Any = root
    for step in schema["$ref"].split("/")[1:]:
        step = unquote(step).replace("~1", "/").replace("~0", "~")
        part = part[int(step) if isinstance(part, list) else step]
    return part if isinstance(part, Mapping) else {}


def _children(value: Any, schema: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        others = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
        for key, item in value.items():
            named = schema.get("properties", {}).get(key)
            yield from ((item, option) for option in ([named] if named else others))
    elif isinstance(value, list):
        leading = schema.get("prefixItems", ())
        for index, item in enumerate(value):
            yield item, leading[index] if index < len(leading) else schema.get("items")


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value not in (None, ""):
        yield str(value)


class Masker:
    """Hides by value, since a tool, an error or the model may repeat a secret anywhere."""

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
        patterns = [
            re.escape(each)
            if len(each) > _SHORTEST_HIDDEN_IN_TEXT
            else rf"(?<!\w){re.escape(each)}(?!\w)"
            for each in sorted(spellings, key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def text(self, text: str) -> str:
        if text in self._secrets:
            return MASK
        return self._pattern.sub(MASK, text) if self._pattern else text

    def arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Their names come from the tool, so they stay."""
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
                masked[f"{shown} ({len(masked) + 1})" if shown in masked else shown] = self.value(
                    item
                )
            return masked
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return MASK if value is not None and str(value) in self._secrets else value
