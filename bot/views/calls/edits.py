"""What an edit changed in a call's arguments, down to the values that differ."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.diffs import differences
from signoff.agents.journal.facts import DiffFact, masked_diff
from signoff.agents.schemas.masking import Masker

ABSENT: Any = object()  # In place of a value that isn't sent.
_SHORT = 60  # Values of this many characters are compared at a glance.

Path = tuple[str | int, ...]


class Edit(NamedTuple):
    path: Path  # The argument's name, and then keys and indexes.
    before: Any
    after: Any
    diff: DiffFact | None  # Unless both are short.

    @property
    def is_hidden(self) -> bool:
        """Whether all that changed is behind a mask."""
        return _json(self.before) == _json(self.after)


def edits_between(
    before: JsonObject, after: JsonObject, names: list[str], secrets: Sequence[str]
) -> list[Edit]:
    masker = Masker(secrets if names else ())

    def within(path: Path, old: Any, new: Any) -> Iterator[Edit]:
        if _json(old) == _json(new):
            return
        shown = masker.value(old), masker.value(new)
        if max(len(_json(each)) for each in shown) <= _SHORT:
            yield Edit(path, *shown, None)
        elif isinstance(old, dict) and isinstance(new, dict):
            for key in {**old, **new}:
                values = old.get(key, ABSENT), new.get(key, ABSENT)
                yield from within((*path, masker.text(key)), *values)
        elif isinstance(old, list) and isinstance(new, list) and _are_in_place(old, new):
            for index, values in enumerate(zip(old, new, strict=True)):
                yield from within((*path, index), *values)
        elif all(isinstance(each, str) or each is ABSENT for each in (old, new)):
            old, new = ("" if each is ABSENT else each for each in (old, new))
            yield Edit(path, *shown, masked_diff(DiffFact(before=old, after=new), secrets))
        else:
            plain = DiffFact(before=_indented(old), after=_indented(new))
            hides_change = masked_diff(plain, secrets).hides_change
            old, new = map(_indented, shown)  # Masked as data, which hides short secrets too.
            yield Edit(path, *shown, DiffFact(before=old, after=new, hides_change=hides_change))

    pairs = ((name, before.get(name, ABSENT), after.get(name, ABSENT)) for name in names)
    return [edit for name, old, new in pairs for edit in within((name,), old, new)]


def _are_in_place(old: list[Any], new: list[Any]) -> bool:
    """Whether no item has shifted, so that each can be compared with the one at its index."""
    changes, _ = differences(list(map(_json, old)), list(map(_json, new)))
    return len(old) == len(new) and all(each.old == each.new for each in changes)


def _json(value: Any) -> str:
    return "" if value is ABSENT else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _indented(value: Any) -> str:
    return "" if value is ABSENT else json.dumps(value, ensure_ascii=False, indent=2) + "\n"
