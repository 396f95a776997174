"""Runs an agent of the OpenAI Agents SDK under Signoff."""

import json
import re
from copy import copy, deepcopy
from dataclasses import replace
from secrets import token_hex
from typing import Any, Literal, Unpack, get_args

from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.context import as_text
from signoff.agents.definitions.engine import Reply
from signoff.agents.definitions.tools import is_name
from signoff.agents.errors import DefinitionError, ModelError
from signoff.agents.frameworks.adapter import Adapter, Options, needs_extra
from signoff.agents.frameworks.attempt import Attempt
from signoff.agents.frameworks.history import GAP
from signoff.agents.frameworks.memory import Ask
from signoff.agents.frameworks.openai_agents.calls import run_call
from signoff.agents.frameworks.openai_agents.history import ItemHistory, Items, text_of
from signoff.agents.frameworks.openai_agents.installation import EXTRA
from signoff.agents.frameworks.openai_agents.model import WantsTools, WatchedModel
from signoff.agents.frameworks.openai_agents.tools import described, function_tools
from signoff.agents.frameworks.turn import AssistantText, ToolResult, Turn, UserText
from signoff.agents.limits import MAX_MODEL_CALLS
from signoff.agents.models.quirks import Quirk
from signoff.agents.user_code.calls import describe

with needs_extra(EXTRA):
    from agents.agent import Agent as TheirAgent
    from agents.exceptions import InputGuardrailTripwireTriggered, OutputGuardrailTripwireTriggered
    from agents.guardrail import InputGuardrail
    from agents.lifecycle import RunHooks, RunHooksBase
    from agents.run import Runner
    from agents.run_config import RunConfig
    from agents.run_context import RunContextWrapper
    from agents.run_internal.guardrails import run_output_guardrails
    from agents.run_internal.turn_preparation import get_model
    from agents.run_internal.turn_resolution import (
        check_for_final_output_from_tools,
        run_final_output_hooks,
    )
    from agents.tool import FunctionTool, FunctionToolResult
    from agents.tracing import Trace, trace
    from agents.util._approvals import evaluate_function_tool_approval

Tracing = Literal["off", "redacted", "full"]
_HISTORY = ItemHistory()


def wrap(
    agent: TheirAgent[Any],
    *,
    name: str | None = None,
    context: Any = None,
    hooks: RunHooks[Any] | None = None,
    run_config: RunConfig | None = None,
    tracing: Tracing = "off",
    **options: Unpack[Options],
) -> Agent:
    """An SDK agent as one of Signoff's. Every thread gets the same `context`.

    `tracing` overrides `run_config`, whose default is to send OpenAI every argument and result.
    """
    name = name or _as_name(getattr(agent, "name", ""))
    if tracing not in get_args(Tracing):
        raise DefinitionError('tracing= takes "off", "redacted" or "full".')
    if not isinstance(run_config, RunConfig | None):
        raise DefinitionError("run_config= takes an agents.RunConfig.")
    config = replace(
        run_config or RunConfig(),
        tracing_disabled=tracing == "off",
        trace_include_sensitive_data=tracing == "full",
    )
    tools = function_tools(name, agent, config, options)
    options.setdefault("description", agent.handoff_description or "")
    engine = _OpenAIAgents(agent, tools, context, hooks or RunHooksBase(), config)
    return engine.as_agent(name, [described(each) for each in tools], options)


def _as_name(title: str) -> str:
    """The SDK's names are titles, such as "Billing agent"."""
    return title if is_name(title) else "_".join(re.findall("[a-z0-9]+", title.lower())) or "agent"


class _OpenAIAgents(Adapter):
    name = EXTRA
    overflow_remedy = "Have the SDK shorten the history, with a call_model_input_filter."

    def __init__(
        self,
        agent: TheirAgent[Any],
        tools: list[FunctionTool],
        context: Any,
        hooks: RunHooks[Any],
        config: RunConfig,
    ) -> None:
        # What is added to their agent later has not been checked, and has no gates.
        self._agent = copy(agent)
        vars(self._agent).update(tools=list(tools), handoffs=[], mcp_servers=[])
        self._tools = {each.name: each for each in tools}
        self._context, self._hooks, self._config = context, hooks, config
        self._quirks: set[Quirk] = set()
        self.model = [agent.model, config.model, config.model_provider]

    def _trace(self, group: str) -> Trace:
        """Runs that a guardrail or a tool starts join this trace, so they are off if it is."""
        config = self._config
        return trace(
            config.workflow_name,
            group_id=config.group_id or group,
            metadata=config.trace_metadata,
            tracing=config.tracing,
            disabled=config.tracing_disabled,
        )

    async def run_tool(self, attempt: Attempt) -> Any:
        tool, context = self._tools[attempt.name], RunContextWrapper(self._context)
        with self._trace(attempt.memory.state().get("group", "")):
            return await run_call(attempt, tool, self._agent, context, self._hooks, self._config)

    async def take_turn(self, turn: Turn) -> Reply:
        saved = _HISTORY.kept(turn.state.get("messages", []), turn)
        history = [*saved, *_HISTORY.write(turn.unseen)]
        # The SDK makes its prompt cache's key from this, or else a new one for every run.
        group = turn.state.get("group") or token_hex(16)
        has_results = bool(turn.unseen) and isinstance(turn.unseen[0], ToolResult)
        model = WatchedModel(
            get_model(self._agent, self._config),
            self._quirks,
            frees_tool_choice=turn.is_for_summary
            or (has_results and self._agent.reset_tool_choice),
        )
        try:
            with self._trace(group):
                if (text := await self._answer_from_results(turn)) is None:
                    text, reply = await self._ask_model(turn, history, model, group)
                else:
                    (reply,) = _HISTORY.write([AssistantText(text, [])])
        except (InputGuardrailTripwireTriggered, OutputGuardrailTripwireTriggered) as tripped:
            what = "request" if isinstance(tripped, InputGuardrailTripwireTriggered) else "answer"
            guardrail = tripped.guardrail_result.guardrail.get_name()
            raise ModelError(f"The guardrail {guardrail} stopped the {what}.") from None
        state = {"messages": [*history, reply], "group": group}
        tokens = (model.usage.input_tokens, model.usage.output_tokens)
        return turn.reply(text, state, tokens, model.name, model.is_cut)

    async def _answer_from_results(self, turn: Turn) -> str | None:
        """The answer, if `tool_use_behavior` takes it from the new results and asks no model."""
        results = [
            FunctionToolResult(self._tools[each.name], each.text, None)
            for each in turn.unseen
            if isinstance(each, ToolResult) and not each.failed and each.name in self._tools
        ]
        if len(results) < len(turn.unseen):  # A rejection, an error or a message needs the model.
            return None
        agent, context = self._agent, RunContextWrapper(self._context)
        ending = await check_for_final_output_from_tools(agent, results, context)
        if not ending.is_final_output:
            return None
        guardrails = [*agent.output_guardrails, *(self._config.output_guardrails or ())]
        await run_final_output_hooks(agent, self._hooks, context, ending.final_output)
        await run_output_guardrails(guardrails, agent, ending.final_output, context)
        return as_text(ending.final_output)

    async def _ask_model(
        self, turn: Turn, history: list[Items], model: WatchedModel, group: str
    ) -> tuple[str, Items]:
        """The reply's text, and its items as they are kept."""
        agent = copy(self._agent)
        config = replace(self._config, model=model.model, group_id=self._config.group_id or group)
        said = GAP.join(each.text for each in turn.unseen if isinstance(each, UserText))
        guardrails = [*agent.input_guardrails, *(config.input_guardrails or ())]
        config.input_guardrails = None
        agent.input_guardrails = [_checking(said, each) for each in guardrails if said]
        if turn.is_for_summary:  # Nobody asked for it, and it is no answer.
            agent.input_guardrails, agent.output_guardrails = [], []
            agent.output_type = config.output_guardrails = None
        try:
            result = await Runner.run(
                agent,
                deepcopy([item for each in _HISTORY.alternating(history) for item in each]),
                context=self._context,
                max_turns=MAX_MODEL_CALLS,
                hooks=self._hooks,
                run_config=config,
            )
        except WantsTools:
            result, context = None, RunContextWrapper(self._context, model.usage)
            if agent.hooks:
                await agent.hooks.on_llm_end(context, agent, model.responses[-1])
            await self._hooks.on_llm_end(context, agent, model.responses[-1])
        items: Items = [item for each in model.responses for item in each.to_input_items()]
        if result:
            return as_text(result.final_output), items
        return text_of(items), [await self._propose(turn, item) for item in items]

    async def _propose(self, turn: Turn, item: dict[str, Any]) -> dict[str, Any]:
        """Propose the item if it is a call, and return the item to keep."""
        if item.get("type") != "function_call":
            return item
        given_id, name, written = item.get("call_id"), item["name"], item.get("arguments") or "{}"
        ask = await self._ask_for(name, written, given_id or "")
        kept = turn.propose(given_id, name, written, ask)
        arguments = json.dumps(kept.arguments, ensure_ascii=False)
        return item | {"call_id": kept.id, "name": kept.name, "arguments": arguments}

    async def _ask_for(self, name: str, written: str, call_id: str) -> Ask | None:
        if (tool := self._tools.get(name)) is None:
            return None
        context = RunContextWrapper(self._context)
        try:
            verdict = await evaluate_function_tool_approval(tool, context, written, call_id)
        except Exception as error:
            return Ask(why=f"needs_approval raised {describe(error)}", raised=True)
        return None if verdict.outcome == "invoke" else Ask(why="")


def _checking(said: str, guardrail: InputGuardrail[Any]) -> InputGuardrail[Any]:
    """The guardrail, for the new words alone and before the model, whose calls end the run."""
    return InputGuardrail(
        lambda context, agent, _: guardrail.guardrail_function(context, agent, said),
        guardrail.get_name(),
        run_in_parallel=False,
    )
