"""Applies an approver's edit to a call's stored arguments."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from enum import Enum
from itertools import islice
from typing import Any

from signoff.agents.arguments.input_form import readable_json
from signoff.agents.arguments.parameters import Arguments, JsonObject, Parameters
from signoff.agents.errors import InvalidArguments

Path = tuple[Any, ...]
_MAX_PROBES = 20


class _LeftOut(Enum):
    LEFT_OUT = "left out"


LEFT_OUT = _LeftOut.LEFT_OUT  # In an edit, it takes the argument out of the call.


def apply_edit(parameters: Parameters, before: JsonObject, edit: Mapping[str, Any]) -> Arguments:
    """The edited arguments, validated. None takes out an optional argument that can't be null."""
    merged = dict(before)
    for name, new in edit.items():
        is_emptied = new is None and (name, None) not in before.items()
        if new is LEFT_OUT or (is_emptied and parameters.is_optional(name)):
            merged.pop(name, None)
        else:
            merged[name] = readable_json(name, new)
    edited = parameters.for_review(parameters.parse(_written(merged)))
    # Models ignore unknown keys, so a misspelt one would quietly leave its default.
    given = {name: merged[name] for name in edit if name in merged}
    for path in islice(_lost_changes(given, before, edited.stored), _MAX_PROBES):
        if _is_ignored(parameters, merged, path):
            problem = (
                f"{'.'.join(map(str, path[1:]))}: Unknown key" if path[1:] else "Unknown argument"
            )
            raise InvalidArguments({path[0]: problem})
    return edited


def _written(arguments: JsonObject) -> str:
    """With no needless character, since arguments may be near the limit of their length."""
    return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))


def _lost_changes(given: Any, before: Any, kept: Any, path: Path = ()) -> Iterator[Path]:
    """The keys that the editor changed, and that validation did not keep as they were given."""
    if given in (before, kept):
        return
    if isinstance(given, dict | list) and type(given) is type(kept):
        old, new = _by_key(before), _by_key(kept)
        for key, item in _by_key(given).items():
            was, now = old.get(key, LEFT_OUT), new.get(key, LEFT_OUT)
            yield from _lost_changes(item, was, now, (*path, key))
    elif isinstance(path[-1], str):
        yield path


def _by_key(value: Any) -> dict[Any, Any]:
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _is_ignored(parameters: Parameters, arguments: JsonObject, path: Path) -> bool:
    """Whether validation ignores a key rather than rewriting it, found by sending nonsense."""
    holder = probe = deepcopy(arguments)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = [{"": [marker := "signoff-probe"]}]
    try:
        return marker not in json.dumps(parameters.parse(_written(probe)).stored)
    except InvalidArguments:
        return False
