"""A diff as a code block: its changed lines, numbered, with a little context."""

import re
from collections.abc import Iterator

from signoff.agents.journal.diffs import Line, common_ends, differences
from signoff.agents.journal.facts import DiffFact
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.cards.rendered import Rendered, note, rich
from signoff.bot.views.calls.diffs import about_changed_text
from signoff.bot.views.text import head, show_code, units

_CONTEXT_LINES = 2
_MOST_LINES = 60
_LONG_LINE = 120  # Of a longer one, only what is near a change is shown.
_LONG_CONTEXT_LINE = 80
_CONTEXT_CHARS = 30
_SKIP = "⋯"
_WORD = re.compile(r"\w{1,20}|.", re.DOTALL)


def diff(label: str, fact: DiffFact, budget: int, most_lines: int = _MOST_LINES) -> Rendered:
    """It counts as cut only if a change is missing, not for the unchanged text that it skips."""
    drawn = _diff(label, fact, budget, most_lines, with_headings=True)
    # Headings must not take the room of changes.
    return _diff(label, fact, budget, most_lines, with_headings=False) if drawn.is_cut else drawn


def _diff(
    label: str, fact: DiffFact, budget: int, most_lines: int, *, with_headings: bool
) -> Rendered:
    found, notes = fact.comparison, fact.notes
    shown: list[str] = []
    missing, skips, is_partial = found.added + found.removed, False, False
    for line in found.lines(_CONTEXT_LINES, with_headings=with_headings):
        if len(shown) >= most_lines or budget <= 0:
            break
        text, is_change = _near_changes(line), line.sign in "+-"
        drawn = _numbered(line, text[: budget + 1], found.number_width)
        if units(drawn) > budget:
            if is_change:
                shown.append(head(drawn, budget) + "…")
                is_partial = True
            break
        shown.append(drawn)
        skips |= text != line.text
        missing -= is_change
        budget -= units(drawn) + 1
    if skips:
        notes.append(f"{_SKIP} stands for unchanged text.")
    notes += about_changed_text(fact)
    box = [{**b.boxed("\n".join(shown)), "language": "diff"}] if shown else []
    heading = b.line(b.span(label, "bold"), b.span(f"  {found.counts}"))
    what = "changed lines, or parts of them" if is_partial else "changed lines"
    elements = [heading, *box, *note(notes), *b.cut_note(missing, what)]
    has_more = skips or len(found.new) > found.added
    return rich(*elements, is_cut=bool(missing or fact.left_out), has_more=has_more)


def diff_as_text(fact: DiffFact) -> tuple[str, list[str]]:
    """Every changed line whole, and the notes."""
    found = fact.comparison
    shown = found.lines(_CONTEXT_LINES + 1, with_headings=True)
    lines = (line.numbered(found.number_width) for line in shown)
    # A line with no text would otherwise end in the blanks after its number.
    text = re.sub(r"(?m)^([-+ ] +\d+)  $", r"\1", "\n".join(lines))
    return show_code(text), [*fact.notes, *about_changed_text(fact)]


def _numbered(line: Line, text: str, width: int) -> str:
    return line._replace(text=show_code(text)).numbered(width).rstrip(" ")


def _near_changes(line: Line) -> str:
    if line.sign == " " and len(line.text) > _LONG_CONTEXT_LINE:
        return line.text[:_LONG_CONTEXT_LINE] + _SKIP
    if len(line.text) <= _LONG_LINE or line.counterpart is None:
        return line.text
    is_old, text, shown, at = line.sign == "-", line.text, [], 0
    old, new = (text, line.counterpart) if is_old else (line.counterpart, text)
    for start, stop in _changed_spans(old, new, is_old):
        if start - _CONTEXT_CHARS > at + _CONTEXT_CHARS:
            shown.append(_SKIP)
            at = start - _CONTEXT_CHARS
        shown.append(text[at : stop + _CONTEXT_CHARS])
        at = max(at, stop + _CONTEXT_CHARS)
    rest = text[at:]
    return "".join(shown) + (_SKIP if len(rest) > _CONTEXT_CHARS else rest)


def _changed_spans(old: str, new: str, in_old: bool) -> Iterator[tuple[int, int]]:
    """Where two lines differ, word by word, as positions in one of them."""
    start, end = common_ends(old, new)
    olds, news = (_WORD.findall(text[start : len(text) - end]) for text in (old, new))
    words, done = olds if in_old else news, 0
    for change in differences(olds, news)[0]:
        places = change.old if in_old else change.new
        start += sum(map(len, words[done : places.start]))
        stop = start + sum(map(len, words[places.start : places.stop]))
        yield start, stop
        start, done = stop, places.stop
