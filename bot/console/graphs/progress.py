"""Which parts of a graph a thread has been through."""

from collections.abc import Iterable
from itertools import pairwise

from signoff.bot.views.oversight.graph import Edge, Node, Place


class Progress:
    def __init__(
        self, current: Place | None, visited: Iterable[Place], called: Iterable[tuple[str, str]]
    ) -> None:
        self._current = current
        self._visited = list(visited)
        if current and current not in self._visited:
            self._visited.append(current)
        self._called = set(called)
        self._legs = set(pairwise(self._visited))
        self._reached = {*self._visited, *((agent, None) for agent, _ in self._visited)}
        self._reached |= {(agent, None) for agent, _ in self._called}

    def __bool__(self) -> bool:
        return bool(self._reached)

    def is_current(self, node: Node) -> bool:
        return node.kind in ("agent", "step") and node.place == self._current

    def order(self, node: Node) -> int | None:
        """Where a place comes among those visited, by its first visit. None if it is the only."""
        firsts = list(dict.fromkeys(self._visited))
        if node.kind in ("agent", "step") and node.place in firsts and len(firsts) > 1:
            return firsts.index(node.place) + 1
        return None

    def called(self, place: Place, tools: Iterable[str]) -> list[str]:
        """Those of a place's tools that were called. A step that was never reached has none."""
        if self._visited and place not in self._reached:
            return []
        return [tool for tool in tools if (place[0], tool) in self._called]

    def has_reached(self, node: Node) -> bool:
        if node.kind in ("agent", "step"):
            return node.place in self._reached
        return bool(self.called(node.place, node.tools))

    def has_taken(self, edge: Edge) -> bool:
        source, target = edge.source.place, edge.target.place
        is_called = bool(self.called(source, edge.tools))
        if edge.kind == "offers":
            return is_called
        if edge.kind in ("sub-agent", "handoff"):
            return is_called and target in self._reached
        if source[1] is None:  # The way to the first step, or a tool that any step may call.
            return target in self._reached and (is_called or not edge.tools)
        return self._went(source, target) and (is_called or not edge.tools)

    def _went(self, source: Place, target: Place) -> bool:
        """A sub-agent's places may come between two of its caller's."""
        own = [place for place in self._visited if place[0] == source[0]]
        return (source, target) in (self._legs if source == target else set(pairwise(own)))
