"""What a batch's calls share, and a column for each thing that they don't."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from signoff.agents.journal.facts import NO_CELL, DiffFact, Fact, TableFact
from signoff.agents.schemas.masking import MASK
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.values import is_too_long_a_name, label_of
from signoff.bot.views.text import counted, one_line, show_fact, show_inline, show_json

_CELL_CHARS = 600  # More than a table shows, so it is the table that cuts them and says so.
Columns = dict[str, list[str | None]]


def _shared(values: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    first, *others = values
    # As text, since 1 equals True. A mask may stand for different values.
    same = (
        name for name in first if all(repr(it.get(name, ...)) == repr(first[name]) for it in others)
    )
    return {name: first[name] for name in same if MASK not in repr(first[name])}


def shared_by(calls: list[CardView]) -> CardView:
    """A call that has only what all of these have."""
    return replace(
        calls[0],
        arguments=_shared([call.arguments for call in calls]),
        facts=_shared([call.facts or {} for call in calls]),
        defaults=_shared([call.defaults for call in calls]),
    )


def differing_columns(calls: list[CardView]) -> tuple[Columns, bool]:
    """The arguments and facts that differ, and whether a diff, table or name needs more room."""
    shared = shared_by(calls)
    columns: Columns = {}
    has_more = any(is_too_long_a_name(name) for call in calls for name in call.arguments)
    for name in dict.fromkeys(it for call in calls for it in call.arguments):
        if name not in shared.arguments:
            columns[unique_label(label_of(name), columns)] = [
                _argument(call, name) for call in calls
            ]
    for name in dict.fromkeys(it for call in calls for it in call.facts or ()):
        if name not in (shared.facts or ()):
            facts = [(call.facts or {}).get(name) for call in calls]
            has_more |= any(isinstance(each, DiffFact | TableFact) for each in facts)
            columns[unique_label(f"Fact: {label_of(name)}", columns)] = list(map(_fact, facts))
    return columns, has_more


def unique_label(label: str, columns: Columns) -> str:
    return unique_label(f"{label} ({len(columns)})", columns) if label in columns else label


def _argument(call: CardView, name: str) -> str | None:
    if name not in call.arguments:
        default = show_inline(call.defaults.get(name), _CELL_CHARS)
        return f"(not sent, so {default})" if name in call.defaults else None
    shown = show_inline(call.arguments[name], _CELL_CHARS, is_decimal=name in call.decimals)
    return show_json(shown) if shown == NO_CELL else shown


def _fact(fact: Fact | None) -> str | None:
    if isinstance(fact, DiffFact):
        return f"A diff, {fact.comparison.counts}"
    if isinstance(fact, TableFact):
        return f"A table of {counted(len(fact.rows), 'row')}"
    return fact and show_fact(fact, whole=False)


def call_lines(calls: list[CardView]) -> list[str]:
    """Each call on a line: its number, and the arguments that set it apart, or else all."""
    shared = shared_by(calls).arguments
    is_alike = all(call.arguments.keys() == shared.keys() for call in calls)
    return [
        f"{call.wait.number}. "
        + ", ".join(
            one_line(f"{label_of(name)}={_argument(call, name)}")
            for name in call.arguments
            if is_alike or name not in shared
        )
        for call in calls
    ]


def ranges(numbers: list[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0]))
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
