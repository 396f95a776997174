"""An agent's own tools, grouped by the gates that they share."""

from collections import defaultdict
from typing import NamedTuple, get_args

from signoff.agents.definitions import builtin_tools, memory_tools
from signoff.agents.definitions.agent import Agent, AgentTool, HandoffTool
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.loop.client_tools import client_tools
from signoff.bot.views.oversight.agents.gates import Exposure, GateView, exposure_of, gate_views
from signoff.bot.views.text import one_line

_DESCRIPTION_CHARS = 240
_OURS = {builtin_tools.__name__: "Built in", memory_tools.__name__: "Memory"}


class ToolView(NamedTuple):
    name: str
    description: str
    source: str  # Empty for a function of the agent's author.
    leads_to: str | None  # The agent, for a sub-agent or a handoff.
    risk: str | None
    scopes: tuple[str, ...]
    steps: tuple[str, ...]  # Those that offer it. Empty if the agent always does.
    is_for_clients: bool  # An MCP client can call it, if people can start its agent.


class ToolGroup(NamedTuple):
    exposure: Exposure
    gates: tuple[GateView, ...]
    tools: list[ToolView]


def is_barred(agent: Agent, tool: AnyTool, catalog: Catalog) -> bool:
    """Whether scopes deny every call of the tool, whoever the requester is."""
    if catalog.grants is None:
        return False
    if not tool.scopes:
        return tool.needs_scopes
    return agent.scopes is not None and not set(tool.scopes) <= set(agent.scopes)


def tool_groups(agent: Agent, catalog: Catalog, *, is_owner: bool) -> list[ToolGroup]:
    """The least guarded come first."""
    alike: dict[tuple[Exposure, tuple[GateView, ...]], list[ToolView]] = defaultdict(list)
    in_every_step, for_clients = set(agent.offered(None)), set(client_tools(agent))
    steps = {step.name: set(agent.offered(step.name)) - in_every_step for step in agent.steps}
    for tool in agent.all_tools:
        if isinstance(tool, HandoffTool) and not is_owner:
            continue
        gates = gate_views(tool.gates, catalog)
        exposure = "barred" if is_barred(agent, tool, catalog) else exposure_of(gates)
        other = tool.agent if isinstance(tool, AgentTool) else None
        view = ToolView(
            name=tool.name,
            description=one_line((other or tool).description, _DESCRIPTION_CHARS),
            source=_source(tool),
            leads_to=other.name if other else None,
            risk=tool.risk,
            scopes=tuple(tool.scopes),
            steps=tuple(name for name, tools in steps.items() if tool in tools),
            is_for_clients=tool in for_clients,
        )
        alike[exposure, gates].append(view)
    groups = (ToolGroup(*key, tools) for key, tools in alike.items())
    return sorted(groups, key=lambda group: get_args(Exposure).index(group.exposure))


def _source(tool: AnyTool) -> str:
    if isinstance(tool, AgentTool):
        return "Handoff" if isinstance(tool, HandoffTool) else "Sub-agent"
    if tool.server:
        return f"MCP: {tool.server.name}"
    return _OURS.get(getattr(tool.function, "__module__", ""), "")
