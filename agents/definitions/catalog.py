"""The agents of one deployment, checked, with the defaults that their gates fall back on."""

import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.absent_tools import AbsentTools
from signoff.agents.definitions.agent import Agent, AgentTool, SubAgentTool
from signoff.agents.definitions.api_approvals import API, api_agent, api_tool
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.code_digests import data_digest
from signoff.agents.definitions.hook_rules import HookRule, gates_of_call
from signoff.agents.definitions.reader import Reader
from signoff.agents.definitions.tools import AnyTool, ToolServer
from signoff.agents.errors import DefinitionError
from signoff.agents.journal.entries import Asked
from signoff.agents.journal.state import State
from signoff.agents.people import Directory

EVERY_MEMBER = "*"
MOST_TOOLS = 128  # In one request to OpenAI's Chat Completions, and to those that copy it.
_joining = threading.Lock()  # Two servers that join at once may have a name in common.


class Catalog:
    _whole: "Catalog | None" = None  # Of a catalog that was made for one thread.

    def __init__(
        self,
        agents: Iterable[Agent],
        *,
        approvers: Sequence[str] = (),
        admins: Sequence[str] = (),
        auditors: Sequence[str] = (),
        allow_self: bool = False,
        grants: Mapping[str, Sequence[str]] | None = None,
        directory: Directory | None = None,
        policies: Mapping[str, Sequence[Approval]] | None = None,
        hooks: Sequence[HookRule] = (),
    ) -> None:
        self.hooks = tuple(hooks)
        self.policies = dict(policies or {})  # For API approvals, by name.
        self.grants = grants  # Scopes by user or group. None turns scopes off.
        self.directory = directory or Directory()
        self.reader = Reader()
        self.approvers = tuple(approvers)
        self.admins = tuple(admins)
        self.auditors = tuple(auditors)
        self.allow_self = allow_self
        self.agents: dict[str, Agent] = {}
        for agent in reachable_agents(agents):
            # People type names in any case, so case can't tell two agents apart.
            if agent.name.lower() in map(str.lower, self.agents):
                raise DefinitionError(f"Two agents are named {agent.name}. Rename one.")
            self.agents[agent.name] = agent
        for _, tool in self.tools():
            self._require_approvers(tool)
        for gate in self._every_gate():
            data_digest(gate)  # Now, before a rota can change it.

    def for_thread(self, state: State) -> "Catalog":
        """A thread's catalog. An API approval has its own agent, toolless if its policy is gone."""
        if (asked := state.info.asked) is None or self._whole:
            return self
        tools, written = [], [call.written for call in state.calls.values() if asked.hook]
        with suppress(DefinitionError):
            tools.append(self.api_tool(asked, json.loads(written[0]) if written else None))
        catalog = copy(self)
        catalog.agents, catalog._whole = {API: api_agent(tools)}, self
        return catalog

    def api_tool(self, asked: Asked, proposed: JsonObject | None = None) -> AnyTool:
        tool = api_tool(asked, self._gates_of(asked), self.hooks, proposed)
        self._require_approvers(tool)
        return tool

    def _gates_of(self, asked: Asked) -> Sequence[Approval]:
        if asked.hook:
            return gates_of_call(self.hooks, self.policies, asked.hook)
        if asked.policy is not None and asked.policy not in self.policies:
            names = ", ".join(self.policies) or "none"
            raise DefinitionError(f"There is no policy named {asked.policy}. There are: {names}.")
        return [Approval()] if asked.policy is None else self.policies[asked.policy]

    def _api_policies(self) -> dict[str, Sequence[Approval]]:
        """The gates that API approvals and hooks can have, by their names among `definitions`."""
        named = {f"policy {name}": gates for name, gates in self.policies.items()}
        return named | {f"hook {rule.id}": rule.gates for rule in self.hooks if rule.gates}

    def lacks(self, asked: Asked) -> list[str]:
        """The names of the policies and rules that an approval was asked under, and are unknown."""
        known = self._api_policies()
        return [name for name in _policy_names(asked) if name not in known]

    def next_parts(self, asked: Asked) -> Iterator[tuple[str, str]]:
        """What a process would know that had one more gate or check in any of them."""
        known = self._api_policies()
        for name in _policy_names(asked):
            gates = known.get(name, ())
            more = policy_parts(len(gates) + 1, sum(bool(gate.check) for gate in gates) + 1)
            yield from ((name, part) for part in more if part not in _parts_of(gates))

    def _require_approvers(self, tool: AnyTool) -> None:
        if not all(gate.approvers for gate in self.gates(tool)):
            raise DefinitionError(
                f"{tool.name} needs approval but has no approvers. "
                "Set SIGNOFF_APPROVERS or pass Approval(approvers=...)."
            )

    @property
    def entry_agents(self) -> list[Agent]:
        """The agents that people can start."""
        agents = self.agents.values()
        called = {
            tool.agent
            for agent, tool in self.tools()
            if isinstance(tool, SubAgentTool) and tool.agent is not agent
        }
        return [it for it in agents if it.entry or (it.entry is None and it not in called)]

    @property
    def needs_model(self) -> bool:
        """Whether any agent uses the default model, having no provider or framework of its own."""
        return any(agent.provider is None for agent in self.agents.values())

    def tools(self) -> Iterator[tuple[Agent, AnyTool]]:
        return ((agent, tool) for agent in self.agents.values() for tool in agent.all_tools)

    def tools_named(self, name: str) -> list[AnyTool]:
        """In any agent. An API approval's policy can read the calls of those too."""
        own = dict.fromkeys(tool for _, tool in self.tools() if tool.name == name)
        return [*own, *(self._whole.tools_named(name) if self._whole else ())]

    def absent_tools(self) -> list[AbsentTools]:
        return list(dict.fromkeys(it for each in self.agents.values() for it in each.absent_tools))

    def absent_servers(self) -> list[ToolServer]:
        return list(dict.fromkeys(each.server for each in self.absent_tools()))

    def servers(self) -> list[ToolServer]:
        absent = self.absent_servers()
        return list(dict.fromkeys([*absent, *(it.server for _, it in self.tools() if it.server)]))

    def absent_at(self, path: Sequence[str]) -> list[str]:
        """The servers that an agent waits for, whose tools are unknown but not gone."""
        agent = self.agent_at(path)
        return list(dict.fromkeys(it.server.name for it in agent.absent_tools)) if agent else []

    def join(self, server: ToolServer) -> None:
        """Give the agents a server's tools once it has connected: all, or at a mistake none."""
        with _joining:
            loaded = {each: each.load() for each in self.absent_tools() if each.server is server}
            for agent in self.agents.values():
                agent.check([tool for each in agent.absent_tools for tool in loaded.get(each, ())])
            for tools in loaded.values():
                for tool in tools:
                    self._require_approvers(tool)
            for each, tools in loaded.items():
                each.joined = tools

    def outage_of(self, server: ToolServer) -> str:
        waiting = [name for name in self.agents if server.name in self.absent_at([name])]
        return (
            f"{server.outage} Until it answers, the threads of {', '.join(waiting)} wait, and "
            "other agents run. It then joins without a restart."
        )

    def cautions(self) -> list[str]:
        """What the operators should know of the agents' tools."""
        found = [self.outage_of(server) for server in self.absent_servers()]
        for agent in self.agents.values():
            found += [*agent.cautions, *(it for tool in agent.all_tools for it in tool.cautions)]
            steps = [step.name for step in agent.steps]
            most = max(len(agent.offered(step)) for step in (None, *steps))
            if most > MOST_TOOLS:
                found.append(
                    f"{agent.name} is offered {most} tools at once, and OpenAI, among others, "
                    f"refuses a request with over {MOST_TOOLS}. Choose fewer with only = [...] or "
                    "without = [...] under [mcp.NAME], or with server.tools(...) in Python, or "
                    "share them among sub-agents."
                )
        return list(dict.fromkeys(found))

    def agent_at(self, path: Sequence[str]) -> Agent | None:
        """The last agent of a chain of sub-agents, if every link of the chain still exists."""
        agent = self.agents.get(path[0])
        for name in path[1:]:
            link = agent.find_tool(name) if agent else None
            agent = link.agent if isinstance(link, SubAgentTool) else None
        return agent

    def first_missing(self, path: Sequence[str]) -> Sequence[str]:
        """Where a path breaks: its entry agent, or the first caller and the tool that it lacks."""
        whole = next(size for size in range(len(path)) if not self.agent_at(path[: size + 1]))
        return path[max(whole - 1, 0) : whole + 1]

    def tool_at(self, path: Sequence[str], name: str) -> AnyTool | None:
        agent = self.agent_at(path)
        return agent.find_tool(name) if agent else None

    def gates(self, tool: AnyTool) -> list[Approval]:
        """A tool's gates with the defaults filled in."""
        return [gate.with_defaults(self.approvers, self.allow_self) for gate in tool.gates]

    def _every_gate(self) -> list[Approval]:
        policies = [*(tool.gates for _, tool in self.tools()), *self._api_policies().values()]
        policies += [each.policies for each in self.absent_tools()]
        return [gate for gates in policies for gate in gates]

    def named(self) -> list[str]:
        """Every user and group that the definitions and the defaults name."""
        in_gates = [each for gate in self._every_gate() for each in gate.named]
        requesters = [each for agent in self.agents.values() for each in agent.requesters]
        holders = [each for each in self.grants or () if each != EVERY_MEMBER]
        everyone = [*self.approvers, *self.admins, *self.auditors, *in_gates, *requesters, *holders]
        return list(dict.fromkeys(everyone))

    def is_admin(self, person: str) -> bool:
        return self.directory.admits(person, self.admins) is not None

    def is_auditor(self, person: str) -> bool:
        return self.directory.admits(person, self.auditors) is not None

    def may_start(self, agent: Agent, person: str) -> bool:
        if person == API:
            return not agent.requesters
        kind = self.directory.kind_of(person)
        if kind == "bot":
            return person in agent.requesters
        if not agent.requesters:
            return kind == "member" or (kind == "guest" and agent.allow_guests)
        if kind == "guest" and agent.allow_guests:
            return person in self.directory.expand(agent.requesters)
        return self.directory.admits(person, agent.requesters) is not None

    def scopes_of(self, person: str) -> list[str]:
        def holds(holder: str) -> bool:
            if holder == EVERY_MEMBER:
                return self.directory.kind_of(person) == "member"
            if self.directory.is_bot(person):
                return holder == person
            return self.directory.admits(person, [holder]) is not None

        grants = (self.grants or {}).items()
        return sorted({scope for holder, scopes in grants if holds(holder) for scope in scopes})

    def definitions(self) -> list[str]:
        """The names of all that this process can run, so that two deploys can compare theirs."""
        names = [definition(name) for name in self.agents]
        for name, gates in self._api_policies().items():
            names.append(definition(API, name))
            names += [definition(API, name, part) for part in _parts_of(gates)]
        for agent in self.agents.values():
            names += [definition(agent.name, f"step {step.name}") for step in agent.steps]
        for agent, tool in self.tools():
            names.append(definition(agent.name, tool.name))
            names.append(definition(agent.name, tool.name, tool.parameters.fingerprint))
            names += [definition(agent.name, tool.name, part) for part in _parts_of(tool.gates)]
        return names


def _policy_names(asked: Asked) -> list[str]:
    if asked.hook:
        return [f"hook {each}" for each in asked.hook.rules]
    return [f"policy {asked.policy}"] if asked.policy else []


def policy_parts(gates: int, checks: int) -> list[str]:
    """Names for a policy's gates and checks, whose functions no record can stand in for."""
    return [*(f"gate {n + 1}" for n in range(gates)), *(f"check {n + 1}" for n in range(checks))]


def _parts_of(gates: Sequence[Approval]) -> list[str]:
    return policy_parts(len(gates), sum(bool(gate.check) for gate in gates))


def definition(*parts: str) -> str:
    """The name of an agent, of one of its tools, or of one version of that tool's schema."""
    return "/".join(parts)


def is_private(agent: Agent) -> bool:
    """Whether an agent is private or can reach one that is, which must stay private."""
    return any(each.private for each in reachable_agents([agent]))


def reachable_agents(agents: Iterable[Agent]) -> list[Agent]:
    found = list(dict.fromkeys(agents))
    for agent in found:  # It grows as it is walked.
        agent.check()
        others = (tool.agent for tool in agent.all_tools if isinstance(tool, AgentTool))
        found.extend(each for each in others if each not in found)
    return found
