"""Picks calls by the values of their arguments, alike in Python and through an index."""

import json
from collections.abc import Mapping
from typing import Any

from signoff.agents.schemas.masking import MASK

# Format 1 masked more than secrets, so a value with a mask in it may turn out to be any.
ANY_VALUE = "*"


def comparable(value: Any) -> str:
    """JSON data as text that is the same for equal values, such as 17 and 17.0."""
    return json.dumps(_plain(value), sort_keys=True, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_indexed(value: Any) -> str:
    return ANY_VALUE if MASK in (text := comparable(value)) else text


class ArgumentFilter:
    """The values that a call's arguments must have. With none, every call matches."""

    def __init__(self, wanted: Mapping[str, Any]) -> None:
        self.wanted = {name: comparable(value) for name, value in wanted.items()}

    def may_match(self, recorded: Mapping[str, Any]) -> bool:
        """Whether it matches, or might once the masks that hide no secret are lifted."""
        return all(
            name in recorded and as_indexed(recorded[name]) in (value, ANY_VALUE)
            for name, value in self.wanted.items()
        )
