"""`[agents.NAME]`: agents, joined to their servers and to each other."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import cast

from signoff import Agent, Handoff, memory_tools
from signoff.agents.definitions.absent_tools import AbsentTools
from signoff.agents.definitions.builtin_tools import BUILT_IN
from signoff.agents.definitions.tools import AnyTool
from signoff.bot.config.agents_file import mistakes
from signoff.bot.config.agents_file.listings import Listings
from signoff.bot.config.agents_file.mistakes import Key, Mistake, format_key, suggest
from signoff.bot.config.agents_file.models import model_of
from signoff.bot.config.agents_file.policies import Policies, gates_at, named_policies
from signoff.bot.config.agents_file.servers import Server, require_arguments
from signoff.bot.config.agents_file.tables import AgentTable, File

_LINKS = ("mcp", "agents", "handoffs", "tools", "approval", "memory_approval", "model")


def build_agents(file: File, folder: Path, listings: Listings | None = None) -> list[Agent]:
    """With `listings`, no server is started or called, so the agents are only fit to look at."""
    policies = named_policies(file)
    _check_references(file)
    servers = {name: Server(name, table, policies, folder) for name, table in file.mcp.items()}
    agents, as_tools, as_handoffs = {}, {}, {}
    for name, table in file.agents.items():
        key = ("agents", name, "approval")
        gates = gates_at(key, table.approval, policies)
        with mistakes.errors_at("agents", name):
            agents[name] = agent = Agent(name, **table.given(*_LINKS), model=model_of(file, name))
            if any(name in each.agents for each in file.agents.values()):
                as_tools[name] = agent.as_tool(approval=gates or False)
                require_arguments(key, gates, [as_tools[name]])
            if any(name in each.handoffs for each in file.agents.values()):
                as_handoffs[name] = Handoff(agent, approval=gates or False)
        if gates and name not in as_tools | as_handoffs:
            problem = "this gates other agents' calls of this one, and none calls it."
            raise Mistake(key, f"{problem} To gate tools, put approval under their [mcp.NAME].")
    used = dict.fromkeys(it.partition(".")[0] for each in file.agents.values() for it in each.mcp)
    if listings:
        for name in used:
            listings.stand_in(file.mcp[name], servers[name].mcp)
    for server in [servers[name].mcp for name in used]:
        server.listed.ask()  # All at once, so that the slow ones' times don't add up.
    for name, table in file.agents.items():
        agent = agents[name]
        agent.handoffs += [as_handoffs[each] for each in dict.fromkeys(table.handoffs)]
        own = dict(_own_tools(name, table, as_tools, policies))
        sources = own | {edge.tool: ("agents", edge.to.name) for edge in agent.edges}
        _refuse_clashes(name, sources)
        agent.tools += dict.fromkeys([*_served_tools(agent, table, servers, sources), *own])
    return list(agents.values())


def _check_references(file: File) -> None:
    """Checks that every name refers to something, before any server is started."""
    if not (file.agents or file.policies or file.hooks):
        raise Mistake(("agents",), "there are none. Add an [agents.NAME] with its instructions.")
    for name, table in file.agents.items():
        key = ("agents", name)
        for each in table.mcp:
            mistakes.require_defined((*key, "mcp"), each.partition(".")[0], "mcp", file.mcp)
        for option in ("agents", "handoffs"):
            for each in getattr(table, option):
                mistakes.require_defined((*key, option), each, "agents", file.agents)
        for each in table.tools:
            if each not in BUILT_IN:
                problem = f"{each} doesn't come with Signoff. {suggest(each, BUILT_IN)}"
                remedy = f'For one tool of a server, write mcp = ["SERVER.{each}"].'
                raise Mistake((*key, "tools"), f"{problem} {remedy}")


def _served_tools(
    agent: Agent, table: AgentTable, servers: Mapping[str, Server], sources: dict[AnyTool, Key]
) -> Iterator[AnyTool]:
    """Yields an agent's MCP tools, or stand-ins for those of a server that is down."""

    def load(name: str, only: str) -> list[AnyTool]:
        tools, left_out = servers[name].chosen(only, ("agents", agent.name, "mcp"))
        keys = {tool: ("mcp", name, "tools", listed) for listed, tool in tools.items()}
        _refuse_clashes(agent.name, sources | keys)
        if not servers[name].mcp.outage:  # One that joins later may be tried many times.
            sources.update(keys)
        agent.cautions += [each for each in left_out if each not in agent.cautions]
        return list(keys)

    def load_all(name: str) -> list[AnyTool]:
        wanted = (each.partition(".") for each in table.mcp)
        tools = (tool for server, _, only in wanted if server == name for tool in load(name, only))
        return list(dict.fromkeys(tools))

    stand_ins: dict[str, AbsentTools] = {}
    for each in table.mcp:
        name, _, only = each.partition(".")
        if not (server := servers[name]).mcp.listed.is_absent():
            yield from load(name, only)
        elif name not in stand_ins:
            stand_ins[name] = AbsentTools(server.mcp, partial(load_all, name), server.gates)
            yield cast(AnyTool, stand_ins[name])


def _own_tools(
    name: str, table: AgentTable, as_tools: Mapping[str, AnyTool], policies: Policies
) -> Iterator[tuple[AnyTool, Key]]:
    """Yields each of an agent's other tools, with the key of the table that defines it."""
    yield from ((as_tools[each], ("agents", each)) for each in table.agents)
    gates = gates_at(("agents", name, "memory_approval"), table.memory_approval, policies)
    built_in = BUILT_IN | {each.name: each for each in memory_tools(approval=gates or False)}
    yield from ((built_in[each], ("agents", name, "tools")) for each in table.tools)


def _refuse_clashes(agent: str, sources: Mapping[AnyTool, Key]) -> None:
    seen: dict[str, Key] = {}
    for tool, key in sources.items():
        if (first := seen.setdefault(tool.name, key)) == key:
            continue
        remedy = "Rename the agent."
        if served := next((each for each in (key, first) if each[0] == "mcp"), None):
            remedy = (
                f'Add prefix = "{served[1]}_" under [{format_key(served[:2])}], '
                f"or another name under [{format_key(served)}]."
            )
        both = f"{format_key(first)} and {format_key(key)}"
        problem = f"two of its tools are named {tool.name}: {both}. {remedy}"
        raise Mistake(("agents", agent), problem)
