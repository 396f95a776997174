"""The next move for one call: a result, a wait, a sub-agent, a handoff, or its tool."""

from collections.abc import Callable
from functools import partial

from signoff.agents.approvals.gates import ask_about_outcome, authorize, check_gates, not_run
from signoff.agents.arguments.parameters import Arguments
from signoff.agents.definitions.agent import AgentTool, HandoffTool
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Call
from signoff.agents.limits import fit_result
from signoff.agents.loop.client_tools import client_tools
from signoff.agents.loop.work import RunTool
from signoff.agents.workflows.forks import repeat_of
from signoff.agents.workflows.handoffs import hand_off
from signoff.agents.workflows.transitions import StateScope

# An idempotent tool that keeps timing out goes to people like any other.
MAX_UNATTENDED_ATTEMPTS = 3
_RAN = ("ok", "error")
_CRASHED = "The worker stopped while the tool was running."
_RESTORED = "The store was restored from a backup, and this call may have run since that was made."


class CallPlanner:
    def __init__(
        self, journal: Journal, catalog: Catalog, leave_if_known_elsewhere: Callable[..., None]
    ) -> None:
        self._journal = journal
        self._catalog = catalog
        self._leave_if_known_elsewhere = leave_if_known_elsewhere
        self.awaited: set[str] = set()  # The servers without which some move couldn't be planned.

    def next(self, call: Call) -> RunTool | e.Entry | None:
        move = self._next(call)
        if self._was_tried(call) and isinstance(move, e.Returned) and move.outcome not in _RAN:
            # A retry that can't go ahead must not tell the model that nothing ever ran.
            move.content = (
                "Error: an earlier attempt may have taken effect, and no retry was made. "
                f"As for the retry: {move.content}"
            )
        return move

    def is_offered(self, call: Call) -> bool:
        tool = self._catalog.tool_at(call.caller.path, call.name)
        return tool is not None and self._check_offered(call, tool) is None

    def _was_tried(self, call: Call) -> bool:
        is_restored = self._journal.state.info.restored
        return call.progress.vouched and bool(call.progress.attempts or is_restored)

    def _next(self, call: Call) -> RunTool | e.Entry | None:
        progress, catalog = call.progress, self._catalog
        if progress.result or call.frame:
            return None
        if settled := _settled_outcome(call, self._was_tried(call)):
            return settled
        if call.open_wait and call.open_wait.terms.kind != "approval":
            return None
        absent = catalog.absent_at(call.caller.path)
        tool = catalog.tool_at(call.caller.path, call.name)
        if tool and tool.name != call.name and not (progress.waits or progress.attempts):
            return self._no_such_tool(call)  # Its former name is only for calls made back then.
        if tool is None and absent:
            if not call.open_wait:
                self.awaited.update(absent)
            return None
        if tool is None:
            self._leave_if_known_elsewhere(*catalog.first_missing([*call.caller.path, call.name]))
        if not progress.doubts:
            return self._next_with_tool(call, tool) if tool else self._no_such_tool(call)
        if tool and _may_repeat(call, tool):
            move = self._next_with_tool(call, tool)
            if not isinstance(move, e.Returned):  # "Not run" would be a guess by now.
                return move
        return ask_about_outcome(self._journal, catalog, call, tool, progress.doubts[-1].why)

    def _next_with_tool(self, call: Call, tool: AnyTool) -> RunTool | e.Entry | None:
        journal, catalog = self._journal, self._catalog
        if refusal := authorize(journal, catalog, call, tool) or self._check_offered(call, tool):
            return refusal
        if call.open_wait and call.progress.fingerprint == tool.parameters.fingerprint:
            return None  # Its validators run again when the wait is over.
        if isinstance(tool, HandoffTool) and _awaits_its_turn(call):
            return None
        try:
            arguments = self._arguments(call, tool)
        except InvalidArguments as error:
            return _invalid(call, error)
        if call.open_wait:
            return None
        has_effect = not isinstance(tool, AgentTool)
        if journal.state.info.restored and has_effect and not call.progress.vouched:
            return e.Doubted(call=call.id, why=_RESTORED)
        stop = check_gates(journal, catalog, call, tool, arguments, self._leave_if_known_elsewhere)
        if isinstance(stop, e.Returned | e.Noted):
            return stop
        repeat = repeat_of(journal, call, tool)
        if not (stop or repeat.is_accepted):
            stop = ask_about_outcome(journal, catalog, call, tool, repeat.warning)
        if stop:
            if repeat.runs:
                stop.wait.why, stop.wait.repeats = repeat.warning, repeat.runs
            return stop
        if isinstance(tool, HandoffTool):
            # Last, so that the receiver's history has a result for every call.
            others = (each for each in call.caller.calls if each is not call)
            is_last = all(each.progress.result for each in others)
            return hand_off(journal, catalog, call, tool) if is_last else None
        return RunTool(call, tool, arguments) if has_effect else self._delegate(call)

    def _check_offered(self, call: Call, tool: AnyTool) -> e.Returned | None:
        frame = call.caller
        agent, state = self._catalog.agents[frame.agent], self._journal.state
        if state.is_mcp_call:
            if state.info.collected_by:  # An admin's retry. The client may have called again.
                return not_run(call, "its client has been told that it failed.")
            if tool not in client_tools(agent):
                return not_run(call, f"{tool.name} is no longer offered to MCP clients.")
        if isinstance(tool, HandoffTool):
            edges = (it for it in frame.calls if isinstance(agent.find_tool(it.name), HandoffTool))
            rule = "only the thread's owner hands it off, and to one agent at a time."
            return not_run(call, rule) if frame.opened_by or next(edges) is not call else None
        why = None
        if tool not in agent.offered(frame.step):
            why = f"{tool.name} is not offered in the step {frame.step}"
        elif tool.moves_to:
            scope = StateScope.of(self._catalog, call)
            why = scope.why_not(tool.moves_to) if scope else f"{agent.name} has no steps"
        if why is None:
            return None
        return e.Returned(call=call.id, content=f"Not run: {why}.", outcome="out_of_step")

    def _arguments(self, call: Call, tool: AnyTool) -> Arguments:
        if call.progress.arguments is None:
            return tool.parameters.parse(call.written)
        try:
            return tool.parameters.restore(call.progress.arguments)
        except InvalidArguments:
            fingerprint = call.progress.fingerprint
            if fingerprint != tool.parameters.fingerprint:
                self._leave_if_known_elsewhere(call.caller.agent, call.name, fingerprint)
            raise

    def _no_such_tool(self, call: Call) -> e.Returned:
        frame = call.caller
        agent = self._catalog.agent_at(frame.path)
        if agent is None or call.progress.waits:
            return not_run(call, f"{call.name} was removed while this call waited.")
        offered = agent.offered(frame.step, is_owner=not frame.opened_by)
        names = ", ".join(tool.name for tool in offered) or "none"
        content = f"Error: there is no tool named {call.name}. The tools are: {names}."
        return e.Returned(call=call.id, content=content, outcome="invalid")

    def _delegate(self, call: Call) -> e.Entry:
        for levels, frame in enumerate(reversed(call.caller.lineage), start=1):
            limit = self._catalog.agents[frame.agent].max_depth
            if levels > limit:
                return e.Failed(
                    why=f"{frame.agent} reached its limit of {limit} levels of sub-agents. "
                    "If the work needs more, raise Agent(max_depth=...)."
                )
        return e.Delegated(call=call.id)


def _settled_outcome(call: Call, was_tried: bool) -> e.Entry | None:
    """The entry that a late result, a crash or a person's decision calls for, if any."""
    progress = call.progress
    # An earlier attempt's error says nothing about a later attempt.
    if (late := progress.late) and (late.outcome == "ok" or late.attempt == progress.attempts):
        return e.Returned(call=call.id, content=late.content, outcome=late.outcome, wish=late.wish)
    if progress.running:
        return e.Doubted(call=call.id, why=_CRASHED, crashed=True)
    decision = progress.waits[-1].resolution if progress.waits else None
    if decision is None:
        return None
    reason = f" Reason: {decision.reason}" if decision.reason else ""
    fate = "it stopped" if was_tried else "it did not run"
    by, result = decision.by, partial(e.Returned, call=call.id)
    match decision.verdict:
        case "reject":
            return result(content=f"Rejected by {by}, so {fate}.{reason}", outcome="rejected")
        case "expired":
            content = f"Rejected: nobody approved it before it expired, so {fate}."
            return result(content=content, outcome="rejected")
        case "respond":
            words = f"These are their words, not the tool's result: {decision.reason}"
            return result(content=f"Not run: {by} responded instead. {words}", outcome="responded")
        case "done":
            content = f"Marked done by {by}: it took effect, but its result was lost.{reason}"
            return result(content=content)
        case "failed":
            content = f"Error: marked failed by {by}: it did not take effect.{reason}"
            return result(content=content, outcome="error")
    return None


def _awaits_its_turn(handoff: Call) -> bool:
    """Whether it was screened with the other calls, needed no card, and some are still open."""
    others = [each for each in handoff.caller.calls if each is not handoff]
    have_begun = any(it.progress.waits or it.progress.attempts or it.frame for it in others)
    are_done = all(each.progress.result for each in others)
    return have_begun and not (are_done or handoff.progress.waits)


def _may_repeat(call: Call, tool: AnyTool) -> bool:
    # Crashes aren't counted here: they may be a neighbour's fault, and the store limits them.
    gave_up = sum(not doubt.crashed for doubt in call.progress.doubts) >= MAX_UNATTENDED_ATTEMPTS
    return tool.idempotent and call.progress.repeatable and not gave_up


def _invalid(call: Call, error: InvalidArguments) -> e.Returned:
    if call.progress.arguments is not None:
        why = f"{call.name} changed while this call waited, and its arguments no longer fit"
        return not_run(call, f"{why} ({error}).")
    content = fit_result(f"Error: invalid arguments. {error}")
    return e.Returned(call=call.id, content=content, outcome="invalid")
