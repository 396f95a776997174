"""An agent's graph, as nodes and edges. It names no approver, since any member may see it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from signoff.agents.definitions.agent import Agent, AgentTool, HandoffTool
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.workflows.graph import Stop, walk
from signoff.bot.views.oversight.agents.conditions import when_it_asks
from signoff.bot.views.oversight.agents.reach import reach
from signoff.bot.views.oversight.agents.tools import is_barred

Place = tuple[str, str | None]  # An agent's name, and a step's or None.
NodeKind = Literal["agent", "step", "tools", "gates", "absent"]
EdgeKind = Literal["offers", "move", "signal", "sub-agent", "handoff"]
BARRED = "Barred by scopes"  # In place of the gates of a tool that never runs.


@dataclass(frozen=True)
class Node:
    """A place, or something that is offered there.

    Tools of one place share a node if their gates, their server and their next step are alike.
    A node of gates alone stands before a sub-agent or a handoff.
    """

    kind: NodeKind
    place: Place
    name: str = ""  # Of the agent, the step or the tools' server.
    gates: tuple[str, ...] = ()  # In words, and in order.
    tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class Edge:
    kind: EdgeKind
    source: Node
    target: Node
    label: str = ""
    tools: tuple[str, ...] = ()  # Calling one of these takes it.


@dataclass(frozen=True)
class Graph:
    agent: str
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


def graph_of(agent: Agent, catalog: Catalog) -> Graph:
    """The agent with all that it can reach through steps, sub-agents and handoffs."""
    nodes: list[Node] = []
    edges: list[Edge] = []
    for stop in _open_stops(agent, catalog):
        here = _node_at(stop.agent.name, stop.step)
        if stop.is_start:
            edges.append(Edge("move", _node_at(stop.agent.name), here))
        leaving = [*_moves(stop, here), *_offers(stop, here, catalog)]
        nodes += [here, *(edge.target for edge in leaving if edge.kind == "offers")]
        edges += leaving
    return Graph(agent.name, tuple(dict.fromkeys(nodes)), tuple(dict.fromkeys(edges)))


def _open_stops(entry: Agent, catalog: Catalog) -> Iterator[Stop]:
    """The walk, without the agents and handoffs that no thread of this one can get to."""
    ways, owners = reach(entry, catalog)

    def is_open(agent: Agent, tool: AnyTool) -> bool:
        if isinstance(tool, HandoffTool) and agent not in owners:
            return False
        return not isinstance(tool, AgentTool) or tool.agent in ways

    for stop in walk(entry):
        if stop.agent in ways:
            yield replace(stop, tools=[it for it in stop.tools if is_open(stop.agent, it)])


def _node_at(agent: str, step: str | None = None) -> Node:
    return Node("step" if step else "agent", (agent, step), step or agent)


def _moves(stop: Stop, here: Node) -> Iterator[Edge]:
    """One edge to each next step, however many signals lead there."""
    causes: dict[str, list[str | None]] = defaultdict(list)
    for to, signal in stop.moves:
        causes[to].append(signal)
    for to, each in causes.items():
        target = _node_at(stop.agent.name, to)
        if signals := " or ".join(filter(None, each)):
            label = f"signal {signals}" + (", or a tool" if None in each else "")
            yield Edge("signal", here, target, label)
        else:
            yield Edge("move", here, target)


def _offers(stop: Stop, here: Node, catalog: Catalog) -> Iterator[Edge]:
    alike: dict[tuple[tuple[str, ...], str, str | None], list[str]] = defaultdict(list)
    for tool in stop.tools:
        gates = tuple(map(_in_words, tool.gates))
        if is_barred(stop.agent, tool, catalog):
            gates = (BARRED,)
        if isinstance(tool, AgentTool):
            yield from _to_agent(here, tool, gates)
        else:
            alike[gates, _server(tool), tool.moves_to].append(tool.name)
    for (gates, server, moves_to), names in alike.items():
        node = Node("tools", here.place, server, gates, tuple(dict.fromkeys(names)))
        yield Edge("offers", here, node, tools=node.tools)
        if stop.agent.step(moves_to):
            yield Edge("move", node, _node_at(stop.agent.name, moves_to), tools=node.tools)
    for absent in stop.absent:
        yield Edge("offers", here, Node("absent", here.place, absent.name))


def _to_agent(source: Node, tool: AgentTool, gates: Sequence[str]) -> Iterator[Edge]:
    if gates:
        before = Node("gates", source.place, gates=tuple(gates), tools=(tool.name,))
        yield Edge("offers", source, before, tools=before.tools)
        source = before
    kind: EdgeKind = "handoff" if isinstance(tool, HandoffTool) else "sub-agent"
    yield Edge(kind, source, _node_at(tool.agent.name), kind, (tool.name,))


def _server(tool: AnyTool) -> str:
    return tool.server.name if tool.server else ""


def _in_words(gate: Approval) -> str:
    needs = "1 approval" if gate.quorum == 1 else f"{gate.quorum} approvals"
    needs += " or a grant" if gate.grants else ""
    return needs if when_it_asks(gate).always else f"{needs}, if needed"
