"""A walk over an agent's steps, tools, sub-agents and handoffs, and its Mermaid flowchart."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from signoff.agents.definitions.absent_tools import AbsentTools, present
from signoff.agents.definitions.agent import Agent, HandoffTool, SubAgentTool
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.catalog import reachable_agents
from signoff.agents.definitions.tools import AnyTool, ToolServer


@dataclass(frozen=True)
class Stop:
    """An agent, or one of its steps, with all that leads on from there."""

    agent: Agent
    step: str | None
    tools: Sequence[AnyTool]  # Sub-agents and handoffs among them.
    absent: Sequence[ToolServer]  # Servers that have yet to list their tools.
    moves: Sequence[tuple[str, str | None]] = ()  # The step, and the signal if one leads there.

    @property
    def is_start(self) -> bool:
        return self.step is not None and self.step == self.agent.steps[0].name


def walk(entry: Agent) -> Iterator[Stop]:
    """Each agent that this one can reach, itself first, followed by its steps."""
    for agent in reachable_agents([entry]):
        absent, tools = _absent(agent.tools), present(agent.tools)
        yield Stop(agent, None, [*tools, *(edge.tool for edge in agent.edges)], absent)
        for step in agent.steps:
            absent, tools = _absent(step.tools), present(step.tools)
            by_tool = {tool.moves_to for tool in tools}
            moves = [(name, None) for name in step.next if name not in by_tool]
            signals = [(signal.to or step.name, signal.name) for signal in step.signals]
            yield Stop(agent, step.name, tools, absent, [*moves, *signals])


def _absent(tools: Sequence[AnyTool | AbsentTools]) -> list[ToolServer]:
    servers = (it.server for it in tools if isinstance(it, AbsentTools) and it.joined is None)
    return list(dict.fromkeys(servers))


def mermaid(agent: Agent) -> str:
    return "\n".join(["flowchart TD", *(f"    {line}" for line in _Chart().lines(agent))])


class _Chart:
    def __init__(self) -> None:
        numbers = count(1)  # Names can't be ids: Mermaid reserves words such as "end".
        self._ids: dict[object, str] = defaultdict(lambda: f"n{next(numbers)}")

    def lines(self, entry: Agent) -> Iterator[str]:
        ids = self._ids
        for stop in walk(entry):
            agent = stop.agent
            here = ids[agent, stop.step] if stop.step else ids[agent]
            yield f"{here}[{_label(stop.step)}]" if stop.step else f"{here}([{_label(agent.name)}])"
            if stop.is_start:
                yield f"{ids[agent]} --> {here}"
            for tool in stop.tools:
                yield from self._tool(agent, here, tool)
            for to, signal in stop.moves:
                label = f"|{_label(f'signal {signal}')}|" if signal else ""
                yield f"{here} -->{label} {ids[agent, to]}"

    def _tool(self, agent: Agent, source: str, tool: AnyTool) -> Iterator[str]:
        ids, last = self._ids, source
        for index, gate in enumerate(tool.gates):
            node = ids[source, tool, index]
            yield f"{last} -.-> {node}{{{{{_label(_describe(gate))}}}}}"
            last = node
        if isinstance(tool, HandoffTool):
            yield f"{last} ==>|handoff| {ids[tool.agent]}"
        elif isinstance(tool, SubAgentTool):
            yield f"{last} -.->|sub-agent| {ids[tool.agent]}"
        else:
            name = f"{tool.name} ({tool.risk} risk)" if tool.risk else tool.name
            yield f"{last} -.-> {ids[source, tool]}[/{_label(name)}/]"
            if agent.step(tool.moves_to):
                yield f"{ids[source, tool]} --> {ids[agent, tool.moves_to]}"


def _describe(gate: Approval) -> str:
    named = "approvers chosen by code" if callable(gate.approvers) else ", ".join(gate.approvers)
    who = f"{gate.quorum} of {named or 'the default approvers'}"
    return f"if needed, {who}" if gate.when else who


def _label(text: str) -> str:
    return '"' + re.sub(r"[^\w ,()-]", lambda match: f"#{ord(match[0])};", text) + '"'
