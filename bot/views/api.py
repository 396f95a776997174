"""An approval, a thread and a list of threads, as the API's JSON."""

from typing import Any

from signoff.agents.definitions.api_approvals import API, status_of
from signoff.agents.journal.entries import HandedOff
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.bot.views.threads import ThreadList
from signoff.store.search.terms import approval_states, approvers_of
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import NoSuchThread


def approval_view(thread: StoredThread) -> dict[str, Any]:
    """An API approval. Its caller runs the action, so like a tool it gets the arguments intact."""
    state, row = thread.state, thread.row
    if state.info.asked is None:
        raise NoSuchThread(f"{row.id} that is an approval, or retention has erased it")
    (call,), status = state.calls.values(), status_of(state)
    progress, by, reason = call.progress, [], ""
    last = call.decisions[-1] if call.decisions else None
    if status == "approved":
        by = list(call.approved_by)
    elif status == "cancelled":
        reason = state.info.error or ""
    elif last and last.verdict in ("reject", "respond"):
        by, reason = [last.by or ""], last.reason
    elif status == "rejected" and progress.result:  # By its policy.
        reason = progress.result.content
    return {
        "id": row.id,
        "status": status,
        "action": state.info.asked.action,
        "arguments": call.shown_arguments,
        "edited": progress.revision > 1,
        "requester": _person(row.requester),
        "decided_by": by,
        "reason": state.masker.text(reason) or None,
        "link": row.link,
    }


def thread_view(thread: StoredThread) -> dict[str, Any]:
    state, row, masker = thread.state, thread.row, thread.state.masker
    waits = [
        {
            "kind": terms.kind,
            "tool": terms.tool,
            "arguments": masker.arguments(terms.arguments),
            "signals": list(terms.signals),
        }
        for terms in (wait.terms for wait in state.open_waits)
    ]
    return {
        "id": row.id,
        "status": row.status,
        "agent": row.agent,
        "owner": state.root.agent,
        "requester": _person(row.requester),
        "step": state.root.step,
        "state": masker.arguments(state.root.values),
        "waits_for": waits,
        "approvals": [_approval(state, call) for call in state.calls.values() if call.approvals],
        "handoffs": _handoffs(thread),
        "answer": masker.value(state.info.answer),
        "error": masker.value(state.info.error),
        "link": row.link,
    }


def list_view(found: ThreadList) -> dict[str, Any]:
    threads = [
        {
            "id": each.id,
            "status": each.status,
            "agent": each.agent,
            "owner": each.owner,
            "requester": _person(each.requester),
            "step": each.step,
            "title": each.request,
            "created_at": each.created_at.isoformat(),
            "updated_at": each.updated_at.isoformat(),
            "link": each.link,
        }
        for each in found.threads
    ]
    last = found.threads[-1].id if found.has_more else None
    return {"threads": threads, "next": last, "notes": list(found.notes)}


def _approval(state: State, call: Call) -> dict[str, Any]:
    status, *edited = approval_states(call)
    return {
        "tool": call.name,
        "status": status,
        "edited": bool(edited),
        "approvers": sorted(approvers_of(state, call)),
    }


def _handoffs(thread: StoredThread) -> list[dict[str, Any]]:
    found, owner, masker = [], thread.row.agent, thread.state.masker
    for entry in thread.journal.entries:
        if isinstance(entry, HandedOff):
            receipt = masker.arguments(entry.receipt.model_dump()) if entry.receipt else None
            at = entry.at.isoformat()
            found.append({"from": owner, "to": entry.to, "at": at, "receipt": receipt})
            owner = entry.to
    return found


def _person(requester: str) -> str | None:
    return None if requester == API else requester
