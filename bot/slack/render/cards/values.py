"""Arguments and facts under their labels, each in the shape that reads best."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from signoff.agents.journal.facts import DiffFact, TableFact
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Excerpt
from signoff.bot.slack.render.cards.diffs import diff, diff_as_text
from signoff.bot.slack.render.cards.rendered import Rendered, fair_share, joined, note, rich
from signoff.bot.slack.render.cards.tables import MOST_ROWS, table, table_as_text
from signoff.bot.views import text as t
from signoff.bot.views.calls.values import (
    Data,
    Value,
    as_document,
    as_lines,
    holds_lines,
    is_long,
    parts_with_lines,
    shapes,
    table_cells,
    table_keys,
)

CHARS_PER_ROW = 130  # The least room that is worth giving to a name and its value.
_LONGEST_VALUE = 2500
_MOST_LINES = 40


class Part(NamedTuple):
    """A whole value, for a modal."""

    label: str
    text: str
    notes: Sequence[str] = ()
    by: str | None = None  # Whose words they are.
    first_line: int | None = None  # Set if the lines of `text` are the value's own.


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
        if diffs and (text := as_document(data)) in diffs and is_long(text):
            what = "text" if isinstance(data, str) else "value"
            where = b.span(f"  The new {what}, shown as the diff “{diffs[text]}” below.", "italic")
            return rich(b.line(b.span(label, "bold"), where), has_more=True)
        if parts := parts_with_lines(label, data):
            return value_rows(parts, room, f"parts of {label}", diffs=diffs)
        if keys := table_keys(data):
            header, cells = table_cells(keys, data[:MOST_ROWS])
            more = len(data) - len(cells)
            rows = table(header, cells, room, as_text=not as_block, more_rows=more)
            return joined([heading, rows])
    text, notes = as_lines(value, whole=False)
    excerpt = Excerpt.of(text, min(room, _LONGEST_VALUE), _MOST_LINES)
    return text_row(label, excerpt, notes)


def text_row(label: str, value: Excerpt, notes: Sequence[str] = ()) -> Rendered:
    name = b.span(label, "bold")
    if notes or is_long(value.text):
        elements = [b.line(name), b.boxed(value.text)]
    else:
        elements = [b.line(name, b.span("  "), b.span(value.text, "code"))]
    return rich(*elements, *value.cut_note(), *note(notes), is_cut=bool(value.left_out))


def whole_parts(values: Mapping[str, Value], prefix: str = "") -> Iterator[Part]:
    """Each value whole, as text."""
    for label, value in shapes(values):
        if isinstance(value, DiffFact):
            yield Part(f"{prefix}{label}  {value.comparison.counts}", *diff_as_text(value))
        elif isinstance(value, TableFact):
            text = table_as_text(value.columns, value.rows)
            yield Part(prefix + label, text, value.notes or ([] if value.rows else ["No rows."]))
        else:
            yield Part(prefix + label, value.text, value.notes, first_line=value.first_line)


def _is_table(value: Value) -> bool:
    if isinstance(value, Data):
        return bool(table_keys(value.value)) and not holds_lines(value.value)
    return isinstance(value, TableFact)
