"""Reads an SDK agent's tools, and refuses what would run or keep state outside the journal."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.arguments.parameters import Parameters
from signoff.agents.frameworks.adapter import FrameworkTool, needs_extra, refuse
from signoff.agents.frameworks.approval_flags import ApprovalFlag
from signoff.agents.frameworks.openai_agents.installation import EXTRA
from signoff.agents.frameworks.parameters import ValidatedParameters

with needs_extra(EXTRA):
    from agents.agent import Agent
    from agents.run_config import RunConfig
    from agents.sandbox.sandbox_agent import SandboxAgent
    from agents.tool import FunctionTool, Tool

# As `Runner.run` takes them, and as a request has them.
_STORED_ELSEWHERE = {
    "auto_previous_response_id",
    "conversation",
    "conversation_id",
    "previous_response_id",
    "session",
}
_WRAP_EACH = "Wrap each agent, and give them to an Agent of Signoff's own"
_OWN_MCP = "Give the server to an Agent of Signoff's own, with signoff.mcp.McpServer"


def function_tools(
    name: str, agent: Agent[Any], config: RunConfig, options: Mapping[str, object]
) -> list[FunctionTool]:
    """The agent's tools, provided that Signoff can record all that it does."""
    if not isinstance(agent, Agent):
        kind = type(agent)
        refuse(name, f"it is a {kind.__module__}.{kind.__name__}", "Pass the SDK's agents.Agent")
    if isinstance(agent, SandboxAgent) or config.sandbox:
        refuse(name, "its sandbox runs commands unseen by Signoff", "Use function tools")
    if agent.handoffs:
        refuse(name, "its handoffs would have no record", f"{_WRAP_EACH} as handoffs=")
    if agent.mcp_servers:
        refuse(name, "the tools of its MCP servers are not known in advance", _OWN_MCP)
    if config.input_queue:
        refuse(name, "its input_queue would add messages with no record", "Write in the thread")
    given = set(options)
    for settings in filter(None, (agent.model_settings, config.model_settings)):
        for extra in settings.extra_args, settings.extra_body:
            given.update(extra if isinstance(extra, Mapping) else ())
    if stored := given & _STORED_ELSEWHERE:
        what = f"{min(stored)} would keep its conversation outside the journal"
        refuse(name, what, "Leave it out, since each thread keeps its own")
    return [_checked(name, tool) for tool in agent.tools]


def _checked(agent: str, tool: Tool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        kind = type(tool).__name__
        remedy = _OWN_MCP if "MCP" in kind else "Use a function tool"
        refuse(agent, f"its {kind} would run unseen by Signoff", remedy)
    if tool._is_agent_tool:
        what = f"{tool.name} is an agent, whose own calls would have no gates"
        refuse(agent, what, f"{_WRAP_EACH} with as_tool()")
    if tool._is_codex_tool:
        refuse(agent, f"{tool.name} runs Codex, whose commands have no gates", "Use function tools")
    if tool._mcp_tool_binding:
        refuse(agent, f"{tool.name} needs an MCP connection that Signoff doesn't keep", _OWN_MCP)
    if tool.defer_loading:
        refuse(agent, f"{tool.name} is loaded on demand", "Leave out defer_loading")
    if tool.qualified_name != tool.name:
        refuse(agent, f"{tool.qualified_name} is in a namespace", "Leave out tool_namespace")
    return tool


def described(tool: FunctionTool) -> FrameworkTool:
    if callable(tool.needs_approval):
        flag = ApprovalFlag("sometimes")
    else:
        flag = ApprovalFlag("always" if tool.needs_approval else "never")
    return FrameworkTool(tool.name, tool.description, _parameters(tool), flag)


def _parameters(tool: FunctionTool) -> Parameters:
    """The validator that `function_tool` keeps in a closure. Any other tool has only a schema."""
    invoke = getattr(tool.on_invoke_tool, "_invoke_tool_impl", None)
    schema = inspect.getclosurevars(invoke).nonlocals.get("schema") if invoke else None
    if (model := getattr(schema, "params_pydantic_model", None)) is None:
        return SchemaParameters(tool.name, tool.params_json_schema)
    # Not the strict schema, which calls every argument required. The SDK validates objects.
    return ValidatedParameters(
        tool.name, model.model_json_schema(), lambda text: model.model_validate(json.loads(text))
    )
