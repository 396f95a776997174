"""The tools that an MCP client may call. Each call is a thread of its own, with no model in it."""

import json

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal, new_id
from signoff.agents.journal.messages import function_call


def client_tools(agent: Agent) -> list[AnyTool]:
    """Those that are offered in every step, and need no conversation.

    That leaves out sub-agents, handoffs, notes, asking and sleeping, none of which has an effect
    of its own. A wrapped agent's tools run only inside its framework's turn.
    """
    if agent.engine:
        return []
    return [tool for tool in agent.offered(None) if tool.needs_scopes and not tool.moves_to]


def record_call(journal: Journal, agent: Agent, tool: AnyTool, arguments: JsonObject) -> None:
    """Record the call as a model's first. Raises `InvalidArguments`, and then records nothing."""
    written, call_id = json.dumps(arguments, ensure_ascii=False), new_id(6)
    secrets = tool.parameters.secrets_in(arguments) + tool.parameters.parse(written).secrets
    if agent.steps:
        journal.record(e.Changed(step=agent.steps[0].name, actor=agent.name, reason="It started"))
    message = {"role": "assistant", "tool_calls": [function_call(call_id, tool.name, written)]}
    journal.record(e.Replied(items=[message], calls=(call_id,), secrets=secrets))


def closing_reply() -> e.Replied:
    """Ends the thread, in place of a model's answer."""
    return e.Replied(items=[{"role": "assistant", "content": "The outcome is for the client."}])
