"""The agents that one can bring in, each by the way on which people are least often asked."""

import heapq
from itertools import count
from typing import NamedTuple

from signoff.agents.definitions.agent import Agent, AgentTool, HandoffTool
from signoff.agents.definitions.catalog import Catalog
from signoff.bot.views.oversight.agents.gates import Exposure, exposure_of, gate_views
from signoff.bot.views.oversight.agents.tools import is_barred

_GUARDS: tuple[Exposure, ...] = ("unasked", "conditional", "granted", "asked")


class Hop(NamedTuple):
    is_handoff: bool
    to: str
    exposure: Exposure


class Reach(NamedTuple):
    ways: dict[Agent, tuple[Hop, ...]]  # The agent itself comes first.
    owners: set[Agent]  # Those that can own the thread. A sub-agent can't hand it off.


def reach(entry: Agent, catalog: Catalog) -> Reach:
    ways: dict[Agent, tuple[Hop, ...]] = {}
    seen: set[tuple[Agent, bool]] = set()
    order = count()
    queue: list[tuple[int, int, Agent, bool, tuple[Hop, ...]]] = [(0, next(order), entry, True, ())]
    while queue:
        guard, _, agent, is_owner, way = heapq.heappop(queue)
        if (agent, is_owner) in seen:
            continue
        seen.add((agent, is_owner))
        ways.setdefault(agent, way)
        for tool in agent.all_tools:
            if not isinstance(tool, AgentTool) or is_barred(agent, tool, catalog):
                continue
            if (is_handoff := isinstance(tool, HandoffTool)) and not is_owner:
                continue
            hop = Hop(is_handoff, tool.agent.name, exposure_of(gate_views(tool.gates, catalog)))
            strictest = max(guard, _GUARDS.index(hop.exposure))
            heapq.heappush(queue, (strictest, next(order), tool.agent, is_handoff, (*way, hop)))
    return Reach(ways, {agent for agent, is_owner in seen if is_owner})
