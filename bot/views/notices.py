"""One journal entry as news: an agent's answer, or something that people must hear of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State, answer_of
from signoff.bot.views.material import unseen
from signoff.bot.views.threads import WaitView
from signoff.store.threads.journals import StoredThread

_TOO_LONG = "It is more than the model can hold, so the model has only parts of it."


class GrantUse(NamedTuple):
    grant: str
    giver: str
    tool: str
    arguments: JsonObject | None  # None if its gate's cards go to a channel of their own.
    is_enough: bool  # For its gate.

    @classmethod
    def of(cls, state: State, vote: e.Answered) -> Self:
        terms = state.waits[vote.wait].terms
        arguments = None if terms.channel else state.argument_masker.arguments(terms.arguments)
        is_enough = isinstance(vote, e.Decided)
        return cls(vote.grant or "", vote.by or "", terms.tool or "", arguments, is_enough)


@dataclass(frozen=True)
class Notice:
    kind: str  # The entry's, or what it means.
    text: str = ""  # Signoff's own words.
    detail: str = ""  # Anyone's.
    name: str = ""  # Of the agent that answered, or the tool that was late.
    is_among_others: bool = False  # Its Slack thread holds other requests too.
    attempt: int = 0
    wait: WaitView | None = None
    uses: Sequence[GrantUse] = ()

    @classmethod
    def of(cls, thread: StoredThread, checkpoint: int) -> Self:
        state, entry = thread.state, thread.journal.entries[checkpoint - 1]
        mask = state.masker.text
        match entry:
            case e.Replied():
                owner = _owner_at(thread, checkpoint)
                answer, shared = mask(answer_of(entry)), thread.history.shares_its_root()
                return cls(entry.kind, detail=answer, name=owner, is_among_others=shared)
            case e.Failed():
                return cls(entry.kind, detail=mask(entry.why))
            case e.ReturnedLate():
                tool = state.calls[entry.call].name
                return cls(entry.kind, detail=mask(entry.content), name=tool, attempt=entry.attempt)
            case e.Gathered():
                return cls("left_out", detail=mask("\n".join(entry.left_out)))
            case e.Withheld():
                return cls("left_out", detail=mask(unseen(state, entry)))
            case e.Compacted():
                return cls("left_out", detail=_TOO_LONG)
            case e.Noted(text=text) | e.Cancelled(why=text):
                return cls(entry.kind, text)
            case e.Paused(wait=e.WaitTerms(id=id)) | e.Rotated(wait=id):
                return cls("unmeetable", wait=WaitView.of(state, state.waits[id]))
            case e.Reminded(wait=id) | e.Escalated(wait=id):
                return cls(entry.kind, wait=WaitView.of(state, state.waits[id]))
            case e.Voted() | e.Decided():
                return cls(
                    "grant_used", uses=list(_uses(state, thread.journal.entries[checkpoint - 1 :]))
                )
        raise ValueError(f"A {entry.kind} entry has no notice")


def _owner_at(thread: StoredThread, checkpoint: int) -> str:
    """Earlier entries, which may have to be loaded, are read only if it has changed since."""
    entries = thread.journal.entries
    if not any(isinstance(each, e.HandedOff) for each in entries[checkpoint:]):
        return thread.state.root.agent
    handed_to = [each.to for each in entries[:checkpoint] if isinstance(each, e.HandedOff)]
    return handed_to[-1] if handed_to else thread.row.agent


def _uses(state: State, entries: Sequence[e.Entry]) -> Iterator[GrantUse]:
    """The grants' votes with which these entries begin."""
    for entry in entries:
        if not (isinstance(entry, e.Answered) and entry.grant):
            return
        yield GrantUse.of(state, entry)
