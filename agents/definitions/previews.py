"""What a policy's `preview` may return besides text, and the facts that it is stored as."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from signoff.agents.definitions.context import as_text
from signoff.agents.journal.diffs import common_ends
from signoff.agents.journal.facts import DiffFact, Fact, Facts, TableFact, masked_diff
from signoff.agents.limits import MAX_RESULT_CHARS, fit_result, storable
from signoff.agents.numbers import written_out
from signoff.agents.schemas.masking import Masker

MAX_ROWS = 1000
MAX_COLUMNS = 50
_LINES_AROUND = 3


class Diff:
    """A change, which a card shows as its changed lines, with their numbers and some context.

    Args:
        before: Text, or None where there is nothing yet. Other data is compared as indented JSON.
        after: The same. An argument that equals it is shown only as this diff, unless `before` is
            another argument.
    """

    def __init__(self, before: Any, after: Any) -> None:
        self.before = _as_document(before)
        self.after = _as_document(after)


class Table:
    """Rows, which a card shows as a table.

    Args:
        rows: Dicts, dataclasses, pydantic models or named tuples, whose keys head the columns.
            Or lists, which have no header unless `columns` gives one.
        columns: The names of the first columns.
    """

    def __init__(self, rows: Iterable[Any], columns: Sequence[str] = ()) -> None:
        if isinstance(rows, str | bytes | Mapping):
            raise TypeError(f"Table takes a list of rows, not a {type(rows).__name__}.")
        self.rows = list(rows)  # A cursor is read here, within the preview's deadline.
        self.columns = list(columns)


def as_facts(preview: Any, secrets: Collection[str] = ()) -> Facts:
    """What a preview returned, ready to store. No cut leaves a part of one of `secrets`."""
    if not isinstance(preview, Mapping):
        label = {Diff: "Change", Table: "Rows"}.get(type(preview), "Facts")
        preview = {label: preview} if preview else {}
    return {fit_result(str(label)): _as_fact(value, secrets) for label, value in preview.items()}


def _as_fact(value: Any, secrets: Collection[str]) -> Fact:
    if isinstance(value, Diff):
        return _diff_fact(value.before, value.after, secrets)
    if isinstance(value, Table):
        return _table_fact(value)
    text = _as_text(value)
    return fit_result(Masker(secrets).text(text) if len(text) > MAX_RESULT_CHARS else text)


def _as_text(value: Any) -> str:
    return written_out(str(value)) if isinstance(value, Decimal | float) else as_text(value)


def _as_document(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif value is not None and not isinstance(value, str):
        data = to_jsonable_python(value, fallback=str)
        value = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, indent=2)
    return str(storable(value or ""))


def _diff_fact(before: str, after: str, secrets: Collection[str]) -> DiffFact:
    diff = DiffFact(before=before, after=after)
    if max(len(before), len(after)) <= MAX_RESULT_CHARS:
        return diff
    diff = masked_diff(diff, secrets)
    old, new = diff.before.split("\n"), diff.after.split("\n")
    start, end = (max(shared - _LINES_AROUND, 0) for shared in common_ends(old, new))
    before, after = ("\n".join(lines[start : len(lines) - end]) for lines in (old, new))
    return DiffFact(
        before=before[:MAX_RESULT_CHARS],
        after=after[:MAX_RESULT_CHARS],
        first_line=start + 1,
        left_out=len(before[MAX_RESULT_CHARS:]) + len(after[MAX_RESULT_CHARS:]),
        hides_change=diff.hides_change,
    )


def _table_fact(table: Table) -> TableFact:
    records = [_cells(row, table.columns) for row in table.rows[:MAX_ROWS]]
    keys = list(dict.fromkeys([*table.columns, *(key for each in records for key in each)]))
    kept, room = keys[:MAX_COLUMNS], MAX_RESULT_CHARS
    rows: list[list[str | None]] = []
    for record in records:
        row = [_as_cell(record[key]) if key in record else None for key in kept]
        if (room := room - sum(len(cell or "") for cell in row)) < 0:
            break
        rows.append(row)
    has_header = any(isinstance(key, str) for key in kept)
    return TableFact(
        columns=[fit_result(str(key)) for key in kept] if has_header else [],
        rows=rows,
        more_rows=len(table.rows) - len(rows),
        more_columns=len(keys) - len(kept),
    )


def _cells(row: Any, columns: Sequence[str]) -> dict[str | int, Any]:
    """A row's values by their column's name, or else by its number."""
    if isinstance(row, BaseModel):
        return dict(row.model_dump().items())
    if is_dataclass(row):
        return {each.name: getattr(row, each.name) for each in fields(row)}
    if hasattr(row, "_asdict"):
        row = row._asdict()
    if hasattr(row, "keys"):  # A database's row may have keys, and be no Mapping.
        return {str(key): value for key, value in dict(row).items()}
    values = row if isinstance(row, Iterable) and not isinstance(row, str | bytes) else [row]
    return {
        columns[index] if index < len(columns) else index + 1: value
        for index, value in enumerate(values)
    }


def _as_cell(value: Any) -> str:
    text = _as_text(value)
    if not isinstance(value, str) and text.startswith('"'):  # Such as a date.
        text = json.loads(text)
    return str(storable(text))
