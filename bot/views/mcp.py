"""An agent's tools and one call of them, as the API's JSON for `signoff mcp`."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.journal import entries as e
from signoff.agents.journal.results import result_text
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.agents.schemas.masking import Masker
from signoff.agents.schemas.secret_places import leaves
from signoff.store.threads.journals import StoredThread

# How long an outcome that no client has collected still answers the same call.
_KEPT_AFTER_A_WAIT = timedelta(days=7)
_KEPT_AFTER_AN_EFFECT = timedelta(minutes=15)
_KEPT_IF_SAFE_TO_REPEAT = timedelta(minutes=1)


def tools_view(agent: Agent, tools: Sequence[AnyTool], absent: Sequence[str]) -> dict[str, Any]:
    listed = [
        {
            "name": tool.name,
            "description": tool.description,
            "schema": tool.parameters.public_schema,
            "approval": _when_gated(tool),
            "risk": tool.risk,
        }
        for tool in tools
    ]
    return {"agent": agent.name, "tools": listed, "absent_servers": list(absent)}


def _when_gated(tool: AnyTool) -> str:
    if not tool.gates:
        return "never"
    return "sometimes" if all(gate.when for gate in tool.gates) else "always"


def call_view(thread: StoredThread) -> dict[str, Any]:
    state, row = thread.state, thread.row
    (call,) = state.calls.values()
    status, result = _status(state, call), call.progress.result
    posted = result.wish.files if result and result.wish else []
    masker = _masker(state, call)
    return {
        "id": row.id,
        "status": status,
        "tool": call.name,
        "waits_for": _waits_for(thread, call) if status == "pending" else None,
        "text": None if status == "pending" else masker.text(_text(state, call)),
        "approved_by": list(call.approved_by) if call.progress.attempts else [],
        "files": [masker.text(file.name) for file in posted],
        "asked_at": thread.journal.entries[0].at.isoformat(timespec="seconds"),
        "kept_for": seconds_kept(thread),
        "link": row.link,
    }


def seconds_kept(thread: StoredThread) -> float | None:
    """How much longer its outcome answers the same call. None while it has no outcome."""
    if not thread.state.info.ending:
        return None
    (call,) = thread.state.calls.values()
    progress = call.progress
    if progress.waits or (progress.attempts and not progress.result):
        kept = _KEPT_AFTER_A_WAIT
    elif progress.attempts and not progress.repeatable:
        kept = _KEPT_AFTER_AN_EFFECT
    else:
        kept = _KEPT_IF_SAFE_TO_REPEAT
    return max((_ended_at(thread) + kept - thread.journal.clock()).total_seconds(), 0)


def _ended_at(thread: StoredThread) -> datetime:
    entries = thread.journal.entries
    return max(each.at for each in entries if not isinstance(each, e.Collected | e.Signalled))


def _status(state: State, call: Call) -> str:
    if not state.info.ending:
        return "pending"
    if (result := call.progress.result) is None:
        return state.info.ending
    if result.outcome in ("ok", "error", "responded"):
        return result.outcome
    if result.outcome != "rejected":
        return "refused"
    return "expired" if any(each.verdict == "expired" for each in call.decisions) else "rejected"


def _waits_for(thread: StoredThread, call: Call) -> str:
    if call.open_wait:
        return call.open_wait.terms.kind
    return {"held": "operator", "parked": "outage"}.get(thread.row.status, "tool")


def _text(state: State, call: Call) -> str:
    progress = call.progress
    if progress.result:
        return result_text(call)
    if progress.late:
        fate = f"The tool had started, and it returned: {progress.late.content}"
    elif progress.attempts:
        fate = "The tool had started, so it may have taken effect."
    else:
        fate = "The tool did not run."
    reason = f" Reason: {state.info.error}" if state.info.error else ""
    how = "was cancelled" if state.info.ending == "cancelled" else "failed"
    return f"The call {how}. {fate}{reason}"


def _masker(state: State, call: Call) -> Masker:
    """Hides the secrets that the client didn't send: a default's, or those of an edit."""
    sent = set(leaves(json.loads(call.written)))
    return Masker(each for each in state.info.valid_secrets if each not in sent)
