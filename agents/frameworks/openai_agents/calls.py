"""Runs one recorded call through the SDK's own executor, with its guardrails and hooks."""

import json
from asyncio import CancelledError
from copy import copy
from typing import Any

from openai.types.responses import ResponseFunctionToolCall

from signoff.agents.errors import OutcomeUnknown
from signoff.agents.frameworks.adapter import needs_extra
from signoff.agents.frameworks.attempt import AsksApproval, Attempt, NotRun, ToolFailed
from signoff.agents.frameworks.openai_agents.installation import EXTRA
from signoff.agents.user_code.calls import describe

with needs_extra(EXTRA):
    from agents.agent import Agent
    from agents.exceptions import ToolInputGuardrailTripwireTriggered
    from agents.items import ItemHelpers
    from agents.lifecycle import RunHooks
    from agents.run_config import RunConfig
    from agents.run_context import RunContextWrapper
    from agents.run_internal.agent_bindings import bind_public_agent
    from agents.run_internal.run_steps import ToolRunFunction
    from agents.run_internal.tool_execution import execute_function_tool_calls
    from agents.tool import (
        FunctionTool,
        default_tool_error_function,
        invoke_function_tool,
        maybe_invoke_function_tool_failure_error_function,
        set_function_tool_failure_error_function,
    )
    from agents.tool_context import ToolContext

_LEFT_OUT = "[An image or a file was left out.]"


async def run_call(
    attempt: Attempt,
    tool: FunctionTool,
    agent: Agent[Any],
    context: RunContextWrapper[Any],
    hooks: RunHooks[Any],
    config: RunConfig,
) -> Any:
    if tool.name not in [each.name for each in await agent.get_all_tools(context)]:
        raise NotRun("It is not enabled.")
    guard = _Guard(attempt, tool)
    guarded = copy(tool)
    guarded.on_invoke_tool = guard.invoke
    if attempt.approved:
        guarded.needs_approval = False
    call = ResponseFunctionToolCall(
        type="function_call", call_id=attempt.id, name=tool.name, arguments=guard.written
    )
    try:
        (result,), _, _ = await execute_function_tool_calls(
            bindings=bind_public_agent(agent),
            tool_runs=[ToolRunFunction(call, guarded)],
            hooks=hooks,
            context_wrapper=context,
            config=config,
        )
    except ToolInputGuardrailTripwireTriggered as tripped:
        raise NotRun(f"The guardrail {tripped.guardrail.get_name()} stopped it.") from None
    if result.run_item and result.run_item.type == "tool_approval_item":
        raise AsksApproval
    if not guard.began:  # A guardrail answered in its place.
        raise NotRun(str(result.output))
    if guard.error:
        raise guard.error if result.output == describe(guard.error) else ToolFailed(result.output)
    if parts := ItemHelpers._convert_tool_output_as_structured(result.output):
        return "\n".join(it["text"] if it["type"] == "input_text" else _LEFT_OUT for it in parts)
    return result.output


class _Guard:
    """Sits between a tool and its failure_error_function, which makes an error a plain result."""

    def __init__(self, attempt: Attempt, tool: FunctionTool) -> None:
        self._attempt, self._tool = attempt, tool
        self._bare = set_function_tool_failure_error_function(copy(tool), None)
        self._bare.timeout_seconds = None  # The executor keeps the time, outside this guard.
        self.written = json.dumps(attempt.arguments, ensure_ascii=False)
        self.began = False
        self.error: Exception | None = None

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        self.began, unchanged = True, arguments == self.written
        try:
            with self._attempt.body(context.tool_call_id, self._tool.name, unchanged=unchanged):
                return await invoke_function_tool(
                    function_tool=self._bare, context=context, arguments=arguments
                )
        except (CancelledError, OutcomeUnknown):
            raise
        except Exception as error:
            self.error = error
            said = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=context, error=error
            )
            is_default = said in (None, default_tool_error_function(context, error))
            return describe(error) if is_default else said
        except BaseException as error:
            # A wait or an exit must not end one of the SDK's tasks. The attempt raises it again.
            raise ToolFailed(describe(error)) from None
