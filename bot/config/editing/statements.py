"""Cuts valid TOML into statements, each with its exact text and its whole key.

tomlkit edits the values. It is not given the whole file, since it gathers scattered [[tables]] in
one place, and takes the comment above a heading as part of the table before.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

from signoff.bot.config.agents_file.mistakes import Key, format_key

_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_LONG = r'''"""(?:\\.|[^\\])*?"{3,5}|\'{3}.*?\'{3,5}'''
_TOKEN = re.compile(rf"{_LONG}|{_QUOTED}|#[^\r\n]*|[][{{}}=\n]|\Z", re.DOTALL)
_NAME = re.compile(rf"{_QUOTED}|[\w-]+")


@dataclass(frozen=True)
class Statement:
    kind: Literal["heading", "pair", "comment", "blank"]
    start: str  # A heading, or all that comes before a pair's value.
    value: str
    end: str  # Any comment, and the line's ending.
    table: Key = ()  # That of the heading above it, or for a heading its own.
    key: Key = ()

    def __str__(self) -> str:
        return self.start + self.value + self.end

    def is_under(self, key: Key) -> bool:
        return self.key[: len(key)] == key

    def renamed(self, depth: int, name: str) -> Self:
        """With another name at one depth of its key, if its own text has that part."""
        place = depth if self.kind == "heading" else depth - len(self.table)
        if place < 0:
            return self
        left, right = list(_NAME.finditer(self.start))[place].span()
        return replace(self, start=self.start[:left] + format_key((name,)) + self.start[right:])


def statements(text: str) -> list[Statement]:
    found: list[Statement] = []
    table: Key = ()
    latest: dict[Key, int] = {}  # The last position in each [[array]] of tables.
    for start, value, end in _lines(text):
        if value:
            found.append(Statement("pair", start, value, end, table, (*table, *_names(start))))
        elif start:
            table, names = (), _names(start)
            for depth, name in enumerate(names, 1):
                table += (name,)
                if depth == len(names) and start.lstrip().startswith("[["):
                    latest[table] = latest.get(table, -1) + 1
                if table in latest:
                    table += (latest[table],)
            found.append(Statement("heading", start, "", end, table, table))
        elif end:
            found.append(Statement("comment" if end.strip() else "blank", "", "", end, table))
    return found


def _lines(text: str) -> Iterator[tuple[str, str, str]]:
    """A value that spans several lines counts as one."""
    begun = depth = 0
    equals = comment = None
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth:
            continue
        if token[0] == "=":
            equals = token.end()
        elif token[0].startswith("#"):
            comment = token.start()
        elif token[0] in ("\n", ""):
            code = text[begun : token.start() if comment is None else comment].rstrip()
            value = code[equals - begun :].lstrip() if equals else ""
            yield code.removesuffix(value), value, text[begun + len(code) : token.end()]
            begun, equals, comment = token.end(), None, None


@lru_cache(maxsize=4096)  # A save of many changes cuts the text anew after each.
def _names(start: str) -> tuple[str, ...]:
    return tuple(next(iter(tomllib.loads(f"{name} = 0"))) for name in _NAME.findall(start))
