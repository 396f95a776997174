"""Compares two texts by line, in bounded time. difflib can take minutes on repetitive lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple

GAP = "⋮"
_LEAST_STEPS, _MOST_STEPS = 100_000, 500_000
_SECTION = re.compile(r"\s*\[\[?[A-Za-z_][^\[\],]*\]\]?\s*([#;].*)?")
_MARKDOWN_HEADING = re.compile(r"#{1,6} +\S")


class Change(NamedTuple):
    """The positions that were taken out, and those that took their place."""

    old: range
    new: range


class Line(NamedTuple):
    sign: str  # "-", "+", " " if it is unchanged, or GAP for unchanged lines that are left out.
    number: int = 0  # In the new text, unless it was removed.
    text: str = ""
    counterpart: str | None = None  # The line that it replaces, or that replaces it.

    def numbered(self, width: int) -> str:
        return GAP if self.sign == GAP else f"{self.sign} {self.number:>{width}}  {self.text}"


@dataclass(frozen=True)
class Comparison:
    old: list[str]
    new: list[str]
    changes: list[Change]
    notes: list[str]  # What differs, or should be known, and shows in no line.
    first_line: int

    @property
    def added(self) -> int:
        return sum(len(each.new) for each in self.changes)

    @property
    def removed(self) -> int:
        return sum(len(each.old) for each in self.changes)

    @property
    def counts(self) -> str:
        return f"+{self.added:,} -{self.removed:,}"

    @property
    def number_width(self) -> int:
        return len(str(max(len(self.old), len(self.new)) + self.first_line - 1))

    @cached_property
    def _headings(self) -> list[int | None]:
        """For each change, the position in the new text of the heading that it comes under."""
        outline, found = _Outline(), []
        for old, new in self.changes:
            outline.read(self.new, new.start)
            changed = self.new[new.start : new.stop] + self.old[old.start : old.stop]
            found.append(outline.heading_of(next(filter(str.strip, changed), "")))
        return found

    def lines(self, context: int, *, with_headings: bool = False) -> Iterator[Line]:
        """The changed lines, with up to `context` unchanged ones on each side."""
        shown = 0
        for index, (old, new) in enumerate(self.changes):
            start = max(shown, new.start - context)
            heading = self._headings[index] if with_headings else None
            if heading is not None and shown <= heading < start:
                if shown and heading > shown:
                    yield Line(GAP)
                yield from self._side(" ", self.new, range(heading, heading + 1))
                shown = heading + 1
            if (index or shown) and start > shown:
                yield Line(GAP)
            yield from self._side(" ", self.new, range(start, new.start))
            yield from self._side("-", self.old, old, self.new[new.start : new.stop])
            yield from self._side("+", self.new, new, self.old[old.start : old.stop])
            is_last = index + 1 == len(self.changes)
            end = len(self.new) if is_last else self.changes[index + 1].new.start
            shown = min(new.stop + context, end)
            yield from self._side(" ", self.new, range(new.stop, shown))

    def _side(
        self, sign: str, lines: list[str], places: range, others: Sequence[str] = ()
    ) -> Iterator[Line]:
        for index, place in enumerate(places):
            other = others[index] if index < len(others) else None
            yield Line(sign, place + self.first_line, lines[place], other)


class _Outline:
    """The headings that are in force after the lines that it has read."""

    def __init__(self) -> None:
        self._next = 0
        self._parents: list[tuple[int, int]] = []  # Indentation and position, outermost first.
        self._section: int | None = None
        self._title: int | None = None

    def read(self, lines: list[str], end: int) -> None:
        for place in range(self._next, end):
            if _SECTION.fullmatch(line := lines[place]):
                self._section = place
            elif _MARKDOWN_HEADING.match(line):
                self._title = place
            if line.strip() and not line.lstrip().startswith(("#", "//")):
                depth = _indentation(line)
                while self._parents and self._parents[-1][0] >= depth:
                    self._parents.pop()
                self._parents.append((depth, place))
        self._next = end

    def heading_of(self, line: str) -> int | None:
        if _SECTION.fullmatch(line):
            return None
        depth = _indentation(line)
        parent = next((place for it, place in reversed(self._parents) if it < depth), None)
        if found := [place for place in (parent, self._section) if place is not None]:
            return max(found)
        return self._title  # Last, since most formats would take it for a comment.


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


@lru_cache(maxsize=16)  # A card is drawn again with less room, until it fits.
def compare(before: str, after: str, first_line: int = 1) -> Comparison:
    notes, endings = [], (line_endings(before), line_endings(after))
    if "mixed" not in endings:  # Otherwise each CR stays in its line, where it shows.
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
        if endings[0] and endings[1] and endings[0] != endings[1]:
            notes.append("The line endings change from {} to {}.".format(*endings))
        elif endings[1] == "CRLF":
            notes.append("The line endings are CRLF.")
    if after and after.endswith("\n") != (before.endswith("\n") or not before):
        is_added = after.endswith("\n")
        notes.append("A final line break is added." if is_added else "No final line break is left.")
    old, new = _split(before), _split(after)
    changes, is_minimal = differences(old, new)
    if not is_minimal:
        notes.append("Too many changes to line up, so unchanged lines may show as replaced.")
    return Comparison(old, new, changes, notes, first_line)


def line_endings(text: str) -> str:
    """LF, CRLF or mixed, and "" for text with no line break."""
    breaks, with_return = text.count("\n"), text.count("\r\n")
    if not with_return:
        return "LF" if breaks else ""
    return "CRLF" if with_return == breaks else "mixed"


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and then at the end."""
    start, end, most = 0, 0, min(len(old), len(new))
    while start < most and old[start] == new[start]:
        start += 1
    while start + end < most and old[-1 - end] == new[-1 - end]:
        end += 1
    return start, end


def differences(old: Sequence[str], new: Sequence[str]) -> tuple[list[Change], bool]:
    """The changes that turn one into the other, and whether they are known to be the fewest."""
    start, end = common_ends(old, new)
    old_end, new_end = len(old) - end, len(new) - end
    # What only one side has can't match. Leaving it out makes most real edits trivial.
    shared = set(old[start:old_end]) & set(new[start:new_end])
    olds = [place for place in range(start, old_end) if old[place] in shared]
    news = [place for place in range(start, new_end) if new[place] in shared]
    pairs = _matching([old[place] for place in olds], [new[place] for place in news])
    changes, old_at, new_at = [], start, start
    for x, y in [*((olds[x], news[y]) for x, y in pairs or ()), (old_end, new_end)]:
        if x > old_at or y > new_at:
            changes.append(Change(range(old_at, x), range(new_at, y)))
        old_at, new_at = x + 1, y + 1
    return changes, pairs is not None


def _matching(old: list[str], new: list[str]) -> list[tuple[int, int]] | None:
    """The positions of a longest common subsequence, by Myers's search. None if it is too slow."""
    steps = min(_LEAST_STEPS + 4 * (len(old) + len(new)), _MOST_STEPS)
    # By diagonal: how far a path has come in `old`, and its matching runs as a linked list.
    furthest: dict[int, tuple[int, Any]] = {1: (0, None)}
    for edits in count():
        for diagonal in range(-edits, edits + 1, 2):
            left, above = furthest.get(diagonal - 1), furthest.get(diagonal + 1)
            if left and (above is None or left[0] >= above[0]):
                start, runs = left[0] + 1, left[1]
            else:
                start, runs = furthest[diagonal + 1]
            x, stop = start, min(len(old), len(new) + diagonal)
            while x < stop and old[x] == new[x - diagonal]:
                x += 1
            if x > start:
                runs = (range(start, x), diagonal, runs)
            if x >= len(old) and x - diagonal >= len(new):
                return sorted(_pairs(runs))
            furthest[diagonal] = x, runs
            steps -= 1 + x - start
        if steps < 0:
            break
    return None


def _pairs(runs: Any) -> Iterator[tuple[int, int]]:
    while runs:
        places, diagonal, runs = runs
        yield from ((x, x - diagonal) for x in places)
