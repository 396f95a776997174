"""A thread's state: a tree with one frame per open agent, built by applying journal entries."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime

from signoff.agents.journal import entries as e
from signoff.agents.journal import wait_changes
from signoff.agents.journal.left_out import PartialDict, held
from signoff.agents.journal.messages import Message, calls_in, tool_message, user_message
from signoff.agents.journal.quoting import FROM_SIGNOFF, HANDED_OVER, material_message
from signoff.agents.journal.results import answer_of as answer_of
from signoff.agents.journal.results import changes as changes
from signoff.agents.journal.results import result_text
from signoff.agents.journal.summaries import compacted
from signoff.agents.journal.thread_info import Rejection, ThreadInfo
from signoff.agents.journal.tree import Call, Frame, Wait
from signoff.agents.schemas.masking import Masker


@dataclass
class State:
    """One that came from a snapshot loads its history as soon as anything reads any of that.

    So entries add to the growing lists by `add`, which doesn't read them.
    """

    root: Frame
    info: ThreadInfo
    calls: dict[str, Call] | PartialDict[Call] = field(default_factory=dict)
    waits: dict[str, Wait] | PartialDict[Wait] = field(default_factory=dict)
    has_calls: bool = False  # A fork's source's count too.
    # Keeps entries from being applied while another thread of the process loads the history.
    _lock: AbstractContextManager[object] = field(default=nullcontext(), compare=False, repr=False)

    def __post_init__(self) -> None:
        self._maybe_open = list(held(self.waits).values())

    @classmethod
    def after(cls, entries: Sequence[e.Entry]) -> "State":
        request, *rest = entries
        assert isinstance(request, e.Requested)
        info = ThreadInfo(
            requester=request.by or "",
            request=request.text,
            first_owner=request.agent,
            via_api=request.via_api,
            asked=request.asked,
            token=request.token,
            client_call=request.client_call,
            valid_secrets=list(request.secrets),
            scopes=request.scopes,
            acted_at=request.at,
        )
        state = cls(Frame(request.agent, [user_message(request.text)]), info)
        for entry in rest:
            state.apply(entry)
        return state

    @property
    def open_waits(self) -> list[Wait]:
        return [wait for wait in self._maybe_open if not wait.resolution]

    @property
    def is_whole(self) -> bool:
        return not isinstance(self.waits, PartialDict)

    @property
    def is_mcp_call(self) -> bool:
        return self.info.client_call is not None and self.info.client_call.way == "mcp"

    @property
    def next_deadline(self) -> datetime | None:
        return min((at for wait in self.open_waits for at, _ in wait.deadlines()), default=None)

    def on_card(self, card: str) -> list[Wait]:
        """The waits that an id stands for: one, or all of a batch's."""
        if card in self.waits:  # If it is no wait or batch at hand, this loads the others.
            return [self.waits[card]]
        return [wait for wait in held(self.waits).values() if wait.batch == card]

    def awaited_from(self, wait: Wait) -> list[str]:
        """The users and groups whom a wait still needs, as far as the record shows."""
        terms, listed = wait.terms, wait.terms.approvers
        if terms.call:
            listed = self.calls[terms.call].approvers_at(terms.gate, listed)
        return [each for each in listed if each not in (*terms.barred, *wait.voters)]

    @property
    def masker(self) -> Masker:
        return Masker(self.info.valid_secrets + self.info.stray_secrets)

    @property
    def argument_masker(self) -> Masker:
        """The masker for what people approve. A model can't hide values with an invalid call."""
        return Masker(self.info.valid_secrets)

    def apply(self, entry: e.Entry) -> None:
        with self._lock:
            self._apply(entry)

    def _apply(self, entry: e.Entry) -> None:
        info = self.info
        if entry.secrets:
            info.valid_secrets += [it for it in entry.secrets if it not in info.valid_secrets]
        info.length += 1
        if entry.by or isinstance(entry, e.Decided | e.Signalled):
            info.acted_at = entry.at
        match entry:
            case e.Wrote():
                info.unread.append(entry)
                if info.ending == "done":
                    info.ending = None
            case e.Heard():
                self._hear(entry)
            case e.Attached():
                info.ungathered.append(entry)
            case e.Gathered():
                self._take_material(entry)
            case e.Withheld():
                info.withheld.setdefault(entry.agent, []).extend(entry.files)
            case e.Replied():
                self._take_reply(entry)
            case e.Compacted():
                self._compact(entry)
            case e.Delegated():
                call = self.calls[entry.call]
                prompt = user_message(call.shown_arguments.get("prompt", ""))
                call.frame = Frame(call.name, [prompt], opened_by=call)
            case e.Paused():
                self._open(entry)
            case e.Batched():
                wait_changes.batch([self.waits[each] for each in entry.waits], entry.id)
            case e.Voted() | e.Reminded() | e.Escalated() | e.Reassigned() | e.Rotated():
                wait = self.waits[entry.wait]
                wait_changes.update(self.calls[wait.terms.call or ""].progress, wait, entry)
            case e.Decided():
                self._decide(self.waits[entry.wait], entry)
            case e.Attempted():
                progress = self.calls[entry.call].progress
                progress.attempts, progress.running = entry.attempt, True
                progress.repeatable = entry.idempotent
            case e.Doubted():
                progress = self.calls[entry.call].progress
                progress.running = False
                progress.doubts.append(entry)
            case e.Returned():
                self._finish(self.calls[entry.call], entry)
            case e.ReturnedLate():
                progress = self.calls[entry.call].progress
                progress.late = progress.late if progress.succeeded_late else entry
            case e.Changed():
                self._change(entry)
            case e.Misstep():
                info.signals = [each for each in info.signals if each.key != entry.signal]
            case e.Signalled(refused=""):
                info.signals.append(entry)
            case e.HandedOff():
                self._hand_off(entry)
            case e.Forked():
                info.source, info.ran_before = entry.source, entry.ran_before
                info.material[:0], info.files[:0] = entry.material, entry.files
                root, self.has_calls = self.root, self.has_calls or any(calls_in(entry.messages))
                root.messages[:0], root.failed = entry.messages, list(entry.failed)
                root.approved = list(entry.approved)
                root.values, root.step, root.step_at = entry.values, entry.step, entry.at
            case e.Parked():
                info.parked.append(entry)
            case e.Failed():
                info.ending, info.error = "failed", entry.why
                wait_changes.withdraw(self.open_waits, entry, "the thread failed")
            case e.Cancelled():
                info.ending, info.error = "cancelled", entry.why or None
                wait_changes.withdraw(self.open_waits, entry, "the thread was cancelled")
            case e.Retried():
                info.ending = info.error = None
                info.parked.clear()
                self._reset_counters()
            case e.Collected():
                info.collected_by = entry.claim
            case e.Erased():
                info.erased = True
            case e.Restored():
                info.restored = True
                for call in self.calls.values():
                    call.progress.vouched = call.progress.repeatable = False
                wait_changes.withdraw(
                    self.open_waits, entry, "the store was restored from a backup"
                )

    def frame(self, frame_id: str | None) -> Frame:
        return (self.calls[frame_id].frame if frame_id else None) or self.root

    def _wake(self, cause: e.BaseEntry, text: str) -> None:
        """Give the thread's owner a message, and end its wait for a signal."""
        signal_waits = [each for each in self.open_waits if each.terms.kind == "signal"]
        wait_changes.withdraw(signal_waits, cause, "there was news")
        self.root.tell(text)

    def _hear(self, entry: e.Heard) -> None:
        info = self.info
        wrote, material = info.unread.pop(0), info.unread_material.pop(1, None)
        info.unread_material = {place - 1: each for place, each in info.unread_material.items()}
        if material:
            self.root.add("messages", [self._admit(material)])
        self._wake(entry, wrote.text)
        info.follow_up, info.scopes = wrote.text, wrote.scopes
        info.answer, info.handoffs, info.rejections = None, 0, []
        self._reset_counters()

    def _take_material(self, material: e.Gathered) -> None:
        info = self.info
        attached = info.ungathered.pop(0)
        info.add("sources", [attached.message])
        info.parked.clear()
        if not (material.quotes or material.files or material.left_out):
            return
        if attached.place:  # Neither the model nor a tool gets it ahead of its message.
            info.unread_material[attached.place] = material
            return
        frame, message = self.frame(attached.frame), self._admit(material)
        if frame.calls:
            frame.untold.append(message)
        elif frame.messages[-1] == user_message(info.request):
            frame.messages.insert(-1, message)  # The request has the last word.
        else:
            frame.messages.append(message)

    def _admit(self, material: e.Gathered) -> Message:
        """Make material the thread's, and return it as the model reads it."""
        self.info.add("material", [material])
        self.info.add("files", material.files)
        return material_message(material)

    def _change(self, change: e.Changed) -> None:
        frame, info = self.frame(change.frame), self.info
        frame.values = frame.values | change.values
        if change.step:
            frame.step, frame.step_at, frame.overdue = change.step, change.at, False
            frame.forgets |= change.fresh
        _drop_history_if_due(frame)
        if kept := next((each for each in info.signals if each.key == change.signal), None):
            info.signals.remove(kept)
            text = f"{FROM_SIGNOFF} The signal {kept.name} arrived, and the state is up to date."
            self._wake(change, text)
            self._reset_counters()

    def _hand_off(self, handoff: e.HandedOff) -> None:
        call, giver, info = self.calls[handoff.call], self.root, self.info
        result = e.Returned(call=call.id, content=f"Handed off to {handoff.to}.", at=handoff.at)
        self._finish(call, result)
        said = [material_message(each) for each in info.material]
        said += [user_message(text) for text in (info.request, info.follow_up) if text]
        self.root = Frame(
            handoff.to,
            list(giver.messages) if handoff.history else said,
            failed=list(giver.failed) if handoff.history else [],
            approved=list(giver.approved) if handoff.history else [],
            turns=giver.turns,
            values=giver.values,
            inherited=giver.values,
        )
        note = f"The note from {giver.agent}: {call.shown_arguments.get('context', '')}"
        self.root.tell(f"{HANDED_OVER} {note}")
        info.handoffs += 1

    def _reset_counters(self) -> None:
        for frame in self.root.walk():
            frame.turns = frame.turns_since_resume = frame.tokens_since_resume = 0

    def _take_reply(self, reply: e.Replied) -> None:
        frame = self.frame(reply.frame)
        frame.add("messages", reply.items)
        frame.engine = reply.engine
        frame.add("memory", reply.memory)
        self.info.parked.clear()
        self.info.stray_secrets.extend(reply.stray_secrets)
        for each in frame.lineage:
            each.turns += 1
            each.turns_since_resume += 1
            each.tokens_since_resume += sum(reply.tokens)
        for call_id, slot in zip(reply.calls, calls_in(reply.items), strict=True):
            name, written = slot.function["name"], slot.function["arguments"]
            self.calls[call_id] = call = Call(call_id, slot.provider_id, name, written, frame)
            call.made_at, call.follows_calls = self.info.length - 1, self.has_calls
            frame.calls.append(call)
        if reply.calls:
            self.has_calls = True
            return
        if frame.opened_by:
            result = e.Returned(call=frame.opened_by.id, content=answer_of(reply), at=reply.at)
            self._finish(frame.opened_by, result)
        else:
            frame.idle, self.info.answer = reply.goes_on, answer_of(reply)
            if not (reply.goes_on or self.info.unread):
                self.info.ending, self.info.restored = "done", False

    def _compact(self, entry: e.Compacted) -> None:
        frame = self.frame(entry.frame)
        frame.messages = compacted(frame.messages, entry)
        left = {slot.provider_id for slot in calls_in(frame.messages)}  # Servers reuse the others.
        frame.failed = [each for each in frame.failed if each in left]
        frame.approved = [each for each in frame.approved if each in left]
        for each in frame.lineage:
            each.tokens_since_resume += sum(entry.tokens)

    def _open(self, paused: e.Paused) -> None:
        terms = paused.wait
        self.waits[terms.id] = wait = Wait(
            terms=terms,
            opened_at=paused.at,
            follow_up=self.info.follow_up,
            material=len(self.info.material),
            voters=list(terms.voters),
            quorum=terms.quorum,
        )
        self._maybe_open = [*self.open_waits, wait]
        if terms.call:
            wait_changes.open_for(self.calls[terms.call].progress, wait)

    def _decide(self, wait: Wait, decision: e.Decided) -> None:
        wait.resolution = decision
        if decision.verdict == "answer":
            self.info.rejections = []  # A person has written again.
        if decision.verdict == "resume":
            for frame in self.root.walk():
                frame.turns_since_resume = frame.tokens_since_resume = 0
        if decision.verdict == "due" and wait.terms.kind == "signal":
            self.root.overdue = True
            signals = " or ".join(wait.terms.signals)
            self.root.tell(f"{FROM_SIGNOFF} The deadline passed with no {signals}.")
        if wait.terms.call:
            wait_changes.decide(self.calls[wait.terms.call].progress, decision)

    def _finish(self, call: Call, result: e.Returned) -> None:
        progress, frame = call.progress, call.caller
        progress.result, progress.running = result, False
        if wait := call.open_wait:
            why = "the result arrived after all" if progress.late else "the call can no longer run"
            wait_changes.withdraw([wait], result, why)
        if result.wish:
            self.info.add("files", result.wish.files)
        if result.outcome == "rejected" and progress.waits:
            rejection = Rejection(
                tool=call.name,
                fingerprint=progress.waits[0].terms.fingerprint,
                written=call.written,
                arguments=progress.waits[0].terms.arguments,
                content=result.content,
            )
            self.info.add("rejections", [rejection])
        # Every call must be answered directly after its reply, so results wait for each other.
        if all(each.progress.result for each in frame.calls):
            calls, frame.calls = frame.calls, []
            frame.add("messages", [tool_message(it.provider_id, result_text(it)) for it in calls])
            frame.add("failed", [each.provider_id for each in calls if each.outcome != "ok"])
            frame.add("approved", [each.provider_id for each in calls if _was_approved(each)])
            _drop_history_if_due(frame)
            frame.add("messages", frame.untold)
            frame.untold = []


def _was_approved(call: Call) -> bool:
    return bool(call.approved_by and (call.progress.attempts or call.frame))


def _drop_history_if_due(frame: Frame) -> None:
    if frame.forgets and not frame.calls:
        frame.messages, frame.failed, frame.approved, frame.forgets = [], [], [], False
        frame.tell(f"{FROM_SIGNOFF} Go on from the current step and state.")
