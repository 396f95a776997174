"""The format of Codex's `apply_patch`: which files a patch names, and what it makes of each."""

import re
from typing import NamedTuple

from signoff.client.errors import ClientError

_HEADER = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to): (.+)")
_END_OF_FILE = "*** End of File"


class FilePatch(NamedTuple):
    action: str
    """Add, Delete or Update."""
    path: str
    lines: list[str]
    move_to: str | None = None


class Hunk(NamedTuple):
    anchors: list[str]
    """Lines to pass first, from `@@ line`."""
    lines: list[str]
    """Each starts with a space, a minus or a plus."""
    at_end: bool = False


def read_patch(text: str) -> list[FilePatch]:
    parts: list[FilePatch] = []
    for line in re.split(r"\r?\n", text):
        # Codex lets a header be indented, except among an update's lines, where that is context.
        in_update = bool(parts) and parts[-1].action == "Update"
        marker = line.rstrip() if in_update else line.strip()
        if marker == "*** End Patch":
            parts.append(FilePatch("", "", []))  # For what follows, such as an EOF.
        elif not (header := _HEADER.fullmatch(marker)):
            if parts:
                parts[-1].lines.append(line)
        elif header[1] != "Move to":
            parts.append(FilePatch(header[1].removesuffix(" File"), header[2], []))
        elif parts:
            parts[-1] = parts[-1]._replace(move_to=header[2])
    if not (parts := [part for part in parts if part.action]):
        raise ClientError("The patch names no file, so no rule can be tried against it.")
    return parts


def added(part: FilePatch) -> str:
    return "".join(f"{line[1:]}\n" for line in part.lines if line.startswith("+"))


def updated(part: FilePatch, before: str) -> str | None:
    """The text afterwards, or None unless the patch fits exactly. Codex also takes near misses."""
    if (hunks := _hunks(part.lines)) is None:
        return None
    ending = found[0] if (found := re.search(r"\r?\n", before)) else "\n"  # For new lines.
    whole = re.findall(r".*\n", before if before[-1:] in ("", "\n") else before + ending)
    lines = [line.removesuffix("\n").removesuffix("\r") for line in whole]
    result: list[str] = []
    appended: list[str] = []
    copied = position = 0
    for hunk in hunks:
        for anchor in hunk.anchors:
            if (start := _find(lines, [anchor], position, loosely=True)) is None:
                return None
            position = start + 1
        if not (old := [line[1:] for line in hunk.lines if line[0] != "+"]):
            appended += [line[1:] + ending for line in hunk.lines]
            continue
        start = _place(lines, old, position, at_end=hunk.at_end)
        if start is None and hunk.lines[-1] == " " and len(old) > 1:
            hunk.lines.pop()  # The empty line was only there to end the hunk.
            start = _place(lines, old[:-1], position, at_end=hunk.at_end)
        if start is None:
            return None
        result += whole[copied:start]
        position = start
        for line in hunk.lines:
            if line[0] != "-":
                result.append(whole[position] if line[0] == " " else line[1:] + ending)
            if line[0] != "+":
                position += 1
        copied = position
    return "".join(result + whole[copied:] + appended)


def _hunks(lines: list[str]) -> list[Hunk] | None:
    hunks = [Hunk([], [])]
    for line in lines:
        if line.rstrip() == "@@" or line.startswith("@@ "):
            if hunks[-1].lines:
                hunks.append(Hunk([], []))
            if anchor := line[3:].rstrip():
                hunks[-1].anchors.append(anchor)
        elif line.rstrip() == _END_OF_FILE:
            hunks[-1] = hunks[-1]._replace(at_end=True)
        elif line[:1] in ("", " ", "-", "+"):
            hunks[-1].lines.append(line or " ")
        else:
            return None
    return hunks


def _place(lines: list[str], old: list[str], first: int, *, at_end: bool) -> int | None:
    return _find(lines, old, max(first, len(lines) - len(old)) if at_end else first)


def _find(lines: list[str], wanted: list[str], first: int, *, loosely: bool = False) -> int | None:
    for start in range(first, len(lines) - len(wanted) + 1):
        if lines[start] == wanted[0] and lines[start : start + len(wanted)] == wanted:
            return start
    if loosely:  # An anchor is often written without its indentation.
        for trim in (str.rstrip, str.strip):
            found = _find([trim(line) for line in lines], [trim(it) for it in wanted], first)
            if found is not None:
                return found
    return None
