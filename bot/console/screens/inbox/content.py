"""Arranges a call's values for the templates. Nothing on a card's own page is cut."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from signoff.agents.journal.entries import Verdict
from signoff.agents.journal.facts import DiffFact, Fact, TableFact
from signoff.bot.views import text as t
from signoff.bot.views.calls import columns, diffs, hook_calls, values
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.edits import ABSENT, Edit
from signoff.bot.views.calls.trail import EarlierStep
from signoff.bot.views.calls.values import Data, Passage, Shape, Value
from signoff.bot.views.inbox import WaitingItem

TITLES = {
    "approval": "Approval needed",
    "unknown_outcome": "Unknown outcome",
    "suspension": "Suspended",
    "question": "Question",
}
TONES: dict[Verdict, str] = {
    **dict.fromkeys(("approve", "done", "resume", "answer"), "good"),
    **dict.fromkeys(("reject", "failed"), "bad"),
    **dict.fromkeys(("respond", "retry"), "info"),
    **dict.fromkeys(("expired", "withdrawn"), "plain"),
}
_MOST_PARTS = 4
_EXCERPT_CHARS = 160


class Row(NamedTuple):
    label: str
    shape: Shape
    is_folded: bool = False  # A diff on the same page stands for it.

    @property
    def kind(self) -> str:
        if isinstance(shape := self.shape, Passage):
            return "block" if shape.notes or values.is_long(shape.text) else "inline"
        return "diff" if isinstance(shape, DiffFact) else "table"

    @property
    def stretches(self) -> Iterator[diffs.Stretch]:
        return diffs.stretches(self.shape) if isinstance(self.shape, DiffFact) else iter(())

    @property
    def notes(self) -> list[str]:
        shape = self.shape
        if isinstance(shape, DiffFact):
            return [*shape.notes, *diffs.about_changed_text(shape)]
        is_empty = isinstance(shape, TableFact) and not shape.rows
        return [*shape.notes, *(["No rows."] if is_empty else [])]


def rows(named: Mapping[str, Value]) -> list[Row]:
    return [Row(*each) for each in values.shapes(values.labelled(named, whole=True))]


def data_rows(data: Mapping[str, Any], decimals: Collection[str] = ()) -> list[Row]:
    return rows({name: Data(value, name in decimals) for name, value in data.items()})


def argument_rows(card: CardView, but: Collection[str] = ()) -> list[Row]:
    facts: dict[str, Fact] = {**({} if card.is_edited else card.caller_facts), **(card.facts or {})}
    in_diffs = values.diffs_in_place_of(card.arguments, facts.items())
    command, others = hook_calls.shell_command(card), hook_calls.other_arguments(card)
    are_whole = not any(isinstance(it, DiffFact) and it.left_out for it in facts.values())
    found = []
    wanted = without(card.arguments, but)
    for label, (name, value) in zip(
        values.labelled(dict.fromkeys(wanted, ""), whole=True), wanted.items(), strict=True
    ):
        if command and name == "command":  # As code, and never quoted.
            found.append(Row(label, Passage(*t.show_lines(command), t.first_line_shown(command))))
            continue
        is_folded = (name not in others and are_whole) or values.as_document(value) in in_diffs
        shapes = values.shapes({label: Data(value, name in card.decimals)})
        found += [Row(*each, is_folded) for each in shapes]
    return found


def edit_rows(card: CardView) -> Iterator[Row]:
    """What an edit changed."""

    def shown(edit: Edit, value: Any) -> str:
        is_decimal = len(edit.path) == 1 and edit.path[0] in card.decimals
        return "(not sent)" if value is ABSENT else t.show_inline(value, 200, is_decimal=is_decimal)

    for edit in card.edits:
        change = f"{shown(edit, edit.before)} → {shown(edit, edit.after)}"
        notes = ["A secret was changed."] if edit.is_hidden else []
        label = values.label_of(str(edit.path[0]), *edit.path[1:])
        yield Row(label, edit.diff or Passage(change, notes))


def step_rows(step: EarlierStep) -> tuple[list[Row], list[Row]]:
    """An earlier call's arguments, and its result."""
    given = step.arguments if isinstance(step.arguments, dict) else {"As written": step.arguments}
    if step.result is None:
        return data_rows(given), []
    label = {None: "Result", "ok": "Result", "error": "Error"}.get(step.outcome, "It didn't run")
    result = step.result if isinstance(step.result, str) else Data(step.result)
    return data_rows(given), rows({label: result})


class BatchTable(NamedTuple):
    shared: CardView
    columns: columns.Columns
    is_partial: bool  # Some of what differs doesn't fit in a cell.


def batch_table(calls: list[CardView]) -> BatchTable:
    differing, has_more = columns.differing_columns(calls)
    is_cut = any(t.CUT in (cell or "") for cells in differing.values() for cell in cells)
    return BatchTable(columns.shared_by(calls), differing, has_more or is_cut)


def standings(calls: list[CardView]) -> list[tuple[str, CardView]]:
    """One call for each group that stands alike, with the group's numbers."""
    groups: dict[str, list[CardView]] = {}
    for call in calls:
        end = call.decision and (call.decision.verb, call.decision.votes, call.decision.failure)
        votes = call.votes, call.earlier_votes, call.grants, call.edits
        key = repr((end, votes, call.gate, call.quorum, call.wait.deciders, call.is_unmeetable))
        groups.setdefault(key, []).append(call)
    return [
        (columns.ranges([call.wait.number for call in group]), group[0])
        for group in groups.values()
    ]


def excerpt(item: WaitingItem) -> str:
    """Enough to tell an item of the list from its neighbours."""
    card, *more = item.calls
    if card.wait.kind in ("question", "suspension"):
        return t.one_line(card.why, _EXCERPT_CHARS)
    if more:
        parts = columns.call_lines(item.calls)
    else:
        parts = hook_calls.diffed_files(card) or [
            f"{values.label_of(name)}={_briefly(card, name)}"
            for name in list(card.arguments)[: _MOST_PARTS + 1]
        ]
    shown = ", ".join(parts[:_MOST_PARTS]) + (", …" if parts[_MOST_PARTS:] else "")
    return t.one_line(shown, _EXCERPT_CHARS)


def _briefly(card: CardView, name: str) -> str:
    if t.has_lines(value := card.arguments[name]):
        return f"({len(value.splitlines()):,} lines)"
    return t.show_inline(value, 60, is_decimal=name in card.decimals)


def without(named: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in named.items() if name not in names}
