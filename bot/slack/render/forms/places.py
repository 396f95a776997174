"""Names the Edit form's inputs, and finds the one that an argument's problem is about."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from signoff.agents.schemas.masking import MASK
from signoff.bot.slack.render.blocks import Block
from signoff.bot.views.unmasking import MaskProblem

_LONGEST_PATH = 500


def action_id(name: str, path: Sequence[str], kind: str, contents: Any) -> str:
    """Says whose an input is, how it is read and what it began with, whatever the keys hold."""
    return f"{_owner(name, '.'.join(path))}:{kind}:{_digest([path, contents])}"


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
    return _at_item(boxes, problem) if boxes and boxes[0][0] == name else (name, problem)


_Boxes = list[tuple[str, str, str]]  # The block id, the kind and the text of each.


def _boxes(view: Block, name: str, path: str) -> _Boxes:
    owner, boxes = _owner(name, path), []
    for block in view["blocks"]:
        action = block.get("element", {}).get("action_id", "")
        if action.startswith(f"{owner}:"):
            state = view["state"]["values"].get(block["block_id"], {}).get(action, {})
            boxes.append((block["block_id"], action.split(":")[1], state.get("value") or ""))
    return boxes


def _at_mask(boxes: _Boxes, masks_before: int, problem: str) -> tuple[str, str]:
    for block_id, _, text in boxes:
        for number, line in enumerate(text.split("\n"), start=1):
            masks_before -= len(re.findall(f"•{{3,{len(MASK)}}}", line))
            if masks_before < 0:
                return block_id, at_line(number, problem, boxes=len(boxes))
    return boxes[-1][0], problem


def _at_item(boxes: _Boxes, problem: str) -> tuple[str, str]:
    """Turns the index that a list's problem starts with into a line, which skips blank ones."""
    if item := re.match(r"(\d{1,9})(\.\S*)?: (.*)", problem, re.DOTALL):
        before = int(item[1])
        for block_id, kind, text in boxes:
            lines = enumerate(text.split("\n") if kind.startswith("lines") else (), start=1)
            numbers = [number for number, line in lines if line.strip()][kind.endswith("+") :]
            if before < len(numbers):
                return block_id, at_line(numbers[before], item[3], boxes=len(boxes))
            before -= len(numbers)
    return boxes[0][0], problem


def _owner(name: str, path: str) -> str:
    return _digest([name, path])


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]
