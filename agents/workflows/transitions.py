"""Moves an agent's state and step. Only a tool that succeeded or a verified signal gets here."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from signoff.agents.arguments.parameters import JsonObject, exact_json
from signoff.agents.definitions.agent import Agent, SubAgentTool
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.context import Replay, ToolContext
from signoff.agents.definitions.files import File
from signoff.agents.definitions.steps import Signal, reachable
from signoff.agents.errors import InvalidArguments, OverLimit, Refused
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import EarlierCall, Journal, idempotency_key
from signoff.agents.journal.material import FileInfo
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call, Frame
from signoff.agents.limits import MAX_KEPT_SIGNALS, storable
from signoff.agents.user_code.calls import FAILURES, waiting_for
from signoff.agents.workflows import typed_state
from signoff.agents.workflows.earlier_calls import earlier_calls
from signoff.agents.workflows.note_access import note_access


@dataclass(frozen=True)
class StateScope:
    """The state that a call works on: the nearest one above it, as far as it was handed down."""

    frame: Frame
    agent: Agent
    writable: frozenset[str] | None  # None is all of it.

    @classmethod
    def of(cls, catalog: Catalog, call: Call) -> "StateScope | None":
        writable = None
        for frame in reversed(call.caller.lineage):
            agent = catalog.agent_at(frame.path)
            if agent and (agent.state or agent.steps):
                return cls(frame, agent, writable)
            link = catalog.tool_at(frame.path[:-1], frame.agent) if frame.opened_by else None
            given = frozenset(link.writes if isinstance(link, SubAgentTool) else ())
            writable = given if writable is None else writable & given
        return None

    def why_not(self, move: str) -> str | None:
        step = self.agent.step(self.frame.step)
        if step is None:
            return f"{self.agent.name} has no step to move from"
        return None if move in step.next else f"{step.name} doesn't lead to {move}"

    def change(self, changes: e.PendingChanges, actor: str) -> e.Changed:
        frame, agent = self.frame, self.agent
        for key in (key for update in changes.updates for key in update):
            if self.writable is not None and key not in self.writable:
                raise InvalidArguments({key: "This sub-agent was not given it to write"})
            if agent.state is None:
                raise InvalidArguments({key: f"{agent.name} has no state"})
        if changes.move and (why := self.why_not(changes.move)):
            raise InvalidArguments({"": why})
        return _change(frame, agent, changes, actor)


def _change(frame: Frame, agent: Agent, changes: e.PendingChanges, actor: str) -> e.Changed:
    new = typed_state.updated(agent.state, frame.values, changes.updates) if agent.state else {}
    step = agent.step(changes.move)
    return e.Changed(
        frame=frame.id,
        values=new,
        step=changes.move,
        fresh=bool(step and step.fresh),
        actor=actor,
        reason=changes.reason,
        secrets=typed_state.secrets_in(agent.state, new) if agent.state else (),
    )


def record_with_changes(journal: Journal, catalog: Catalog, entry: e.Entry) -> None:
    """Record an entry. A successful result first brings its change of state or step."""
    if isinstance(entry, e.Returned) and entry.outcome == "ok":
        _record_changes(journal, catalog, entry)
    journal.record(entry)


def _record_changes(journal: Journal, catalog: Catalog, result: e.Returned) -> None:
    """Record what a call changes. If any part of that is refused, none of it is made."""
    call = journal.state.calls[result.call]
    changes = (result.wish or e.PendingChanges()).model_copy()
    tool = catalog.tool_at(call.caller.path, call.name)
    changes.move = changes.move or (tool.moves_to if tool else None)
    changes.reason = changes.reason or f"{call.name} succeeded"
    if not (changes.updates or changes.move):
        return
    try:
        if (scope := StateScope.of(catalog, call)) is None:
            raise InvalidArguments({"": f"{call.caller.agent} has no state and no steps"})
        journal.record(scope.change(changes, "/".join((*call.caller.path, call.name))))
    except FAILURES as error:  # The effect has happened, so nothing may lose its result.
        why = storable(str(error) if isinstance(error, InvalidArguments) else type(error).__name__)
        journal.record(e.Misstep(actor=call.name, why=why))
        result.content += f"\n(That took effect, but the state and the step are unchanged: {why}.)"


def _files_for(state: State, call: Call) -> list[FileInfo]:
    """The thread's files, less those sent since the call's card, which its approvers never saw.

    A tool that has asked the requester something gets those too, as they may be the answer.
    """
    if not call.approvals or call.answers:
        return state.info.files
    later = state.info.material[call.approvals[0].material :]
    unseen = {file.id for each in later for file in each.files}
    return [each for each in state.info.files if each.id not in unseen]


def context_of(
    journal: Journal, catalog: Catalog, call: Call, changes: e.PendingChanges | None = None
) -> ToolContext:
    """A call's context: a tool's if it is given `changes` to fill in, and otherwise a policy's."""
    key, scope = idempotency_key(journal.thread_id, call.id), StateScope.of(catalog, call)
    model, saved = (scope.agent.state, scope.frame.values) if scope else (None, {})

    def earlier(tool: str | None, within: timedelta | None, where: JsonObject) -> list[EarlierCall]:
        since = journal.clock() - within if within else None
        with waiting_for("the database"):
            found = earlier_calls(journal, catalog, tool or call.name, since, where)
        return [each for its_key, each in found.items() if its_key != key]

    tool = catalog.tool_at(call.caller.path, call.name)
    may_stop = changes is not None and tool is not None and tool.idempotent
    return ToolContext(
        idempotency_key=key,
        requester=journal.state.info.requester,
        approvers=call.approved_by,
        thread_id=journal.thread_id,
        thread_link=journal.link,
        step=scope.frame.step if scope else None,
        files=tuple(File.of(each, journal.history) for each in _files_for(journal.state, call)),
        _store=journal.history,
        _state=lambda: typed_state.read(model, saved) if model else None,
        _history=earlier,
        _call=call,
        _notes=lambda fallback: note_access(journal, catalog, call, fallback),
        _changes=changes,
        _replay=Replay(call.answers, call.sleeps) if may_stop else None,
    )


def take_due_signal(state: State, agent: Agent) -> e.Changed | e.Misstep | None:
    """The change made by the earliest kept signal that the current step waits for, if any."""
    step = agent.step(state.root.step)
    for kept in sorted(state.info.signals, key=lambda each: each.happened_at):
        if step and (signal := step.signal(kept.name)):
            actor, reason = f"signal {kept.name}", f"{kept.name} arrived"
            changes = e.PendingChanges(updates=[kept.data], move=signal.to, reason=reason)
            try:
                change = _change(state.root, agent, changes, actor)
            except InvalidArguments as error:
                return e.Misstep(actor=actor, why=str(error), signal=kept.key)
            return change.model_copy(update={"signal": kept.key})
    return None


def receive(
    state: State, catalog: Catalog, name: str, data: JsonObject, key: str, happened_at: datetime
) -> e.Signalled:
    """The entry for a verified signal. One that comes too late says so, and will do nothing."""
    owner = catalog.agents.get(state.root.agent)
    steps = owner.steps if owner else ()
    signal = next(filter(None, (step.signal(name) for step in steps)), None)
    arrival = e.Signalled(name=name, key=key, happened_at=happened_at)
    if state.info.ending in ("done", "cancelled") or state.info.erased:
        arrival.refused = "The thread has ended."
    elif state.is_mcp_call:
        arrival.refused = "This is one call from an MCP client, which takes no signals."
    elif owner is None or signal is None:
        names = dict.fromkeys(each.name for step in steps for each in step.signals)
        known = ", ".join(names) or "none"
        raise UnknownSignal(f"{state.root.agent} takes no such signal. It takes: {known}.")
    else:
        ahead = reachable(steps, owner.step(state.root.step) or steps[0])
        if not (signal := next(filter(None, (step.signal(name) for step in ahead)), None)):
            arrival.refused = "The thread is past every step that takes this signal."
        elif len(state.info.signals) >= MAX_KEPT_SIGNALS:
            raise OverLimit(
                f"The thread keeps {MAX_KEPT_SIGNALS} early signals already, which is the limit."
            )
        else:
            arrival.data = _payload(signal, data)
            if owner.state:
                typed_state.updated(owner.state, state.root.values, [arrival.data])
                arrival.secrets = typed_state.secrets_in(owner.state, arrival.data)
    return arrival


class UnknownSignal(Refused):
    """No step of the thread's owner takes a signal of this name."""


def _payload(signal: Signal, data: JsonObject) -> dict[str, Any]:
    if (model := signal.payload) is None:
        return {}
    text = json.dumps(data)
    sent = typed_state.guarded(
        model, lambda: model.model_validate_json(text).model_dump(exclude_unset=True)
    )
    return {key: exact_json(key, value) for key, value in sent.items()}
