"""A graph as the boxes, lines of text and arrows that templates/graph.html writes as SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from signoff.bot.console.graphs.layout import Link, Point, Route, lay_out
from signoff.bot.console.graphs.progress import Progress
from signoff.bot.views.oversight.graph import Edge, Graph, Node, Place

MOST_TOOLS_SHOWN = 6  # In one box. The text version has them all.
_MOST_LETTERS = 36
_LETTER = 7.3  # The width of a letter of a name, and more than the average of other text.
_ROW = 22
_PLACE_HEIGHT = 36
_STRAIGHT = 6  # The weight of the arrows from step to step.


@dataclass(frozen=True)
class Row:
    kind: Literal["gate", "caption", "tool", "more"]
    text: str
    is_called: bool = False


@dataclass(frozen=True)
class Box:
    node: Node
    x: float
    y: float
    width: float
    height: float
    rows: list[Row]


@dataclass(frozen=True)
class Drawing:
    progress: Progress
    width: int = 0  # With nothing drawn, only the text version is shown.
    height: int = 0
    boxes: tuple[Box, ...] = ()
    arrows: tuple[tuple[Edge, Route], ...] = ()
    row_height = _ROW

    @staticmethod
    def cut(text: str) -> str:
        return text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 1]}…"


def drawing_of(
    graph: Graph,
    current: Place | None = None,
    visited: Iterable[Place] = (),
    called: Iterable[tuple[str, str]] = (),
) -> Drawing:
    """Nothing moves as a thread goes on: only the graph decides the layout."""
    progress = Progress(current, visited, called)
    numbers = {node: number for number, node in enumerate(graph.nodes)}
    sizes = tuple(map(_size, graph.nodes))
    moves = {edge for edge in graph.edges if edge.kind in ("move", "signal")}
    moving_tools = {edge.source for edge in moves if edge.tools}
    weights = {it: _STRAIGHT for it in graph.edges if it in moves or it.target in moving_tools}
    links = tuple(
        Link(numbers[it.source], numbers[it.target], _label_width(it), weights.get(it, 1))
        for it in graph.edges
    )
    if (layout := lay_out(sizes, links)) is None:
        return Drawing(progress)
    boxes = []
    for node, (width, height), (x, y) in zip(graph.nodes, sizes, layout.centres, strict=True):
        rows = _rows(node, progress.called(node.place, node.tools))
        boxes.append(Box(node, round(x - width / 2), round(y - height / 2), width, height, rows))
    arrows = zip(graph.edges, layout.routes, strict=True)
    taken_on_top = sorted(arrows, key=lambda arrow: progress.has_taken(arrow[0]))
    return Drawing(progress, layout.width, layout.height, tuple(boxes), tuple(taken_on_top))


def _rows(node: Node, called: list[str]) -> list[Row]:
    rows = [Row("gate", each) for each in node.gates]
    if node.kind == "absent":
        return [
            Row("caption", f"MCP server {node.name}"),
            Row("more", "Not connected: tools unknown"),
        ]
    if node.kind != "tools":
        return rows
    rows = rows or [Row("caption", "Runs unasked")]
    shown = list(node.tools)
    if len(shown) > MOST_TOOLS_SHOWN:
        shown = list(dict.fromkeys([*called, *shown]))[: MOST_TOOLS_SHOWN - 1]
    rows += [Row("tool", name, name in called) for name in shown]
    more = len(node.tools) - len(shown)
    notes = [f"and {more} more" if more else "", f"from {node.name}" if node.name else ""]
    if any(notes):
        rows.append(Row("more", " ".join(filter(None, notes)), bool(set(called) - set(shown))))
    return rows


def _size(node: Node) -> Point:
    if node.kind in ("agent", "step"):
        return max(round(len(Drawing.cut(node.name)) * 7.9) + 36, 84), _PLACE_HEIGHT
    rows = _rows(node, [])
    names = node.tools if node.kind == "tools" else ()
    widths = [len(Drawing.cut(name)) * _LETTER for name in names]
    widths += [len(Drawing.cut(row.text)) * _LETTER * 0.9 for row in rows]
    return round(max(widths)) + 42, len(rows) * _ROW + (0 if node.kind == "gates" else 6)


def _label_width(edge: Edge) -> float:
    return len(Drawing.cut(edge.label)) * _LETTER * 0.9 + 12 if edge.label else 0
