"""What to say of a diff beside its lines, and all its lines for a page that has room for them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signoff.agents.journal.diffs import Comparison, common_ends
from signoff.agents.journal.facts import DiffFact
from signoff.bot.views.text import lookalike_notes, show_code

_CONTEXT_LINES = 3
_LEAST_FOLDED = 4
_UNSPACED = re.compile(r"[^ \t]+")


def about_changed_text(fact: DiffFact) -> list[str]:
    found = fact.comparison
    added = "\n".join(found.new[place] for each in found.changes for place in each.new)
    removed = "\n".join(found.old[place] for each in found.changes for place in each.old)
    notes = lookalike_notes(added)
    if ("\t" in added) != ("\t" in removed):
        notes.append("The added lines have tabs." if "\t" in added else "Tabs are removed.")
    elif "\t" in added:
        notes += _retabbed(found)
    return notes


def _retabbed(found: Comparison) -> list[str]:
    """A note on the added lines that could pass for removed ones, since a tab looks like spaces."""
    removed = {found.old[place] for each in found.changes for place in each.old}
    words = {tuple(_UNSPACED.findall(line)) for line in removed}
    numbers = [
        str(place + found.first_line)
        for each in found.changes
        for place in each.new
        if found.new[place] not in removed and tuple(_UNSPACED.findall(found.new[place])) in words
    ]
    lines = f"line{'s' if numbers[1:] else ''} {', '.join(numbers)}"
    where = f"{len(numbers):,} lines" if numbers[8:] else lines
    return [f"Only tabs and spaces change in {where}."] if numbers else []


class DiffLine(NamedTuple):
    sign: str  # "-", "+" or " ".
    old: int | None  # Its number in each text.
    new: int | None
    parts: tuple[str, str, str]  # Its text, with what sets it apart from its counterpart second.


class Stretch(NamedTuple):
    lines: list[DiffLine]
    is_folded: bool = False  # Unchanged, and far from any change.


def stretches(fact: DiffFact) -> Iterator[Stretch]:
    """Every line of both texts."""
    found, first = fact.comparison, fact.first_line

    def unchanged(old: int, new: range, *, is_last: bool = False) -> Iterator[Stretch]:
        lines = [
            DiffLine(" ", first + old + step, first + at, (show_code(found.new[at]), "", ""))
            for step, at in enumerate(new)
        ]
        start = _CONTEXT_LINES if old or new.start else 0
        stop = len(lines) - (0 if is_last else _CONTEXT_LINES)
        if stop - start < _LEAST_FOLDED:
            yield Stretch(lines)
        else:
            yield from (Stretch(lines[:start]), Stretch(lines[start:stop], True))
            yield Stretch(lines[stop:])

    old_end = new_end = 0
    for old, new in found.changes:
        yield from unchanged(old_end, range(new_end, new.start))
        gone = _marked(found.old[old.start : old.stop], found.new[new.start : new.stop])
        come = _marked(found.new[new.start : new.stop], found.old[old.start : old.stop])
        yield Stretch([DiffLine("-", n, None, it) for n, it in enumerate(gone, first + old.start)])
        yield Stretch([DiffLine("+", None, n, it) for n, it in enumerate(come, first + new.start)])
        old_end, new_end = old.stop, new.stop
    yield from unchanged(old_end, range(new_end, len(found.new)), is_last=True)


def _marked(lines: list[str], others: list[str]) -> Iterator[tuple[str, str, str]]:
    for index, line in enumerate(map(show_code, lines)):
        start, end = common_ends(line, show_code(others[index])) if index < len(others) else (0, 0)
        stop = len(line) - end
        # Whole words, so that no letter is parted from its marks or from those that it joins.
        while start and _is_in_word(line[start - 1]):
            start -= 1
        while stop < len(line) and _is_in_word(line[stop]):
            stop += 1
        is_all_new = start == 0 and stop == len(line)
        yield (line, "", "") if is_all_new else (line[:start], line[start:stop], line[stop:])


def _is_in_word(character: str) -> bool:
    return character.isalnum() or not character.isascii()
