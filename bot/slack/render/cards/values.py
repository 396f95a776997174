"""Arguments and facts under their labels, each in the shape that reads best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from signoff.agents.journal.facts import NO_CELL, DiffFact, Fact, TableFact
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Excerpt
from signoff.bot.slack.render.cards.diffs import diff, diff_as_text
from signoff.bot.slack.render.cards.rendered import Rendered, fair_share, joined, note, rich
from signoff.bot.slack.render.cards.tables import MOST_ROWS, table, table_as_text
from signoff.bot.views import text as t

CHARS_PER_ROW = 130  # The least room that is worth giving to a name and its value.
_LONGEST_VALUE = 2500
_MOST_LINES = 40
_LONGEST_INLINE = 80
_LONGEST_NAME = 80
_LONGEST_PATH = 250
_MOST_KEYS = 50  # Objects with more between them are no table.


class Part(NamedTuple):
    """A whole value, for a modal."""

    label: str
    text: str
    notes: Sequence[str] = ()
    by: str | None = None  # Whose words they are.
    first_line: int | None = None  # Set if the lines of `text` are the value's own.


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


def labelled(values: Mapping[str, Value]) -> dict[str, Value]:
    """The values by label. Names that look alike get a row each, so neither hides the other."""
    return _distinct([(label_of(name), value) for name, value in values.items()])


def _distinct(values: Sequence[tuple[str, Value]]) -> dict[str, Value]:
    rows: dict[str, Value] = {}
    for number, (label, value) in enumerate(values, start=1):
        while label in rows:
            label += f" ({number})"
        rows[label] = value
    return rows


def that_fit(values: Mapping[str, Value], budget: int) -> dict[str, Value]:
    return dict(list(values.items())[: max(budget // CHARS_PER_ROW, 1)])


def value_rows(
    values: Mapping[str, Value],
    budget: int,
    what: str,
    *,
    allow_table: bool = False,
    diffs: Mapping[str, str] = {},
) -> Rendered:
    """A row for each value. They share the room, so a long one can't push another off the card.

    Args:
        values: By label.
        allow_table: Whether one of them may be a table block.
        diffs: The labels of the diffs on the card, by the text that each one leads to.
    """
    shown = that_fit(values, budget)
    tables = (label for label, value in shown.items() if _is_table(value))
    as_block = next(tables, None) if allow_table else None

    def draw(label: str, room: int) -> Rendered:
        return value_row(label, shown[label], room, as_block=label == as_block, diffs=diffs)

    rows = {label: draw(label, budget) for label in shown}
    if share := fair_share((row.size for row in rows.values()), budget):
        rows |= {it: draw(it, max(share - t.units(it), 40)) for it in rows if rows[it].size > share}
    hidden = len(values) - len(shown)
    return joined([*rows.values(), rich(*b.cut_note(hidden, what), is_cut=bool(hidden))])


def value_row(
    label: str, value: Value, room: int, *, as_block: bool = False, diffs: Mapping[str, str] = {}
) -> Rendered:
    heading = rich(b.line(b.span(label, "bold")))
    if isinstance(value, DiffFact):
        return diff(label, value, room)
    if isinstance(value, TableFact):
        rows = table(value.columns, value.rows, room, as_text=not as_block)
        return joined([heading, rows, rich(*note(value.notes), is_cut=bool(value.notes))])
    if isinstance(value, Data):
        data = value.value
        if diffs and (text := _as_document(data)) in diffs and _is_long(text):
            what = "text" if isinstance(data, str) else "value"
            where = b.span(f"  The new {what}, shown as the diff “{diffs[text]}” below.", "italic")
            return rich(b.line(b.span(label, "bold"), where), has_more=True)
        if parts := _parts_with_lines(label, data):
            return value_rows(parts, room, f"parts of {label}", diffs=diffs)
        if keys := _keys(data):
            header, cells = _cells(keys, data[:MOST_ROWS])
            more = len(data) - len(cells)
            rows = table(header, cells, room, as_text=not as_block, more_rows=more)
            return joined([heading, rows])
    text, notes = _as_lines(value, whole=False)
    excerpt = Excerpt.of(text, min(room, _LONGEST_VALUE), _MOST_LINES)
    return text_row(label, excerpt, notes)


def text_row(label: str, value: Excerpt, notes: Sequence[str] = ()) -> Rendered:
    name = b.span(label, "bold")
    if notes or _is_long(value.text):
        elements = [b.line(name), b.boxed(value.text)]
    else:
        elements = [b.line(name, b.span("  "), b.span(value.text, "code"))]
    return rich(*elements, *value.cut_note(), *note(notes), is_cut=bool(value.left_out))


def whole_parts(values: Mapping[str, Value], prefix: str = "") -> Iterator[Part]:
    """Each value whole, as text."""
    for label, value in values.items():
        if isinstance(value, DiffFact):
            yield Part(f"{prefix}{label}  {value.comparison.counts}", *diff_as_text(value))
        elif isinstance(value, TableFact):
            text = table_as_text(value.columns, value.rows)
            yield Part(prefix + label, text, value.notes or ([] if value.rows else ["No rows."]))
        elif isinstance(value, Data) and (parts := _parts_with_lines(label, value.value)):
            yield from whole_parts(parts, prefix)
        elif isinstance(value, Data) and (keys := _keys(value.value)):
            yield Part(prefix + label, table_as_text(*_cells(keys, value.value)))
        else:
            held = value.value if isinstance(value, Data) else value
            first = t.first_line_shown(held) if t.has_lines(held) else None
            yield Part(prefix + label, *_as_lines(value, whole=True), first_line=first)


def documents_in(arguments: Mapping[str, Any]) -> Iterator[str]:
    """Each argument, and each text inside one, as a diff would hold it."""
    for value in arguments.values():
        yield _as_document(value)
        pending = [value]
        while pending:
            if isinstance(each := pending.pop(), dict | list):
                pending += each.values() if isinstance(each, dict) else each
            elif isinstance(each, str) and each is not value:
                yield each


def _as_document(data: Any) -> str:
    return data if isinstance(data, str) else t.show_value(data, whole=False)


def _is_long(text: str) -> bool:
    return "\n" in text or len(text) > _LONGEST_INLINE


def _as_lines(value: Data | str, whole: bool) -> t.Lines:
    if isinstance(value, str):
        text, notes = t.without_outer_breaks(value) if t.has_lines(value) else (value, [])
        return t.Lines(t.show_fact(text, whole=whole), notes)
    if t.has_lines(value.value):
        return t.show_lines(value.value, whole=whole)
    return t.Lines(t.show_value(value.value, is_decimal=value.is_decimal, whole=whole), [])


def _holds_lines(data: Any) -> bool:
    if isinstance(data, dict | list):
        return any(map(_holds_lines, data.values() if isinstance(data, dict) else data))
    return t.has_lines(data)


def _parts_with_lines(label: str, data: Any) -> dict[str, Value]:
    """The parts of a list or an object with text of several lines, which JSON would escape.

    There are none if a path is too long for a label, since its keys must be seen whole.
    """

    def parts(path: tuple[str | int, ...], value: Any) -> Iterator[tuple[str, Value]]:
        if isinstance(value, dict | list) and _holds_lines(value):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from parts((*path, key), each)
        elif path:
            yield _inside(label, path), Data(value)

    found = list(parts((), data))
    return {} if any(t.units(path) > _LONGEST_PATH for path, _ in found) else _distinct(found)


def _is_table(value: Value) -> bool:
    if isinstance(value, Data):
        return bool(_keys(value.value)) and not _holds_lines(value.value)
    return isinstance(value, TableFact)


def _keys(data: Any) -> list[str]:
    """The columns of a list of objects, unless they have too little in common for a table."""
    if not (isinstance(data, list) and all(isinstance(each, dict) for each in data)):
        return []
    keys = list(dict.fromkeys(key for each in data for key in each))
    is_sparse = len(keys) * len(data) > 4 * sum(map(len, data))
    return [] if is_sparse or len(keys) > _MOST_KEYS else keys


def _cells(keys: list[str], rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str | None]]]:
    def cell(value: Any) -> str:
        is_text = isinstance(value, str) and value != NO_CELL
        return t.show_value(value) if is_text else t.show_data(value)

    cells = [[cell(row[key]) if key in row else None for key in keys] for row in rows]
    return list(map(cell, keys)), cells
