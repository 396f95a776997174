"""The fields of each form, in the groups in which they are shown."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from signoff.agents.definitions.builtin_tools import BUILT_IN
from signoff.agents.journal.entries import Risk
from signoff.bot.config.editing.references import names_at
from signoff.bot.config.editing.rewriting import Data
from signoff.bot.config.editing.values import written
from signoff.bot.console.builder.fields import (
    Checks,
    Choice,
    Conditions,
    Flag,
    Headers,
    Limit,
    Line,
    Lines,
    Number,
    Pairs,
    Prose,
    Variable,
    Variables,
    Words,
)
from signoff.bot.console.builder.links import FIRST_AGENT, Offered, UsedBy, spellings

_RISKS = {"": "Not stated", **{written(each): each.capitalize() for each in get_args(Risk)}}
_BY_NAME = "By name only: its value stays in the environment."


class Group(NamedTuple):
    title: str
    fields: Sequence[Line]
    is_folded: bool = False  # Unless it holds a value or a problem.


class Directory(NamedTuple):
    """Names, by id."""

    people: Mapping[str, str]
    channels: Mapping[str, str]


def _gates(data: Data, unset: str) -> dict[str, str]:
    policies = {written(each): f"Policy: {each}" for each in names_at(data, "policies")}
    return {"": unset, "true": "Ask the default approvers", **policies, "false": "Run unasked"}


def _same(names: Sequence[str]) -> dict[str, str]:
    return {each: each for each in names}


def agent(data: Data, name: str, directory: Directory) -> list[Group]:
    others = _same([each for each in names_at(data, "agents") if each != name])
    servers, one_tool = _same(names_at(data, "mcp")), "Or single tools, like git.git_log"
    entry = {"": "Unless it is a sub-agent", "true": "Yes", "false": "No"}
    about = [
        Line("description", "Description", "One line, for people and for agents that call it."),
        Prose("instructions", "Instructions", "The system prompt."),
    ]
    tools = [
        Checks("mcp", "MCP servers", options=servers, example=one_tool),
        Checks("tools", "Built-in tools", options=_same(list(BUILT_IN))),
        Checks("agents", "Sub-agents", "It calls them as tools.", options=others),
        Checks("handoffs", "Handoffs", "It may pass them the thread for good.", options=others),
    ]
    access = [
        Choice("entry", "People can start it", options=entry),
        Words("requesters", "Requesters", example="Every member", options=directory.people),
        Choice("approval", "When an agent calls it", options=_gates(data, "Default: run unasked")),
        Choice("memory_approval", "When it changes notes", options=_gates(data, "Default: ask")),
        Limit("scopes", "Most scopes that it may use", example="No limit"),
        Flag("allow_guests", "Guests can start it too"),
        Flag("private", "Keep its threads in direct messages"),
    ]
    limits = [
        Line("model", "Model", example="The default", options=_same(names_at(data, "models"))),
        Number("max_turns", "Most model calls for a request"),
        Number("max_depth", "Most levels of sub-agents"),
        Number("max_handoffs", "Most handoffs"),
    ]
    return [
        Group("", about),
        Group("What it can use", tools),
        Group("Access", access, is_folded=True),
        Group("Model and limits", limits, is_folded=True),
    ]


def server(data: Data) -> list[Group]:
    agents = _same(names_at(data, "agents")) or {FIRST_AGENT: f"A new agent, {FIRST_AGENT}"}
    about = [
        UsedBy("used_by", "Agents that use it", options=agents),
        Choice("approval", "Approval for its tools", options=_gates(data, "Default: ask")),
    ]
    program = [
        Line("command", "Command", "The program alone.", example="mcp-server-git"),
        Line("cwd", "Working folder", "Relative to the file.", example="The file's folder"),
        Lines("args", "Arguments", "One on each line."),
        Variables("env", "Secret variables", _BY_NAME, example="GITHUB_TOKEN"),
        Pairs("plain_env", "Other variables", "Written in the file.", example="LOG_LEVEL=info"),
    ]
    remote = [
        Line("url", "Address", example="https://example.com/mcp"),
        Variable("url_variable", "Or a variable that holds it", example="ACME_URL"),
        Variable("bearer_token", "Variable with its token", _BY_NAME, example="ACME_TOKEN"),
        Headers("headers", "Secret headers", _BY_NAME, example="X-Api-Key=ACME_KEY"),
        Pairs("plain_headers", "Other headers", "Written in the file.", example="X-Readonly=true"),
    ]
    every_tool = [
        Line("prefix", "Prefix for their names"),
        Choice("risk", "Risk", options=_RISKS),
        Line("timeout", "Timeout", example="Like 90s"),
        Words("scopes", "Scopes that they need"),
        Words("only", "Offer only", example="All, also later ones"),
        Words("without", "Leave out"),
        Flag("trust_hints", "Run unasked what the server calls read-only"),
    ]
    return [
        Group("", about),
        Group("A program on this machine", program),
        Group("Or a server over HTTP", remote, is_folded=True),
        Group("More about its tools", every_tool, is_folded=True),
    ]


def _heading(name: str, server_keys: Any) -> str:
    """How the file spells a tool's table, if it has one."""
    tables = names_at(server_keys, "tools")
    return next((each for each in spellings(name, server_keys) if each in tables), name)


def tool_row(data: Data, name: str, server_keys: Any) -> tuple[Line, Line]:
    key, gates = (
        ("tools", _heading(name, server_keys), "approval"),
        _gates(data, "Server's setting"),
    )
    offered = Offered(("offered", name), f"Offer {name}")
    return offered, Choice(key, f"Approval for {name}", options=gates)


def tool(data: Data, name: str, server_keys: Any) -> list[Group]:
    key = ("tools", _heading(name, server_keys))
    repeats = {"": "Server's setting", "true": "Yes", "false": "No"}
    safety = [
        Choice((*key, "approval"), "Approval", options=_gates(data, "Server's setting")),
        Choice((*key, "risk"), "Risk", options=_RISKS | {"": "Server's setting"}),
        Choice((*key, "idempotent"), "Safe to run twice", "Then it is retried.", options=repeats),
        Words((*key, "secret"), "Secret arguments", "They are masked.", example="auth.token"),
        Line((*key, "timeout"), "Timeout", example="Like 90s"),
        Limit((*key, "scopes"), "Scopes that it needs", example="Server's setting"),
    ]
    shown = [
        Line((*key, "name"), "Name", example=name),
        Prose((*key, "description"), "Description", "In place of the server's."),
    ]
    return [Group("", safety), Group("What the model and the cards show", shown)]


def gate(directory: Directory) -> list[Group]:
    people, default = directory.people, "With none chosen, the default approvers decide."
    who = [
        Checks("approvers", "Approvers", default, options=people, example="Other ids"),
        Number("quorum", "How many must approve", example="1"),
        Line("channel", "Channel for the card", example="The thread's", options=directory.channels),
    ]
    when = [
        Conditions("when", "Conditions", "It asks only if all hold. With none, it always asks.")
    ]
    deadlines = [
        Line("remind_after", "Remind after", example="Like 4h"),
        Line("expires_after", "Reject after", example="Like 2 days"),
        Line("escalate_after", "Escalate after", example="Like 1 day"),
        Words("escalate_to", "Escalate to", options=people),
    ]
    rules = [
        Limit("editable", "Arguments that can be edited", "[] for none.", example="All"),
        Words("exclude", "People who never count", options=people),
        Line("grants.longest", "Later calls can be allowed for", example="Like 1h"),
        Limit("grants.same", "If these arguments are the same", example="All"),
        Flag("require_reason", "Approvers must give a reason"),
        Flag("allow_self", "Approvers can approve their own requests"),
        Flag("allow_delegation", "An approver who is away can name a colleague"),
        Flag("batch", "Calls of one turn can share a card", default=True),
    ]
    return [
        Group("", who),
        Group("When it asks", when),
        Group("Deadlines", deadlines, is_folded=True),
        Group("More rules", rules, is_folded=True),
    ]
