"""A call's changes to files as a card's facts, made to fit a request. What is left out says so."""

import json
import os
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

from signoff.client.hooks.calls import Call
from signoff.client.hooks.clients import Json
from signoff.client.hooks.diffs.file_changes import Change, changes_of, digest

# A file's name follows each. The card finds files by them, also in calls that are stored already.
DIFF_LABEL, NOTE_LABEL = "Change to ", "About "
_MOST_FILES = 20  # Each has up to two facts, and a request may have 50.
_CONTEXT = 3  # Lines.


def size_of(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def facts_for(call: Call, room: int) -> Json:
    """Read from the disk as it is now, in at most `room` characters where that can be done."""
    if not call.files:
        return {}
    changes = changes_of(call)
    shown, rest = changes[:_MOST_FILES], changes[_MOST_FILES:]
    folder, more = Path(call.body["folder"]), {}
    if rest:
        sides = digest(repr(rest))
        more["More files"] = f"{len(rest):,} more files have no diff here ({sides})."
    facts = [_facts(change, folder) for change in shown]
    for shrink in (_changed_lines, _no_diff):
        for index in sorted(range(len(shown)), key=lambda it: -size_of(facts[it])):
            if size_of([*facts, more]) > room and not shown[index].unknown:
                facts[index] = min(facts[index], _facts(shrink(shown[index]), folder), key=size_of)
    return {label: fact for each in facts for label, fact in each.items()} | more


def _facts(change: Change, folder: Path) -> Json:
    file = Path(os.path.normpath(change.file))
    name = str(file.relative_to(folder) if file.is_relative_to(folder) else file)
    notes = [change.note]
    if change.before is None and change.after == "":  # Its diff alone says that nothing changes.
        notes.append("It is new, and empty.")
    expected = Path(os.path.realpath(folder), name)
    if (real := os.path.realpath(change.file)) != str(expected):
        notes.append(f"A link leads from this path to {real}.")
    facts: Json = {}
    if change.unknown:
        notes.insert(0, f"No diff can be shown. {change.unknown}")
    else:
        facts[DIFF_LABEL + name] = {"diff": {"before": change.before, "after": change.after}}
    if note := " ".join(filter(None, notes)):
        facts[NOTE_LABEL + name] = note
    return facts


def _no_diff(change: Change) -> Change:
    now = "is new" if change.before is None else f"has {len(change.before):,} characters now"
    state = f"The file {now} ({digest(change.before)})."
    return change._replace(unknown=f"The change is too large. {state}")


def _changed_lines(change: Change) -> Change:
    """The same change, with one line in place of each long run of lines that stay."""
    if change.before is None or change.after is None:
        return change
    old, new = _lines(change.before), _lines(change.after)
    before: list[str] = []
    after: list[str] = []
    for old_start, old_end, new_start, new_end, is_same in _runs(old, new):
        if is_same and old_end - old_start > 2 * _CONTEXT + 1:
            first, last = old_start + _CONTEXT, old_end - _CONTEXT
            gap = f"[lines {first + 1:,} to {last:,} are unchanged, and left out]\n"
            kept = [*old[old_start:first], gap, *old[last:old_end]]
            before += kept
            after += kept
        else:
            before += old[old_start:old_end]
            after += new[new_start:new_end]
    note = "The file is large, so unchanged lines are left out and the diff's line numbers aren't "
    note += f"the file's. The first change is at line {_common(old, new) + 1:,}. {change.note}"
    return Change(change.file, "".join(before), "".join(after), note.strip())


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + ([last] if last else [])


def _common(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _runs(old: list[str], new: list[str]) -> list[tuple[int, int, int, int, bool]]:
    """Where each run of lines starts and ends on either side, and whether it stays the same."""
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end])
    between = [
        (head + a, head + b, head + c, head + d, kind == "equal")
        for kind, a, b, c, d in matcher.get_opcodes()
    ]
    return [(0, head, 0, head, True), *between, (old_end, len(old), new_end, len(new), True)]
