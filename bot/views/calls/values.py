"""Arguments and facts under their labels, and the shape in which each reads best."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.facts import NO_CELL, DiffFact, Fact, TableFact
from signoff.bot.views import text as t

_LONGEST_INLINE = 80
_LONGEST_NAME = 80
_LONGEST_PATH = 250
_MOST_KEYS = 50  # Objects with more between them are no table.


@dataclass(frozen=True)
class Data:
    """An argument's value, or a part of one."""

    value: Any
    is_decimal: bool = False


Value = Data | Fact


def label_of(name: str, *within: str | int) -> str:
    """A name on one line, with the keys and indexes of a part of its value."""
    return t.cut(_inside(t.one_line(_name(name), _LONGEST_NAME), within), _LONGEST_PATH)


def is_too_long_a_name(name: str) -> bool:
    return t.units(_name(name)) > _LONGEST_NAME


def _name(name: str) -> str:
    return name if name.isalnum() and name.isascii() else t.show_value(name)


def _inside(label: str, path: Sequence[str | int]) -> str:
    for key in path:
        is_plain = isinstance(key, str) and key.isidentifier() and key.isascii()
        label += f".{key}" if is_plain else f"[{t.show_data(key)}]"
    return label


def labelled(values: Mapping[str, Value], *, whole: bool = False) -> dict[str, Value]:
    """The values by label. Names that look alike get a row each, so neither hides the other."""
    label = (lambda name: t.one_line(_name(name))) if whole else label_of
    return _distinct([(label(name), value) for name, value in values.items()])


def _distinct(values: Sequence[tuple[str, Value]]) -> dict[str, Value]:
    rows: dict[str, Value] = {}
    for number, (label, value) in enumerate(values, start=1):
        while label in rows:
            label += f" ({number})"
        rows[label] = value
    return rows


def documents_in(arguments: Mapping[str, Any]) -> Iterator[str]:
    """Each argument, and each text inside one, as a diff would hold it."""
    for value in arguments.values():
        yield as_document(value)
        pending = [value]
        while pending:
            if isinstance(each := pending.pop(), dict | list):
                pending += each.values() if isinstance(each, dict) else each
            elif isinstance(each, str) and each is not value:
                yield each


def as_document(data: Any) -> str:
    return data if isinstance(data, str) else t.show_value(data, whole=False)


def is_long(text: str) -> bool:
    return "\n" in text or len(text) > _LONGEST_INLINE


def as_lines(value: Data | str, whole: bool) -> t.Lines:
    if isinstance(value, str):
        text, notes = t.without_outer_breaks(value) if t.has_lines(value) else (value, [])
        return t.Lines(t.show_fact(text, whole=whole), notes)
    if t.has_lines(value.value):
        return t.show_lines(value.value, whole=whole)
    return t.Lines(t.show_value(value.value, is_decimal=value.is_decimal, whole=whole), [])


def holds_lines(data: Any) -> bool:
    if isinstance(data, dict | list):
        return any(map(holds_lines, data.values() if isinstance(data, dict) else data))
    return t.has_lines(data)


def parts_with_lines(label: str, data: Any) -> dict[str, Value]:
    """The parts of a list or an object with text of several lines, which JSON would escape.

    There are none if a path is too long for a label, since its keys must be seen whole.
    """

    def parts(path: tuple[str | int, ...], value: Any) -> Iterator[tuple[str, Value]]:
        if isinstance(value, dict | list) and holds_lines(value):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from parts((*path, key), each)
        elif path:
            yield _inside(label, path), Data(value)

    found = list(parts((), data))
    return {} if any(t.units(path) > _LONGEST_PATH for path, _ in found) else _distinct(found)


def table_keys(data: Any) -> list[str]:
    """The columns of a list of objects, unless they have too little in common for a table."""
    if not (isinstance(data, list) and all(isinstance(each, dict) for each in data)):
        return []
    keys = list(dict.fromkeys(key for each in data for key in each))
    is_sparse = len(keys) * len(data) > 4 * sum(map(len, data))
    return [] if is_sparse or len(keys) > _MOST_KEYS else keys


def table_cells(
    keys: list[str], rows: list[dict[str, Any]]
) -> tuple[list[str], list[list[str | None]]]:
    def cell(value: Any) -> str:
        is_text = isinstance(value, str) and value != NO_CELL
        return t.show_value(value) if is_text else t.show_data(value)

    cells = [[cell(row[key]) if key in row else None for key in keys] for row in rows]
    return list(map(cell, keys)), cells


def diffs_in_place_of(arguments: JsonObject, facts: Iterable[tuple[str, Value]]) -> dict[str, str]:
    """The labels of the diffs that can stand in for an argument, by the text that each leads to.

    A diff skips what its two texts share, so it can't if the model wrote the first text too.
    """
    diffs, written = {}, None
    for label, fact in facts:
        if isinstance(fact, DiffFact) and fact.first_line == 1 and not fact.left_out:
            before, after = fact.as_arguments
            written = written or Counter(documents_in(arguments))
            if written[before] <= (1 if before == after else 0):
                diffs[after] = label
    return diffs


class Passage(NamedTuple):
    """A whole value as text, with notes on what the text can't show."""

    text: str
    notes: list[str]
    first_line: int | None = None  # Set if the lines of `text` are the value's own.


Shape = Passage | DiffFact | TableFact


def shapes(values: Mapping[str, Value]) -> Iterator[tuple[str, Shape]]:
    """Each value whole, under its label. One that holds texts of several lines is taken apart."""
    for label, value in values.items():
        if isinstance(value, DiffFact | TableFact):
            yield label, value
        elif isinstance(value, Data) and (parts := parts_with_lines(label, value.value)):
            yield from shapes(parts)
        elif isinstance(value, Data) and (keys := table_keys(value.value)):
            columns, rows = table_cells(keys, value.value)
            yield label, TableFact(columns=columns, rows=rows)
        else:
            held = value.value if isinstance(value, Data) else value
            first = t.first_line_shown(held) if t.has_lines(held) else None
            yield label, Passage(*as_lines(value, whole=True), first)
