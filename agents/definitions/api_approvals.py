"""An API approval is a thread of one call, whose tool does nothing but pass its gates."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.engine import Engine, Prompt, Reply
from signoff.agents.definitions.hook_rules import HookRule, fitted
from signoff.agents.definitions.tools import AnyTool, Tool
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import new_id
from signoff.agents.journal.messages import function_call
from signoff.agents.journal.state import State

API = "api"  # Its agent's name, and the requester where the caller names none.
ApprovalStatus = Literal["pending", "approved", "rejected", "responded", "expired", "cancelled"]
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


class _EchoEngine(Engine):
    name = API

    def reply(self, prompt: Prompt) -> Reply:
        result = prompt.frame.messages[-1]["content"]
        return Reply([{"role": "assistant", "content": result}], (0, 0))


def api_tool(
    asked: e.Asked,
    gates: Sequence[Approval],
    hooks: Sequence[HookRule] = (),
    proposed: JsonObject | None = None,
) -> AnyTool:
    """For a coding agent's call, any change to the `proposed` arguments is held to `hooks`."""
    # Slow to import, and many deployments never need it.
    from signoff.agents.arguments.json_schema import SchemaParameters
    from signoff.agents.definitions.hook_parameters import HookParameters

    def release(**arguments: Any) -> str:
        return "Approved. The caller may go ahead."

    name = re.sub(r"[^A-Za-z0-9_-]+", "_", asked.action).strip("_")[:64] or "action"
    parameters: SchemaParameters
    if asked.hook:
        parameters = HookParameters(name, asked.parameters, asked.hook, gates, hooks, proposed)
        gates = [fitted(gate, asked, asked.hook) for gate in gates]
    else:
        parameters = SchemaParameters(name, asked.parameters)
    tool = Tool(release, name=name, approval=gates or False, idempotent=True, parameters=parameters)
    tool.needs_scopes = False
    return tool


def recorded_as(token: e.TokenName | None) -> str:
    """Who a program's entry says that it is by."""
    return f"token:{token.name}" if token else API


def api_agent(tools: list[AnyTool]) -> Agent:
    agent = Agent(API, tools=tools)
    agent.engine = _EchoEngine()
    return agent


def schema_like(arguments: JsonObject) -> JsonObject:
    """A schema inferred from arguments. An edit may change values, not names or simple types."""
    properties = {
        name: {"type": _JSON_TYPES[type(value)]} if type(value) in _JSON_TYPES else {}
        for name, value in arguments.items()
    }
    return {"properties": properties, "required": list(arguments), "additionalProperties": False}


def api_call_entry(tool: AnyTool, arguments: JsonObject) -> e.Replied:
    written, call_id = json.dumps(arguments, ensure_ascii=False), new_id(6)
    return e.Replied(
        items=[{"role": "assistant", "tool_calls": [function_call(call_id, tool.name, written)]}],
        calls=(call_id,),
        engine=API,
        secrets=tool.parameters.parse(written).secrets,
    )


def status_of(state: State) -> ApprovalStatus:
    """An API approval's status. Once it is not pending, it never changes."""
    (call,) = state.calls.values()
    result = call.progress.result
    if result is None:
        return "cancelled" if state.info.ending == "cancelled" else "pending"
    if result.outcome in ("ok", "error"):
        # Only an attempt shows that every gate was passed. An admin's "Mark done" doesn't.
        return "approved" if result.outcome == "ok" and call.progress.attempts else "cancelled"
    if result.outcome == "responded":
        return "responded"
    return "expired" if any(each.verdict == "expired" for each in call.decisions) else "rejected"
