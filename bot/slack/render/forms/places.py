"""Names the Edit form's inputs, and finds the one that an argument's problem is about."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from signoff.agents.schemas.masking import MASK
from signoff.bot.slack.render.blocks import Block
from signoff.bot.slack.render.forms.boxes import with_newlines
from signoff.bot.views.calls.unmasking import MaskProblem

_LONGEST_PATH = 500
# The keys of an input's state, and the keys of its element that fill it in.
INITIAL = {
    "value": "initial_value",
    "selected_option": "initial_option",
    "selected_date": "initial_date",
}


def action_id(name: str, path: Sequence[str], kind: str, contents: Any) -> str:
    """Says whose an input is, how it is read and what it began with, whatever the keys hold."""
    return f"{_owner(name, '.'.join(path))}:{kind}:{_digest([path, contents])}"


def sent_for(block: Block, view: Block) -> Block:
    """The state of an input block in a submitted view."""
    states = view["state"]["values"].get(block["block_id"], {})
    return dict(states.get(block["element"]["action_id"], {}))


def is_changed(block: Block, view: Block) -> bool:
    """Whether the person changed an input. A client's trimming and line ends don't count."""

    def plain(held: Any) -> str:
        return with_newlines(held["value"] if isinstance(held, dict) else held or "").strip()

    state, element = sent_for(block, view), block["element"]
    return any(plain(state.get(key)) != plain(element.get(it)) for key, it in INITIAL.items())


def at_line(line: int, problem: str, *, boxes: int) -> str:
    return f"Line {line}{' of this box' if boxes > 1 else ''}: {problem}"


def locate(name: str, problem: str, view: Block) -> tuple[str, str]:
    """The block id for a problem of this argument, and the words to show there."""
    if isinstance(problem, MaskProblem):
        for depth in reversed(range(len(problem.path) + 1)):
            if boxes := _boxes(view, name, ".".join(problem.path[:depth])):
                return _at_mask(boxes, problem.masks_before[depth], problem)
        return name, problem
    # Validation starts its words with the path, as in "address.lines.2: Too short".
    for end in reversed(list(re.finditer(r"\.|: ", problem[:_LONGEST_PATH]))):
        if end.start() and (boxes := _boxes(view, name, problem[: end.start()])):
            return _at_item(boxes, problem[end.end() :])
    boxes = _boxes(view, name, "")
    return _at_item(boxes, problem) if boxes and boxes[0].id == name else (name, problem)


class _Box(NamedTuple):
    id: str
    kind: str
    text: str
    is_changed: bool


_Boxes = list[_Box]


def _boxes(view: Block, name: str, path: str) -> _Boxes:
    owner, boxes = _owner(name, path), []
    for block in view["blocks"]:
        action = block.get("element", {}).get("action_id", "")
        if action.startswith(f"{owner}:"):
            kind, text = action.split(":")[1], sent_for(block, view).get("value") or ""
            boxes.append(_Box(block["block_id"], kind, text, is_changed(block, view)))
    return boxes


def _at_mask(boxes: _Boxes, masks_before: int, problem: str) -> tuple[str, str]:
    for block_id, _, text, _ in boxes:
        for number, line in enumerate(text.split("\n"), start=1):
            masks_before -= len(re.findall(f"•{{3,{len(MASK)}}}", line))
            if masks_before < 0:
                return block_id, at_line(number, problem, boxes=len(boxes))
    return boxes[-1].id, problem


def _at_item(boxes: _Boxes, problem: str) -> tuple[str, str]:
    """Turns the index that a list's problem starts with into a line, which skips blank ones."""
    if item := re.match(r"(\d{1,9})(\.\S*)?: (.*)", problem, re.DOTALL):
        before = int(item[1])
        for block_id, kind, text, _ in boxes:
            lines = enumerate(text.split("\n") if kind.startswith("lines") else (), start=1)
            numbers = [number for number, line in lines if line.strip()][kind.endswith("+") :]
            if before < len(numbers):
                return block_id, at_line(numbers[before], item[3], boxes=len(boxes))
            before -= len(numbers)
    return next((box for box in boxes if box.is_changed), boxes[0]).id, problem


def _owner(name: str, path: str) -> str:
    return _digest([name, path])


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]
