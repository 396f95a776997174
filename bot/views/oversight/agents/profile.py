"""An agent: who may start it, and all that a thread of it can do.

Of a model or an MCP server it takes only the name. Their other settings, and the reason for an
outage, which may quote them, can hold secrets.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.catalog import Catalog, is_private
from signoff.bot.views.oversight.agents.gates import Exposure
from signoff.bot.views.oversight.agents.reach import Hop, reach
from signoff.bot.views.oversight.agents.tools import ToolGroup, ToolView, tool_groups
from signoff.bot.views.text import one_line

_DESCRIPTION_CHARS = 300


class Member(NamedTuple):
    """The agent itself, or one that it can bring in."""

    name: str
    way: tuple[Hop, ...]
    groups: list[ToolGroup]
    absent_servers: list[str]
    is_wrapped: bool

    def tools(self, exposure: Exposure) -> list[ToolView]:
        """Without sub-agents and handoffs, whose own tools count in their place."""
        groups = (group for group in self.groups if group.exposure == exposure)
        return [tool for group in groups for tool in group.tools if not tool.leads_to]


@dataclass(frozen=True)
class AgentProfile:
    name: str
    description: str
    is_entry: bool
    requesters: tuple[str, ...]
    allow_guests: bool
    is_private: bool
    has_scopes_on: bool
    scopes: tuple[str, ...] | None
    framework: str | None
    model: str | None  # None for the deployment's, or a framework's own.
    max_turns: int
    cautions: list[str]
    members: list[Member]

    @property
    def counts(self) -> Counter[Exposure]:
        groups = (group for member in self.members for group in member.groups)
        return Counter(it.exposure for it in groups for tool in it.tools if not tool.leads_to)

    @property
    def wrapped(self) -> list[str]:
        return [member.name for member in self.members if member.is_wrapped]

    @property
    def absent_servers(self) -> list[str]:
        return list(dict.fromkeys(it for member in self.members for it in member.absent_servers))


def profiles_of(agents: list[Agent], catalog: Catalog) -> list[AgentProfile]:
    entries = catalog.entry_agents
    # Read first, so that a server that joins meanwhile is shown as down, and not as toolless.
    absent = {name: catalog.absent_at([name]) for name in catalog.agents}
    groups = cache(partial(tool_groups, catalog=catalog))

    def members(agent: Agent) -> list[Member]:
        ways, owners = reach(agent, catalog)
        return [
            Member(
                it.name, way, groups(it, is_owner=it in owners), absent[it.name], bool(it.engine)
            )
            for it, way in ways.items()
        ]

    return [
        AgentProfile(
            name=agent.name,
            description=one_line(agent.description, _DESCRIPTION_CHARS),
            is_entry=agent in entries,
            requesters=tuple(agent.requesters),
            allow_guests=agent.allow_guests,
            is_private=is_private(agent),
            has_scopes_on=catalog.grants is not None,
            scopes=None if agent.scopes is None else tuple(agent.scopes),
            framework=agent.engine.name if agent.engine else None,
            model=agent.model_name,
            max_turns=agent.max_turns,
            cautions=_cautions(agent),
            members=members(agent),
        )
        for agent in agents
    ]


def _cautions(agent: Agent) -> list[str]:
    of_tools = (each for tool in agent.all_tools for each in tool.cautions)
    return list(dict.fromkeys([*agent.cautions, *of_tools]))
