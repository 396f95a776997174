"""Splits text over input boxes, and puts it together again from what Slack's clients send.

A client may trim a box and change its line ends, so neither is taken for an edit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

import regex

from signoff.agents.schemas.masking import MASK
from signoff.bot.views.text import head, units

LONGEST_INPUT = 3000
# The most that a box starts with, and the least. The rest of it is room to add text.
_ROOMY, _FULL = (2400, 1400), (2700, 2400)
_MOST_ROOMY_BOXES = 70
_LINE_END = re.compile(r"\r\n?|\n")
# Where to end a box, best first. A line that isn't indented has nothing for a client to trim.
_SEAMS = [
    regex.compile(rf"(?r){seam}")
    for seam in (r"\n\r?\n(?=\S)", r"[\r\n](?=\S)", r"\n|\r(?!\n)", r" (?=\S)")
]
_UNBREAKABLE = regex.compile(rf"{MASK}|\X")
_EDGE = re.compile(r"[\s\ufeff]*")  # What any client might trim.


@dataclass(frozen=True)
class Box:
    text: str
    place: str = ""  # Such as "2 of 5, line 81", if the text has other boxes.
    starts_mid_line: bool = False
    line_end: str = "\n"  # For new lines, if the box has none to go by.

    @property
    def shown(self) -> str:
        return with_newlines(self.text)

    def merged(self, sent: str) -> str:
        """The box's text, with only the changes that the person made."""
        old_lead, old, old_tail = _edges(self.shown)
        lead, new, tail = _edges(sent := with_newlines(sent))
        keeps_lead = _may_be_trimmed(old_lead, lead)
        keeps_tail = _may_be_trimmed(old_tail[::-1], tail[::-1])
        if new == old and (keeps_lead and keeps_tail if old else sent in self.shown):
            return self.text
        if old and new:
            lines = (old_lead.rpartition("\n")[2] + old + old_tail.partition("\n")[0]).split("\n")
            sources = _sources(lines, new.split("\n"))
            if keeps_lead:
                blank_lines = "" if new.endswith(old_lead + old) else old_lead
                lead = blank_lines[: blank_lines.rfind("\n") + 1] + _edges(lines[sources[0]])[0]
            if keeps_tail and "\n" not in old_tail:
                tail = old_tail
            elif keeps_tail and not (new != old and new.startswith(old + old_tail)):
                tail = _edges(lines[sources[-1]])[2] + old_tail[old_tail.index("\n") :]
            sent = lead + new + tail
        if self.shown.endswith("\n") and not sent.endswith("\n") and (new or self.starts_mid_line):
            sent += "\n"
        return self._with_line_ends(sent)

    def _with_line_ends(self, text: str) -> str:
        """Each line ends as the line that it came from did."""
        ends = _LINE_END.findall(self.text) or [self.line_end]
        if len(set(ends)) == 1:
            return text.replace("\n", ends[0])
        *lines, last = text.split("\n")
        sources = _sources(self.shown.split("\n")[:-1], lines)
        return "".join(line + ends[at] for line, at in zip(lines, sources, strict=True)) + last


class ExactBox(Box):
    """A browser's. It trims nothing, but sends each line end as CRLF."""

    def merged(self, sent: str) -> str:
        sent = with_newlines(sent)
        return self.text if sent == self.shown else self._with_line_ends(sent)


def with_newlines(text: str) -> str:
    return _LINE_END.sub("\n", text)


def has_blank_edges(text: str) -> bool:
    return _edges(text)[1] not in (text, "")


def split(text: str) -> list[Box]:
    """Boxes whose texts add up to this one."""
    if units(text) <= LONGEST_INPUT:
        return [Box(text)]
    parts = list(_parts(text, *_ROOMY))
    if len(parts) > _MOST_ROOMY_BOXES:
        parts = list(_parts(text, *_FULL))
    line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
    boxes, first, starts_mid_line = [], 1, False
    for number, part in enumerate(parts, start=1):
        shown = with_newlines(part)
        last = first + shown.count("\n", 0, -1)
        lines = f"line {first}" if first == last else f"lines {first}–{last}"
        boxes.append(Box(part, f"{number} of {len(parts)}, {lines}", starts_mid_line, line_end))
        first, starts_mid_line = first + shown.count("\n"), not shown.endswith("\n")
    return boxes


def _parts(text: str, most: int, least: int) -> Iterator[str]:
    start = 0
    while start + (room := len(head(text[start : start + most], most))) < len(text):
        window = text[start : start + room + len(MASK)]
        size = _seam(window, room * least // most, room)
        yield window[:size]
        start += size
    yield text[start:]


def _seam(text: str, least: int, most: int) -> int:
    for seam in _SEAMS:
        for found in seam.finditer(text, least):
            if found.end() <= most:
                return found.end()
    ends = (each.end() for each in _UNBREAKABLE.finditer(text, least))
    return max((end for end in ends if end <= most), default=most)


def _edges(text: str) -> tuple[str, str, str]:
    """The white space at the start, the text between, and the white space at the end."""
    start = _edge_length(text)
    end = len(text) - _edge_length(text[start:][::-1])
    return text[:start], text[start:end], text[end:]


def _edge_length(text: str) -> int:
    return found.end() if (found := _EDGE.match(text)) else 0


def _may_be_trimmed(before: str, after: str) -> bool:
    """Whether trimming could leave this of a text's leading space. It never takes half a run."""
    removed = before[: len(before) - len(after)]
    return before.endswith(after) and not (after and after[0] in removed)


def _sources(old: list[str], new: list[str]) -> list[int]:
    """For each new line, the index of the old line that it is, replaces or was put before."""
    old, new = [line.strip() for line in old], [line.strip() for line in new]
    if len(old) == len(new) and sum(a != b for a, b in zip(old, new, strict=True)) <= 1:
        return list(range(len(new)))  # Among equal lines, a diff could pair them in another way.
    sources = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        last = min(max(start, end - 1), len(old) - 1)
        sources += [min(start + step, last) for step in range(new_end - new_start)]
    return sources
