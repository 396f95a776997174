"""The field for a list of simple values, which are edited one to a line."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.bot.views.fields.boxes import Box
from signoff.bot.views.fields.fields import Control, Typed, Unreadable, typed_json
from signoff.bot.views.text import show_json, visible

_WORDS = {"number": "a number", "boolean": "true or false", "null": "null"}
SIMPLE_TYPES = frozenset({"string", *_WORDS})
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}


def json_type(value: Any) -> str:
    return _TYPES.get(type(value), "other")


@dataclass
class Lines(Typed):
    """An item is quoted, as in JSON, only if its line would otherwise be read as something else."""

    types: list[frozenset[str]]  # What each item may be. The last is for all further items.

    @cached_property
    def initial(self) -> str:
        if self.value is None:
            return "null"
        if self.value is LEFT_OUT or not self.value:
            return "[]" if self.optional and self.value == [] else ""
        if self.nullable and self.value == [None]:
            return "[null]"
        return "\n".join(self._line(item, index) for index, item in enumerate(self.value))

    def _line(self, item: Any, index: int) -> str:
        if not isinstance(item, str):
            return show_json(item)
        is_plain = item.isprintable() or (visible(item) == item and len(item.splitlines()) == 1)
        if is_plain and item == item.strip() and item not in ("", "null") and item[0] != "[":
            with suppress(Unreadable):
                if self._item(item, index) == item:
                    return item
        return "".join(it if it.isprintable() else json.dumps(it)[1:-1] for it in show_json(item))

    def _item(self, line: str, index: int) -> Any:
        types = self.types[min(index, len(self.types) - 1)]
        if line[0] in '"“':
            with suppress(Unreadable):
                return typed_json(line)
            if line[0] == '"':
                raise Unreadable(
                    'Text that starts with " must be a JSON string, such as "a \\"b\\"".'
                )
        if types != {"string"}:
            with suppress(Unreadable):
                value = typed_json(line if "string" in types else line.lower())
                if json_type(value) in types:
                    return value
        if "string" in types:
            return line
        raise Unreadable(f"Enter {' or '.join(_WORDS[it] for it in _WORDS if it in types)}.")

    @property
    def required(self) -> bool:
        return False

    def _hints(self) -> list[str]:
        hints = ["One to a line."]
        if self.initial.startswith('"') or '\n"' in self.initial:
            hints.append("A line in quotes is a JSON string.")
        if self.nullable and not self.optional:
            hints.append("Type null to send null.")
        return hints + super()._hints() + (["Type [] for an empty list."] if self.optional else [])

    def _control(self, box: Box) -> Control:
        return "lines"

    def _read(self, text: str) -> Any:
        whole = text.strip()
        if self.optional and not whole:
            return LEFT_OUT
        if self.nullable and whole == "null":
            return None
        if whole.startswith("["):
            with suppress(Unreadable):  # People paste JSON too.
                return typed_json(whole)
        return self._parse(text)

    def _parse(self, text: str) -> Any:
        items, offset = list[Any](), 0
        for line in text.split("\n"):
            try:
                if line.strip():
                    items.append(self._item(line.strip(), len(items)))
            except Unreadable as error:
                raise Unreadable(str(error), offset) from None
            offset += len(line) + 1
        return items
