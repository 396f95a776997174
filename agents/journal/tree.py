"""The parts of a continuation: frames, their calls, and what the calls wait for."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal import entries as e
from signoff.agents.journal.left_out import MayLeaveOutLists
from signoff.agents.journal.messages import Message, user_message
from signoff.agents.people import as_ids


class Vote(e.Stored):
    gate: int
    by: str
    via: str | None = None
    reason: str = ""
    on_behalf_of: str | None = None
    grant: str | None = None

    @classmethod
    def of(cls, answer: e.Answered, gate: int) -> "Vote":
        shared = answer.model_dump(include={"via", "reason", "on_behalf_of", "grant"})
        return cls(gate=gate, by=answer.by or "", **shared)

    @property
    def approver(self) -> str:
        """Whose vote it is. A delegate casts that of the person who is away."""
        return self.on_behalf_of or self.by

    def among(self, approvers: Collection[str]) -> "Vote":
        if not (self.on_behalf_of and self.by in approvers):
            return self
        return self.model_copy(update={"on_behalf_of": None, "via": self.by})

    @property
    def people(self) -> set[str]:
        return {self.by, self.approver}


class Wait(e.Stored):
    terms: e.WaitTerms
    opened_at: datetime
    follow_up: str | None = None  # What the requester wrote last, if they wrote again.
    material: int = 0  # How much of the thread's material there was by then.
    batch: str | None = None
    place: int = 1  # In its batch.
    voters: list[str] = []  # The approvers whose votes it has, short of the one that ended it.
    votes: list[Vote] = []  # Those votes. A continuation of format 1 has only `voters`.
    quorum: int = 1
    reminded: bool = False
    escalated: bool = False
    reassigned: bool = False
    resolution: e.Decided | None = None

    @property
    def card(self) -> str:
        """The id of the card that shows it: its own, or its batch's."""
        return self.batch or self.terms.id

    @property
    def have_voted(self) -> set[str]:
        """Its voters, and the delegates who voted for them."""
        return {*self.voters, *(vote.by for vote in self.votes)}

    def recount(self, approvers: Collection[str]) -> None:
        """After a change of approvers, a delegate who is now one has cast their own vote."""
        own = {vote.approver: vote.among(approvers).approver for vote in self.votes}
        self.voters = [own.get(each, each) for each in self.voters]
        self.votes = [vote.among(approvers) for vote in self.votes]

    def keep_votes(self, of: Collection[str]) -> None:
        self.voters = [each for each in self.voters if each in of]
        self.votes = [vote for vote in self.votes if vote.approver in of]

    @property
    def is_unmeetable(self) -> bool:
        return bool(self.terms.short_by) and not (self.escalated or self.reassigned)

    @property
    def is_for_people(self) -> bool:
        return self.terms.kind not in ("signal", "timer")

    def deadlines(self) -> Iterator[tuple[datetime, e.Entry]]:
        """An open wait's remaining deadlines and their entries: expiry, escalation, reminder."""
        terms = self.terms
        if terms.expires_at:
            verdict: e.Verdict = "expired" if self.is_for_people else "due"
            yield terms.expires_at, e.Decided(wait=terms.id, verdict=verdict)
        if terms.escalate_at and not self.escalated:
            yield terms.escalate_at, e.Escalated(wait=terms.id)
        if terms.remind_at and not self.reminded:
            yield terms.remind_at, e.Reminded(wait=terms.id)


class Progress(e.Stored):
    """How far a call has come."""

    waits: list[Wait] = []
    arguments: JsonObject | None = None  # Set once people have seen them: from then on, the truth.
    fingerprint: str = ""  # Of the schema that validated them.
    revision: int = 1
    votes: list[Vote] = []  # For this revision.
    reassigned: dict[int, tuple[str, ...]] = {}  # By gate: these replace its approvers,
    escalated: dict[int, tuple[str, ...]] = {}  # and these join them.
    attempts: int = 0
    running: bool = False
    repeatable: bool = False  # The tool was idempotent when it was last attempted.
    vouched: bool = False  # A person said to run it, knowing that it may have run before.
    doubts: list[e.Doubted] = []  # Since a person last said to retry.
    late: e.ReturnedLate | None = None
    result: e.Returned | None = None

    @property
    def succeeded_late(self) -> bool:
        return self.late is not None and self.late.outcome == "ok"


@dataclass(eq=False)
class Call:
    id: str
    provider_id: str
    name: str
    written: str  # The arguments as the model wrote them.
    caller: "Frame" = field(repr=False)
    progress: Progress = field(default_factory=Progress)
    frame: "Frame | None" = None  # Its sub-agent.
    made_at: int = 0  # The index of the reply that made it.
    follows_calls: bool = False  # An earlier reply made calls too, here or in a fork's source.

    @property
    def open_wait(self) -> Wait | None:
        return next((wait for wait in self.progress.waits if not wait.resolution), None)

    @property
    def shown_arguments(self) -> JsonObject:
        """The arguments that people saw, or else those that the model wrote."""
        seen = self.progress.arguments
        return dict(json.loads(self.written)) if seen is None else seen

    @property
    def approvals(self) -> list[Wait]:
        return [wait for wait in self.progress.waits if wait.terms.kind == "approval"]

    @property
    def gates_opened(self) -> list[int]:
        """The gates that have had a card. They stay required, whatever an edit does."""
        gates = (wait.terms.gate for wait in self.progress.waits)
        return sorted({gate for gate in gates if gate is not None})

    def approvers_at(self, gate: int | None, by_policy: tuple[str, ...]) -> tuple[str, ...]:
        if gate is None:
            return by_policy
        listed = self.progress.reassigned.get(gate, by_policy)
        return as_ids([*listed, *self.progress.escalated.get(gate, ())])

    @property
    def outcome(self) -> Literal["ok", "error", "unknown"]:
        """Whether the call succeeded. It is unknown, too, for one that was never started."""
        result = self.progress.result
        if self.progress.succeeded_late or (result and result.outcome == "ok"):
            return "ok"
        return "error" if result and result.outcome == "error" else "unknown"

    @property
    def answers(self) -> dict[str, list[str]]:
        """The requester's answers by question, in order, since a tool may ask one again."""
        found = defaultdict(list)
        for wait in self.progress.waits:
            if wait.resolution and wait.resolution.verdict == "answer":
                found[wait.terms.why].append(wait.resolution.reason)
        return found

    @property
    def approved_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(vote.by for vote in self.progress.votes))

    @property
    def sleeps(self) -> int:
        return sum(decision.verdict == "due" for decision in self.decisions)

    @property
    def decisions(self) -> list[e.Decided]:
        return [wait.resolution for wait in self.progress.waits if wait.resolution]


@dataclass(eq=False)
class Frame(MayLeaveOutLists):
    agent: str
    messages: list[Message]
    opened_by: Call | None = field(default=None, repr=False)
    calls: list[Call] = field(default_factory=list)  # Of the last reply, until all have results.
    untold: list[Message] = field(default_factory=list)  # They follow those calls' results.
    turns: int = 0  # These three count the sub-agents' work too.
    turns_since_resume: int = 0
    tokens_since_resume: int = 0
    engine: str = "native"
    memory: list[Any] = field(default_factory=list)  # Another engine's own state.
    failed: list[str] = field(default_factory=list)  # Calls with no success, by provider id.
    approved: list[str] = field(default_factory=list)  # Likewise, those that people approved.
    values: JsonObject = field(default_factory=dict)  # The agent's typed state.
    inherited: JsonObject = field(default_factory=dict)  # The same, when it took the thread over.
    step: str | None = None
    step_at: datetime | None = None
    overdue: bool = False  # The step's deadline has passed.
    idle: bool = False  # It has answered, and goes on after a signal or a message.
    forgets: bool = False  # A fresh step has begun, and the conversation is about to be dropped.

    @property
    def id(self) -> str | None:
        return self.opened_by.id if self.opened_by else None

    def tell(self, text: str) -> None:
        self.add("messages", [user_message(text)])
        self.idle = False

    @cached_property
    def lineage(self) -> tuple["Frame", ...]:
        """The frames from the entry agent down to this one."""
        return (*self.opened_by.caller.lineage, self) if self.opened_by else (self,)

    @cached_property
    def path(self) -> tuple[str, ...]:
        return tuple(frame.agent for frame in self.lineage)

    def walk(self) -> Iterator["Frame"]:
        """This frame and the open ones below it."""
        yield self
        for call in self.calls:
            if call.frame and not call.progress.result:
                yield from call.frame.walk()
