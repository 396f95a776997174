"""An agent's tools for an MCP client: listing them, calling one, and taking its outcome."""

import json
from typing import Any

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog, is_private
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments, Refused
from signoff.agents.journal.entries import ClientCall
from signoff.agents.journal.journal import Journal
from signoff.agents.loop.client_tools import client_tools, record_call
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.callers import rights
from signoff.bot.app.callers.client_calls import origin_of, own_call
from signoff.bot.views import mcp as views
from signoff.store.threads import client_calls
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import NoSuchThread


def list_tools(
    deployment: Deployment, actor: Actor, name: str, requester: str | None
) -> dict[str, Any]:
    _, agent = _admit(deployment.catalog, actor, name, requester)
    absent = deployment.catalog.absent_at([agent.name])  # First, since they may join meanwhile.
    return views.tools_view(agent, client_tools(agent), absent)


def call_tool(
    deployment: Deployment,
    actor: Actor,
    name: str,
    requester: str | None,
    call: ClientCall,
    tool: str,
    arguments: JsonObject,
) -> dict[str, Any]:
    """Start the call, or rejoin the same one if its outcome has yet to be collected."""
    database, catalog = deployment.database, deployment.catalog
    actor, agent = _admit(catalog, actor, name, requester)
    same = [agent.name, tool, json.loads(json.dumps(arguments), parse_float=_whole_if_it_is)]
    origin = origin_of(actor, call, same, private=is_private(agent))
    journal = Journal.begin(
        agent.name,
        f"Call {tool}",
        actor.id,
        database.clock,
        scopes=catalog.scopes_of(actor.id),
        via_api=True,
        token=actor.token_name,
        client_call=call,
    )
    try:
        record_call(journal, agent, _find_tool(catalog, agent, tool), arguments)
    except (Refused, InvalidArguments):
        # A call that was made before its tool changed or its server went down can be rejoined.
        if (thread := client_calls.join(database, origin, _is_stale)) is None:
            raise
    else:
        limit = deployment.requests_per_hour
        thread = client_calls.join_or_create(database, journal, origin, limit, _is_stale)
    if is_new := thread.row.id == journal.thread_id:
        deployment.wake(thread.row.id)
    return {**views.call_view(thread), "rejoined": not is_new}


def read_call(deployment: Deployment, actor: Actor, call_id: str) -> dict[str, Any]:
    rights.require(actor, "mcp")
    thread = own_call(deployment, actor, call_id, "mcp")
    if thread.state.info.erased:
        raise NoSuchThread(call_id)
    return views.call_view(thread)


def collect(deployment: Deployment, actor: Actor, call_id: str, claim: str) -> dict[str, Any]:
    """Record that the client has the outcome, so that the same call is from now on a new one."""
    if (view := read_call(deployment, actor, call_id))["status"] == "pending":
        return view
    return views.call_view(client_calls.collect(deployment.database, call_id, claim, _is_stale))


def _is_stale(thread: StoredThread) -> bool:
    return views.seconds_kept(thread) == 0


def _whole_if_it_is(written: str) -> float:
    number = float(written)
    return int(number) if number.is_integer() else number


def _admit(catalog: Catalog, actor: Actor, name: str, requester: str | None) -> tuple[Actor, Agent]:
    """The actor as its requester, and the agent, if both the token and that person may use it."""
    rights.require(actor, "mcp")
    actor = rights.acting_for(actor, requester)
    agents = {agent.name.lower(): agent for agent in catalog.entry_agents}
    allowed = [each.lower() for each in rights.limits_of(actor).agents]
    rights.choose("agent", name.lower(), allowed)
    if (agent := agents.get(name.lower())) is None:
        names = [each.name for key, each in agents.items() if key in (allowed or agents)]
        raise Refused(f"There is no agent named {name}. There are: {', '.join(names) or 'none'}.")
    if not catalog.may_start(agent, actor.id):
        who = "a token that was made without --requester" if actor.id == API else actor.id
        raise rights.Forbidden(f"{agent.name} can't be used by {who}.")
    if agent.engine:
        raise Refused(
            f"{agent.name} runs on {agent.engine_name}, whose tools run only in its own turns. "
            "Give the tools to an Agent of Signoff's own."
        )
    return actor, agent


def _find_tool(catalog: Catalog, agent: Agent, name: str) -> AnyTool:
    absent, tools = catalog.absent_at([agent.name]), client_tools(agent)
    if tool := next((each for each in tools if each.name == name), None):
        return tool
    if absent:  # Without its schema, nothing says which of the arguments are secret.
        raise Refused(
            f"{agent.name} has no tool named {name} now. Its MCP server {', '.join(absent)} is "
            "down, so if the tool is from there, try again later."
        )
    names = ", ".join(each.name for each in tools) or "none"
    raise Refused(f"{agent.name} offers MCP clients no tool named {name}. It offers: {names}.")
