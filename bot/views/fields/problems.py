"""Finds the input, and the line in it, that an argument's problem is about."""

import re
from collections.abc import Callable
from typing import NamedTuple

from signoff.agents.schemas.masking import MASK
from signoff.bot.views.calls.unmasking import MaskProblem

_LONGEST_PATH = 500


class SentBox(NamedTuple):
    id: str
    kind: str
    text: str
    is_changed: bool


def at_line(line: int, problem: str, *, boxes: int) -> str:
    return f"Line {line}{' of this box' if boxes > 1 else ''}: {problem}"


def locate(name: str, problem: str, boxes_at: Callable[[str], list[SentBox]]) -> tuple[str, str]:
    """The input's id, and the words to show there. `boxes_at` takes a dotted path in the value."""
    if isinstance(problem, MaskProblem):
        for depth in reversed(range(len(problem.path) + 1)):
            if boxes := boxes_at(".".join(problem.path[:depth])):
                return _at_mask(boxes, problem.masks_before[depth], problem)
        return name, problem
    # Validation starts its words with the path, as in "address.lines.2: Too short".
    for end in reversed(list(re.finditer(r"\.|: ", problem[:_LONGEST_PATH]))):
        if end.start() and (boxes := boxes_at(problem[: end.start()])):
            return _at_item(boxes, problem[end.end() :])
    boxes = boxes_at("")
    return _at_item(boxes, problem) if boxes and boxes[0].id == name else (name, problem)


def _at_mask(boxes: list[SentBox], masks_before: int, problem: str) -> tuple[str, str]:
    for block_id, _, text, _ in boxes:
        for number, line in enumerate(text.split("\n"), start=1):
            masks_before -= len(re.findall(f"•{{3,{len(MASK)}}}", line))
            if masks_before < 0:
                return block_id, at_line(number, problem, boxes=len(boxes))
    return boxes[-1].id, problem


def _at_item(boxes: list[SentBox], problem: str) -> tuple[str, str]:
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
