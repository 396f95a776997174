"""A thread's timeline: who did what at each checkpoint."""

from collections.abc import Container, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from signoff.agents.definitions.tools import is_name
from signoff.agents.journal import entries as e
from signoff.agents.journal.messages import text_in
from signoff.agents.journal.state import State, answer_of, changes
from signoff.agents.journal.tree import Call, Wait
from signoff.agents.schemas.masking import Masker
from signoff.agents.workflows.forks import at_checkpoint
from signoff.bot.config.ids import names_people
from signoff.bot.views.material import MaterialView, unseen
from signoff.bot.views.text import show_arguments, show_data
from signoff.bot.views.threads import ClientView, ThreadView, WaitView, subject_of
from signoff.store.threads.journals import StoredThread

_AboutACall = e.Delegated | e.Attempted | e.Doubted | e.Returned | e.ReturnedLate

SIGNOFF = "Signoff"
_DECIDED: dict[e.Verdict, str] = {
    "approve": "approved",
    "reject": "rejected",
    "retry": "retried",
    "done": "marked done",
    "failed": "marked failed",
    "resume": "resumed",
    "respond": "responded to",
    "answer": "answered",
    "expired": "expired",
    "due": "reached the time set by",
    "withdrawn": "withdrawn",
}
_RETURNED: dict[e.Outcome, str] = {
    "ok": "got a result from",
    "error": "got an error from",
    "invalid": "made an invalid call to",
    "rejected": "was told no about",
    "responded": "got a person's words in place of",
    "refused": "could not run",
    "out_of_step": "was out of step with",
    "denied": "was not permitted to call",
}


@dataclass(frozen=True)
class Event:
    checkpoint: int
    at: datetime
    kind: str
    who: str  # A person's id, an agent's path, or Signoff.
    by_person: bool
    what: str  # Our words, and names that were checked when they were defined.
    detail: str  # Anyone's words.
    receipt: dict[str, str]  # A handoff's, by label.


@dataclass(frozen=True)
class ThreadHistory:
    thread: ThreadView
    timeline: list[Event]
    at: int | None  # The checkpoint that it is shown at, if not as it is now.
    for_admin: bool
    people: set[str]  # The ids of the users and groups who had a part in it.


def show_path(path: tuple[str, ...]) -> str:
    return " › ".join(path)


def people_in(thread: StoredThread) -> set[str]:
    """The users and groups whose ids a timeline may hold."""
    terms = [wait.terms for wait in thread.state.waits.values()]
    people = {each for it in terms for each in (*it.approvers, *it.escalate_to)}
    for entry in thread.journal.entries:
        people.add(entry.by or "")
        if isinstance(entry, e.Answered):
            people.add(entry.on_behalf_of or "")
        elif isinstance(entry, e.Reassigned | e.Rotated):
            people.update(entry.to)
    return set(filter(names_people, people))


def utc(moment: datetime) -> str:
    """A time within text. Slack's look-up finds these, and shows them in the reader's zone."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def verb_of(decision: e.Decided) -> str:
    return "edited and approved" if decision.arguments is not None else _DECIDED[decision.verdict]


def _receipt_lines(receipt: e.Receipt, masker: Masker) -> dict[str, str]:
    effects = (
        f"{each.tool} by {each.owner}: {each.status}, key {each.operation_key}, {each.retry_rule}"
        for each in receipt.effects
    )
    lines = {
        "Context": receipt.context,
        "Approval": " by ".join(filter(None, [receipt.approval, ", ".join(receipt.approvers)])),
        "May hand to": ", ".join(receipt.allowed_next_owners),
        "State changed": show_arguments(masker.arguments(receipt.state_delta)),
        "Tools before": ", ".join(receipt.tools_before),
        "Tools after": ", ".join(receipt.tools_after),
        "Effects so far": "; ".join(effects),
        "Checkpoint": f"{receipt.checkpoint}, span {receipt.span_id}",
    }
    return {label: masker.text(text) or "none" for label, text in lines.items()}


def as_of(thread: StoredThread, checkpoint: int | None) -> StoredThread:
    """The thread as it stood at a checkpoint. It is for showing, and must not be saved."""
    if checkpoint is None:
        return thread
    earlier = copy(thread)
    earlier.journal = at_checkpoint(thread.journal, checkpoint)
    state = earlier.state
    status = state.info.ending or ("waiting" if state.open_waits else "running")
    earlier.row = thread.row.model_copy(update={"status": status})
    return earlier


def timeline(
    thread: StoredThread, only: Container[int] | None = None, masker: Masker | None = None
) -> list[Event]:
    """The events of every checkpoint, or of `only` some."""
    state, masker, owner, events = thread.state, masker or thread.state.masker, thread.row.agent, []
    call = state.info.client_call
    is_hook = call is not None and call.way == "hook"
    for number, entry in enumerate(thread.journal.entries, start=1):
        giver, owner = owner, entry.to if isinstance(entry, e.HandedOff) else owner
        if only is not None and number not in only:
            continue
        if call and isinstance(entry, e.Replied):  # No model spoke.
            continue
        receipt = entry.receipt if isinstance(entry, e.HandedOff) else None
        lines, by = _receipt_lines(receipt, masker) if receipt else {}, entry.by
        for who, what, detail in _describe(state, masker, entry):
            who, detail = by or (SIGNOFF if is_hook else who or giver), masker.text(detail)
            if is_hook and isinstance(entry, e.Attempted):  # Whether it ran, only the client knows.
                what = f"cleared {state.calls[entry.call].name} for the client to run"
            events.append(Event(number, entry.at, entry.kind, who, bool(by), what, detail, lines))
    return events


def _describe(state: State, masker: Masker, entry: e.Entry) -> Iterator[tuple[str, str, str]]:
    """Who acted, what they did and the detail, unless it shows nothing. "" is the owner."""
    match entry:
        case e.Requested():
            yield "", *_describe_request(state, entry)
        case e.Collected():
            yield SIGNOFF, "gave the client the outcome", "The same call again is a new one."
        case e.Wrote():
            yield "", "wrote", entry.text
        case e.Gathered() if entry.quotes or entry.files or entry.left_out:
            yield SIGNOFF, "read what came with the message", _describe_material(state, entry)
        case e.Withheld():
            yield SIGNOFF, f"kept files from the model of {entry.agent}", unseen(state, entry)
        case e.Replied():
            speaker = show_path(state.frame(entry.frame).path) if entry.frame else ""
            if not entry.calls:
                yield speaker, "answered", answer_of(entry)
            elif text := text_in(entry.items).strip():
                yield speaker, "said", text
        case e.Compacted(replaced=0):
            yield SIGNOFF, "cut the newest messages to fit the model", ""
        case e.Compacted():
            yield SIGNOFF, "summarized the older turns to fit the model", entry.summary
        case e.Changed():
            what = f"moved to {entry.step}" if entry.step else "updated the state"
            new = show_arguments(masker.arguments(entry.values))
            actor = show_path(tuple(entry.actor.split("/")))
            yield actor, what, ". ".join(filter(None, [entry.reason, new]))
        case e.Misstep():
            yield SIGNOFF, f"refused a change by {entry.actor}", entry.why
        case e.Signalled():
            name = entry.name if is_name(entry.name) else "of an unknown name"
            data = show_arguments(masker.arguments(entry.data))
            sent = f"It happened at {utc(entry.happened_at)}. {data}".strip()
            verb = "refused" if entry.refused else "received"
            yield SIGNOFF, f"{verb} the signal {name}", entry.refused or sent
        case e.HandedOff():
            context = entry.receipt.context if entry.receipt else ""
            yield "", f"handed the thread to {entry.to}", context
        case e.Forked():
            yield SIGNOFF, f"forked it from {entry.source} at checkpoint {entry.checkpoint}", ""
        case e.Paused(wait=terms):
            what = f"waited for {WaitView.of(state, state.waits[terms.id]).awaited()}"
            detail = terms.why or show_arguments(masker.arguments(terms.arguments))
            yield show_path(terms.path), what, detail
        case e.Decided():
            what, detail = _describe_decision(state.waits[entry.wait], masker, entry)
            yield SIGNOFF, what + _by_what_right(entry), detail
        case e.Voted():
            what = f"approved {subject_of(state.waits[entry.wait])}{_by_what_right(entry)}"
            yield "", what, f"It needs {entry.quorum} approvals. {entry.reason}".strip()
        case e.Batched():
            tool = subject_of(state.waits[entry.waits[0]])
            yield SIGNOFF, f"put {len(entry.waits)} calls of {tool} on one card", ""
        case e.Granted():
            what = f"gave the grant {entry.id} for {subject_of(state.waits[entry.wait])}"
            uses = "any number of calls" if entry.uses is None else f"{entry.uses:,} more call(s)"
            same = show_arguments(masker.arguments(entry.same)) or "any arguments"
            yield (
                "",
                what,
                f"Until {utc(entry.until)}, for {uses} with {same}. {entry.reason}".strip(),
            )
        case e.Revoked():
            yield "", f"revoked the grant {entry.grant}", ""
        case e.Rotated():
            what = f"followed the rota of {subject_of(state.waits[entry.wait])}"
            yield SIGNOFF, what, f"To {', '.join(entry.to)}."
        case e.Reminded():
            yield SIGNOFF, f"sent a reminder about {subject_of(state.waits[entry.wait])}", ""
        case e.Escalated():
            wait = state.waits[entry.wait]
            people = ", ".join(wait.terms.escalate_to)
            yield SIGNOFF, f"escalated {subject_of(wait)}", f"To {people}."
        case e.Reassigned():
            what = f"reassigned {subject_of(state.waits[entry.wait])}"
            yield "", what, f"To {', '.join(entry.to)}. {entry.reason}".strip()
        case e.Erased():
            yield SIGNOFF, "erased the thread's content", ""
        case e.Delegated() | e.Attempted() | e.Doubted() | e.Returned() | e.ReturnedLate():
            call = state.calls[entry.call]
            yield show_path(call.caller.path), *_describe_call(call, masker, entry)
        case e.Parked():
            yield SIGNOFF, "waited for the model", entry.why
        case e.Failed():
            yield SIGNOFF, "failed the thread", entry.why
        case e.Retried():
            yield SIGNOFF, "retried the thread", entry.why
        case e.Cancelled():
            yield SIGNOFF, "cancelled the thread", entry.why
        case e.Restored():
            yield SIGNOFF, "restored the store from a backup", ""
        case e.Noted():
            yield SIGNOFF, "noted", entry.text


def _describe_request(state: State, entry: e.Requested) -> tuple[str, str]:
    token = f" with the token {entry.token.name}" if entry.token else ""
    if (client := ClientView.of(state)) is None:
        return f"asked {entry.agent}{token}", entry.text
    what = "a coding agent's call" if client.way == "hook" else f"an MCP call to {entry.agent}"
    said = (f"{label} {show_data(text)}." for label, text in client.details().items())
    return f"made {what}{token}", " ".join(said)


def _describe_material(state: State, entry: e.Gathered) -> str:
    material = MaterialView.of(state, [entry])
    lists = {"Words of": material.authors, "Files:": material.files}
    found = (f"{label} {', '.join(names)}." for label, names in lists.items() if names)
    return " ".join([*found, *material.left_out])


def _by_what_right(answer: e.Answered) -> str:
    if answer.grant:
        return f" by their grant {answer.grant}"
    return f" for {answer.on_behalf_of}" if answer.on_behalf_of else ""


def _describe_decision(wait: Wait, masker: Masker, decision: e.Decided) -> tuple[str, str]:
    subject = subject_of(wait)
    if decision.arguments is None:
        return f"{verb_of(decision)} {subject}", decision.reason
    before, after = wait.terms.arguments, decision.arguments

    def shown(arguments: dict[str, Any], name: str) -> str:
        return show_data(masker.value(arguments[name])) if name in arguments else "not sent"

    edits = (f"{it}: {shown(before, it)} → {shown(after, it)}" for it in changes(before, after))
    return f"edited and approved {subject}", ". ".join(
        filter(None, [", ".join(edits), decision.reason])
    )


def _describe_call(call: Call, masker: Masker, entry: _AboutACall) -> tuple[str, str]:
    match entry:
        case e.Delegated():
            return f"handed a task to {call.name}", call.shown_arguments.get("prompt", "")
        case e.Attempted():
            again = f" again (attempt {entry.attempt})" if entry.attempt > 1 else ""
            return f"ran {call.name}{again}", show_arguments(masker.arguments(call.shown_arguments))
        case e.Doubted():
            return f"lost track of {call.name}", entry.why
        case e.ReturnedLate():
            return f"got a late result from attempt {entry.attempt} of {call.name}", entry.content
    # A name that no tool has is the model's own text.
    name = call.name if is_name(call.name) else "an unknown tool"
    return f"{_RETURNED[entry.outcome]} {name}", entry.detail or entry.content
