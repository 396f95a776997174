"""Makes TOML text say something else, and leaves every other statement as it is."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from signoff.bot.config.agents_file.mistakes import Key, Mistake, format_key
from signoff.bot.config.editing.statements import Statement, statements
from signoff.bot.config.editing.values import is_same, rewritten, written

Data = dict[str, Any]


def rewrite(text: str, wanted: Data, renamed: tuple[Key, str] | None = None) -> str:
    """Returns text that parses to `wanted`. `renamed` is a table's key and its new name."""
    newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    lacks_ending = bool(text) and not text.endswith("\n")
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
        draft = _Draft(text + newline if lacks_ending else text, newline)
        if renamed:
            draft.rename(*renamed)
        # Twice, since a table that only dotted keys made goes with the last of them.
        for _ in range(2):
            draft.change((), tomllib.loads(draft.text), wanted)
        if is_same(tomllib.loads(draft.text), wanted):
            return draft.text.removesuffix(newline) if lacks_ending else draft.text
    raise Mistake((), "This can't be written without disturbing the rest. Use a text editor.")


def _has_heading(key: Key) -> bool:
    """Whether a new table gets a [heading]: an agent, a server, a tool, a policy or a gate."""
    return len(key) <= 2 or isinstance(key[-1], int) or (key[2] == "tools" and len(key) <= 4)


class _Draft:
    def __init__(self, text: str, newline: str) -> None:
        self._newline = newline
        self._lines = statements(text)

    @property
    def text(self) -> str:
        return "".join(map(str, self._lines))

    def _splice(self, start: int, stop: int, text: str) -> None:
        before, after = ("".join(map(str, it)) for it in (self._lines[:start], self._lines[stop:]))
        self._lines = statements(before + text.replace("\n", self._newline) + after)

    def rename(self, key: Key, name: str) -> None:
        lines = (it.renamed(len(key) - 1, name) if it.is_under(key) else it for it in self._lines)
        self._lines = statements("".join(map(str, lines)))

    def change(self, key: Key, old: Any, new: Any) -> None:
        if is_same(old, new):
            return
        place = next((n for n, it in enumerate(self._lines) if key and it.key == key), None)
        own = None if place is None else self._lines[place]
        if place is not None and own and own.kind == "pair":
            value = rewritten(own.value.replace("\r\n", "\n"), new).replace("\n", self._newline)
            self._lines[place] = replace(own, value=value)
        elif isinstance(old, dict) and isinstance(new, dict):
            for name, value in new.items():
                if name in old:
                    self.change((*key, name), old[name], value)
                else:
                    self._add((*key, name), value)
            for name in old.keys() - new.keys():
                self._remove((*key, name))
        elif isinstance(old, list) and _are_tables(new):
            self._change_tables(key, old, new)
        elif place is not None and own and _are_tables(new):  # A policy gains a second gate.
            self._lines[place] = replace(own, start=own.start.replace("[", "[[", 1) + "]")
            self._lines = statements(self.text)
            self._change_tables(key, [old], new)
        else:
            self._remove(key)
            self._add(key, new)

    def _change_tables(self, key: Key, old: list[Any], new: list[Any]) -> None:
        old = list(old)
        while len(old) > len(new):
            gone = next((n for n, it in enumerate(new) if not is_same(old[n], it)), len(new))
            self._remove((*key, gone))
            del old[gone]
        for index, table in enumerate(new):
            if index < len(old):
                self.change((*key, index), old[index], table)
            else:
                self._add((*key, index), table)

    def _add(self, key: Key, value: Any) -> None:
        if len(key) == 2 and _are_tables(value):
            return self._change_tables(key, [], value)
        lines, parent = list(enumerate(self._lines)), key[:-1]
        # Its table's heading and pairs, but not those of the tables inside that.
        beside = [(n, it) for n, it in lines if it.is_under(parent) and len(it.table) < len(key)]
        beside = [(n, it) for n, it in beside if it.key]
        is_listed = bool(beside) and beside[-1][1].kind == "pair" and parent[-1:] == ("tools",)
        if isinstance(value, dict) and _has_heading(key) and not is_listed:
            self._add_tables(key, "\n".join(_tables(key, value)))
        elif beside:
            place, last = beside[-1]
            indent = last.start.removesuffix(last.start.lstrip())
            pairs = _pairs(key[len(last.table) :], value)
            self._splice(place + 1, place + 1, "".join(indent + each for each in pairs))
        else:
            self._add_tables(parent, _heading(parent) + "".join(_pairs(key[-1:], value)))
        return None

    def _add_tables(self, key: Key, text: str) -> None:
        """After the tables that are most like it, or else at the end."""
        place = len(self._lines)
        for depth in range(1, len(key) + 1):
            if alike := [n for n, it in enumerate(self._lines) if it.is_under(key[:depth])]:
                rest = takewhile(lambda it: it.kind != "heading", self._lines[alike[-1] + 1 :])
                more = max((n for n, it in enumerate(rest, 1) if it.kind == "pair"), default=0)
                place = alike[-1] + 1 + more
        remarks = list(takewhile(lambda it: it.kind == "comment", self._lines[place:]))
        if not any(it.key for it in self._lines[place + len(remarks) :][:1]):
            place += len(remarks)  # They end the table before, and don't introduce the next.
        above = "\n" if place and self._lines[place - 1].kind != "blank" else ""
        below = "\n" if any(it.kind != "blank" for it in self._lines[place:][:1]) else ""
        self._splice(place, place, above + text + below)

    def _remove(self, key: Key) -> None:
        """A table takes along the comments in it and right above it. A pair's comments stay."""
        kept: list[Statement] = []
        for line in self._lines:
            if not line.is_under(key):
                kept.append(line)
            elif line.table[: len(key)] == key:
                while kept and kept[-1].kind == "comment" and any(it.key for it in kept):
                    kept.pop()
                while kept and kept[-1].kind == "blank":
                    kept.pop()
            elif line.end.strip():
                kept.append(Statement("comment", "", "", line.end.lstrip()))
        while kept and kept[0].kind == "blank" and self._lines[0].kind != "blank":
            del kept[0]
        self._lines = statements("".join(map(str, kept)))


def _are_tables(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(it, dict) for it in value)


def _heading(key: Key) -> str:
    name = format_key(tuple(part for part in key if isinstance(part, str)))
    return f"[[{name}]]\n" if isinstance(key[-1], int) else f"[{name}]\n"


def _tables(key: Key, table: Data) -> Iterator[str]:
    inner = [
        name for name, it in table.items() if isinstance(it, dict) and _has_heading((*key, name))
    ]
    own = [line for name in table if name not in inner for line in _pairs((name,), table[name])]
    if own or not inner:
        yield _heading(key) + "".join(own)
    for name in inner:
        yield from _tables((*key, name), table[name])


def _pairs(key: Key, value: Any) -> Iterator[str]:
    if key[0] == "when" and isinstance(value, dict) and value:  # As the docs write conditions.
        for name, each in value.items():
            yield from _pairs((*key, name), each)
    else:
        yield f"{format_key(key)} = {written(value)}\n"
