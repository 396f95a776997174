"""Rows as a table block, of which a message may have one and a modal none, or as aligned text."""

import unicodedata
from collections.abc import Sequence

from signoff.agents.journal.facts import NO_CELL
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block
from signoff.bot.slack.render.cards.rendered import Rendered, fair_share, joined, note, rich
from signoff.bot.views.text import head, units, visible

MOST_ROWS = 100  # With the header.
MOST_COLUMNS = 20
_MOST_CHARS = 9000
_LEAST_CELL = 24  # Past this, it is better to leave rows out than to shorten cells.
_LONGEST_CELL = 300
_WIDEST_PADDING = 40
_BAR = " │ "
_CUT_CELLS = "Cut: the cells that end in … go on."

Row = Sequence[str | None]


def table(
    header: Row, rows: Sequence[Row], budget: int, *, as_text: bool = False, more_rows: int = 0
) -> Rendered:
    """Masked rows in about `budget` characters, with a note of any row, column or cell cut.

    Args:
        header: It may be empty.
        as_text: Draws aligned text, in place of a table block.
        more_rows: How many the caller has left out already.
    """
    budget = min(budget, _MOST_CHARS)
    every = [header, *rows[: MOST_ROWS - 1]] if header else list(rows[:MOST_ROWS])
    width = max(map(len, every), default=0)
    if not width:
        return rich(*b.cut_note(more_rows, "rows") or note(["No rows."]), is_cut=bool(more_rows))
    columns = min(width, MOST_COLUMNS, max(budget // _LEAST_CELL, 1))
    grid = _grid(every, columns, 2 * _LONGEST_CELL)
    sizes = [units(cell) for row in grid for cell in row]
    share = fair_share(sizes, budget - (len(_BAR) * len(sizes) if as_text else 0))
    limit = _LONGEST_CELL if share is None else min(max(share, _LEAST_CELL), _LONGEST_CELL)
    cells = [[_shortened(cell, limit) for cell in row] for row in grid]
    lines = _aligned(cells) if as_text else ["".join(row) for row in cells]
    kept = 0
    for line in lines:
        if (budget := budget - units(line) - as_text) < 0 and kept:
            break
        kept += 1
    if as_text:
        body = rich(b.boxed(_with_rule(lines[:kept], bool(header))))
    else:
        body = Rendered([_table_block(cells[:kept], bool(header))])
    notes = [
        *b.cut_note(len(rows) + bool(header) - kept + more_rows, "rows"),
        *b.cut_note(width - columns, "columns"),
        *note([_CUT_CELLS] if cells[:kept] != grid[:kept] else []),
    ]
    is_empty = not (rows or more_rows)
    return joined([body, rich(*notes, *note(["No rows."] if is_empty else []), is_cut=bool(notes))])


def table_as_text(header: Row, rows: Sequence[Row]) -> str:
    """Every cell, whole and aligned."""
    every = [header, *rows] if header else list(rows)
    grid = _grid(every, max(map(len, every), default=0), None)
    return _with_rule(_aligned(grid), bool(header)) if grid else ""


def _grid(rows: Sequence[Row], columns: int, limit: int | None) -> list[list[str]]:
    """Rows of one length, whose cells are on one line and can't pose as two."""

    def shown(cell: str | None) -> str:
        if cell is None:
            return NO_CELL
        text = visible(cell[:limit]).replace("\n", "↵").replace("\t", "⇥")
        return text.replace("│", "<U+2502>") if text.strip() else f'"{text}"'

    return [[shown(cell) for cell in [*row, *[None] * columns][:columns]] for row in rows]


def _shortened(cell: str, limit: int) -> str:
    return cell if units(cell) <= limit else head(cell, limit - 1) + "…"


def _aligned(grid: list[list[str]]) -> list[str]:
    widths = [min(max(map(_width, column)), _WIDEST_PADDING) for column in zip(*grid, strict=True)]
    return [
        _BAR.join(it + " " * (n - _width(it)) for it, n in zip(row, widths, strict=True)).rstrip(
            " "
        )
        for row in grid
    ]


def _with_rule(lines: list[str], has_header: bool) -> str:
    rule = ["─" * min(_width(lines[0]), _WIDEST_PADDING)] if has_header else []
    return "\n".join([lines[0], *rule, *lines[1:]]) or " "


def _width(text: str) -> int:
    """How many places it takes in a fixed-width font."""
    if text.isascii():
        return len(text)
    drawn = (each for each in text if unicodedata.category(each) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in drawn)


def _table_block(cells: list[list[str]], has_header: bool) -> Block:
    rows = [[{"type": "raw_text", "text": cell} for cell in row] for row in cells]
    if has_header:
        rows[0] = [b.rich(b.line(b.span(cell, "bold"))) for cell in cells[0]]
    wrapped = [{"is_wrapped": True} for _ in cells[0]]  # Or Slack clips a long cell, unannounced.
    return {"type": "table", "rows": rows, "column_settings": wrapped}
