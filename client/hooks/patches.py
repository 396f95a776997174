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
    old: list[str]
    new: list[str]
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
    lines = before.removesuffix("\n").split("\n") if before else []
    result: list[str] = []
    appended: list[str] = []
    copied = position = 0
    if (hunks := _hunks(part.lines)) is None:
        return None
    for hunk in hunks:
        for anchor in hunk.anchors:
            if (start := _find(lines, [anchor], position, loosely=True)) is None:
                return None
            position = start + 1
        if not hunk.old:
            appended += hunk.new
            continue
        first = max(position, len(lines) - len(hunk.old)) if hunk.at_end else position
        if (start := _find(lines, hunk.old, first)) is None:
            return None
        result += lines[copied:start] + hunk.new
        copied = position = start + len(hunk.old)
    return "".join(f"{line}\n" for line in result + lines[copied:] + appended)


def _hunks(lines: list[str]) -> list[Hunk] | None:
    hunks = [Hunk([], [], [])]
    for line in lines:
        hunk = hunks[-1]
        if line.rstrip() == "@@" or line.startswith("@@ "):
            if hunk.old or hunk.new:
                hunks.append(hunk := Hunk([], [], []))
            if anchor := line[3:].rstrip():
                hunk.anchors.append(anchor)
        elif line.rstrip() == _END_OF_FILE:
            hunks[-1] = hunk._replace(at_end=True)
        elif line[:1] in ("", " ", "-", "+"):
            if not line.startswith("+"):
                hunk.old.append(line[1:])
            if not line.startswith("-"):
                hunk.new.append(line[1:])
        else:
            return None
    return hunks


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
