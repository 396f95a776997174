"""Changing one value in a JSON file's text, and leaving its layout and comments as they are."""

import json
import re
from typing import Any

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def without_comments(text: str) -> str:
    """With spaces in their place, so that everything else keeps its position."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0]), text
    )


def with_value(text: str, place: Place, value: Any) -> str:
    """Replaces the value there, or adds it if only the last key or index is missing."""
    plain = without_comments(text)
    start, end = len(plain) - len(plain.lstrip()), len(plain.rstrip())
    for step in place:
        members = _members(plain, start)
        if step not in members:
            return _with_member(text, plain, (start, end), step, value)
        start, end = members[step]
    return text[:start] + _dumped(text, value, _indentation(plain, start)) + text[end:]


def _members(plain: str, start: int) -> dict[str | int, tuple[int, int]]:
    """Where each value of the object or array at `start` starts and ends."""
    members: dict[str | int, tuple[int, int]] = {}
    end = start + 1
    while plain[position := _next(plain, end)] not in "]}":
        key: str | int = len(members)
        if plain[start] == "{":
            key, end = _DECODER.raw_decode(plain, position)
            position = _next(plain, end)
        end = _DECODER.raw_decode(plain, position)[1]
        members[key] = position, end
    return members


def _next(plain: str, position: int) -> int:
    return found.end() if (found := _BETWEEN.match(plain, position)) else position


def _with_member(text: str, plain: str, span: tuple[int, int], key: str | int, value: Any) -> str:
    start, close = span[0], span[1] - 1
    outer, newline = _indentation(plain, start), _newline(text)
    inner = outer + _indent_unit(plain)
    last = len(plain[:close].rstrip())
    comments = text[last:close].rstrip()  # The comma goes before them, and the member after.
    comma = "," if last > start + 1 else ""
    name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    member = f"{newline}{inner}{name}{_dumped(text, value, inner)}{newline}{outer}"
    return f"{text[:last]}{comma}{comments}{member}{text[close:]}"


def _dumped(text: str, value: Any, indentation: str) -> str:
    dumped = json.dumps(value, indent=_indent_unit(without_comments(text)), ensure_ascii=False)
    return dumped.replace("\n", _newline(text) + indentation)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_unit(plain: str) -> str:
    return found[1] if (found := re.search(r'\n([ \t]+)"', plain)) else "  "


def _indentation(plain: str, position: int) -> str:
    line = plain[plain.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
