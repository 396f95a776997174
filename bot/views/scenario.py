"""A finished thread as a scenario that plays it again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from signoff.agents.errors import Refused
from signoff.agents.journal import entries as e
from signoff.agents.journal.messages import calls_in, text_in
from signoff.agents.journal.state import State, changes
from signoff.agents.journal.tree import Call
from signoff.store.threads.journals import StoredThread

Data = dict[str, Any]

_NOTICEABLE = timedelta(minutes=1)


def as_scenario(thread: StoredThread) -> str:
    state, entries, row = thread.state, thread.journal.entries, thread.row
    if not state.info.ending:
        raise Refused(f"Thread {row.id} is {row.status}. Only a finished one makes a scenario.")
    if any(isinstance(each, e.Erased | e.Forked | e.Restored) for each in entries):
        raise Refused(f"Thread {row.id} was erased, forked or restored, so it can't be replayed.")
    if state.info.asked and state.info.client_call:
        raise Refused(f"Thread {row.id} is a coding agent's call, with no agent here to replay it.")
    votes = [each for each in entries if isinstance(each, e.Voted | e.Decided)]
    groups: dict[str, list[str]] = defaultdict(list)
    for group, person in dict.fromkeys((each.via, each.on_behalf_of or each.by) for each in votes):
        if group and person and group != person:
            groups[group].append(person)
    approvals = [wait.terms for wait in state.waits.values() if wait.terms.kind == "approval"]
    settlers = [each.by for each in votes if each.by and not each.via]
    scenario = {
        "agent": row.agent,
        "request": state.info.request,
        "requester": row.requester,
        "approvers": list(dict.fromkeys(each for terms in approvals for each in terms.approvers)),
        "admins": list(dict.fromkeys(["U0ADMIN", *settlers])),
        "groups": dict(groups),
        "allow_self": any(row.requester not in terms.barred for terms in approvals),
        "starts": entries[0].at.isoformat(),
        "tools": _stubs(state, entries),
        "timeline": [*_timeline(state, entries), {"expect": facts_of(thread)}],
    }
    if any(getattr(each, "outcome", None) == "denied" for each in entries):
        scenario["scopes"] = list(state.info.scopes)
    text = StringIO()
    if state.info.material:
        text.write("# The request came with quotations or files, which a scenario leaves out.\n")
    YAML().dump(state.masker.value(_without_blanks(scenario)), text)
    return text.getvalue()


def facts_of(thread: StoredThread) -> Data:
    """What a scenario can expect of a thread. These are not yet masked."""
    state = thread.state
    attempts = (each for each in thread.journal.entries if isinstance(each, e.Attempted))
    awaited = (wait.terms for wait in state.open_waits)
    return {
        "status": thread.row.status,
        "owner": state.root.agent,
        "step": state.root.step,
        "state": state.root.values,
        "ran": [state.calls[each.call].name for each in attempts],
        "waits_for": [name for it in awaited for name in it.signals or [it.tool or it.kind]],
    }


def _without_blanks(data: Data) -> Data:
    return {key: value for key, value in data.items() if value}


def _stubs(state: State, entries: Sequence[e.Entry]) -> dict[str, list[Data]]:
    stubs: dict[str, list[Data]] = defaultdict(list)
    running: set[str] = set()
    for entry in entries:
        if isinstance(entry, e.Attempted):
            running.add(entry.call)
        elif isinstance(entry, e.Returned | e.Doubted) and entry.call in running:
            running.remove(entry.call)
            stubs[state.calls[entry.call].name].append(_stub(state.calls[entry.call], entry))
    return dict(stubs)


def _stub(call: Call, end: e.Returned | e.Doubted) -> Data:
    terms = [wait.terms for wait in call.progress.waits]
    questions = [each for each in terms if each.kind == "question"]
    stub: Data = {
        "asks": [{"question": each.why, "choices": list(each.choices)} for each in questions],
        "sleeps_until": [str(each.expires_at) for each in terms if each.kind == "timer"],
    }
    if isinstance(end, e.Doubted):
        stub |= {"crash": True} if end.crashed else {"unknown": end.why}
    elif end.outcome != "ok":
        stub["error"] = end.content.removeprefix("Error: ").removeprefix(f"{call.name} raised ")
    else:
        wish = end.wish or e.PendingChanges()
        stub |= {"result": end.content, "update": wish.updates, "move": wish.move}
        stub["references"] = wish.references
    return _without_blanks(stub)


def _timeline(state: State, entries: Sequence[e.Entry]) -> Iterator[Data]:
    now, so_far = entries[0].at, State.after(entries[:1])
    for entry in entries[1:]:
        is_timed = isinstance(entry, e.Escalated) or (isinstance(entry, e.Decided) and not entry.by)
        item = _item(state, entry)
        if item and isinstance(entry, e.Answered | e.Reassigned):
            item |= _which(so_far, entry.wait)
        so_far.apply(entry)
        if is_timed or (item and not isinstance(entry, e.Replied) and entry.at - now > _NOTICEABLE):
            # Rounded up, or a deadline that was only just met would be missed.
            days, seconds = divmod(int((entry.at - now).total_seconds()) + 1, 86400)
            yield {"wait": f"{days}d {seconds}s".removeprefix("0d ")}
            now = entry.at
        if item:
            yield item


def _which(state: State, wait_id: str) -> Data:
    """Names a wait by its place among its tool's open ones, unless it is the first."""
    tool = state.waits[wait_id].terms.tool
    alike = (it for it in state.open_waits if it.is_for_people and tool in (None, it.terms.tool))
    nth = [wait.terms.id for wait in alike].index(wait_id) + 1
    return {"nth": nth} if nth > 1 else {}


def _item(state: State, entry: e.Entry) -> Data | None:
    match entry:
        case e.Replied(calls=()):
            return {"say": text_in(entry.items)}
        case e.Replied():
            calls = [
                {"call": slot.function["name"], "with": json.loads(slot.function["arguments"])}
                for slot in calls_in(entry.items)
            ]
            return calls[0] if len(calls) == 1 else {"calls": calls}
        case e.Voted() | e.Decided() if entry.by:
            return _decision(state, entry)
        case e.Signalled():
            reply = "refused" if entry.refused else None
            return _without_blanks({"signal": entry.name, "data": entry.data, "reply": reply})
        case e.Wrote():
            return {"write": entry.text}
        case e.Reassigned():
            return {"reassign": list(entry.to), "tool": state.waits[entry.wait].terms.tool}
        case e.Cancelled():
            return {"cancel": entry.why}
        case e.Retried():
            return {"retry": entry.why}
    return None


def _decision(state: State, entry: e.Voted | e.Decided) -> Data:
    terms = state.waits[entry.wait].terms
    by = entry.on_behalf_of or entry.by  # Nobody is away in a scenario.
    item: Data = {"decide": "approve", "by": by, "tool": terms.tool, "reason": entry.reason}
    if isinstance(entry, e.Decided):
        edited = changes(terms.arguments, entry.arguments) if entry.arguments else {}
        item["decide"] = entry.verdict
        item["edit"] = {name: new for name, (_, new) in edited.items()}
    return _without_blanks(item)
