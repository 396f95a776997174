"""What a run leaves for the judge: what people did, what they and clients were told, and effects.

Every time is of the monotonic clock, which all processes share.
"""

import re
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf

from tests.chaos.workload import Request

APPROVALS = ("Approve", "Edit")
VOTES = (*APPROVALS, "Reject")
SHOWN_AS = {
    "Approve": "Approved",
    "Edit": "Edited and approved",
    "Reject": "Rejected",
    "Retry": "Retried",
    "Mark done": "Marked done",
    "Mark failed": "Marked failed",
}


@dataclass
class Decision:
    """One click or submitted form, as the person who made it saw it."""

    card: str  # The same for every copy of a card.
    ref: str
    by: str
    button: str
    amount: int  # What they saw, or typed.
    entitled: bool = True
    # "acknowledged": taken in time, with no word against it. "refused": they were told that
    # nothing changed. "unsure": no answer came, or the answer was that it may not have held.
    outcome: str = "acknowledged"
    late: bool = False  # Sent when the card's time was certainly up.
    on_retry: bool = False  # On the card that gathers the rest of a retry's quorum.
    on_behalf_of: str | None = None  # The approver whose delegate they are.
    # One click on a batch is a decision for each of these calls, which its card showed as open.
    together: tuple[str, ...] = ()
    uses: int | None = None  # Of the grant that came with it.
    grant_ended_by: float = inf  # That grant had certainly expired or been revoked by then.
    label: str = ""  # Of the button that was clicked.
    at: float = 0  # Nothing was sent before then.

    @property
    def thread(self):
        return self.card.partition("/")[0]

    @property
    def voter(self):
        return self.on_behalf_of or self.by

    @property
    def may_count(self):
        return self.entitled and not self.late and self.outcome != "refused"

    def question(self, quorum):
        """One person approves a call once. A quorum starts again at each edit and each retry."""
        return "approval" if self.button in VOTES and quorum == 1 else self.card

    def is_shown_on(self, card_text, quorum):
        name = f"@{self.by} for @{self.on_behalf_of}" if self.on_behalf_of else f"@{self.by}"
        shown = rf"{SHOWN_AS[self.button]} by (@\w+( for @\w+)?(, | and ))*{name}\b"
        if self.button == "Approve" and quorum > 1:  # These two wipe the votes off a card.
            shown += f"|{SHOWN_AS['Edit']} by|{SHOWN_AS['Reject']} by"
        return bool(re.search(shown, card_text))

    def overrules(self, vote):
        """People only ever raise an amount, so the higher one is the later."""
        is_later_edit = self.button == "Edit" and self.amount > vote.amount
        return self.may_count and (self.button == "Reject" or is_later_edit)


@dataclass
class Told:
    """The answer to one ask of a hook or an MCP client."""

    ref: str
    # "pending", "no answer", "killed" before anyone had decided, or an outcome such as "rejected".
    # A hook's "ok" lets its command run.
    status: str
    thread: str = ""  # A hook's outcome doesn't name it.
    amount: int | None = None  # What the command then ran with.
    words: str = ""
    at: float = field(default_factory=time.monotonic)

    @property
    def is_outcome(self):
        return self.status not in ("pending", "no answer", "killed")


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


@dataclass
class Evidence:
    requests: list[Request]
    decisions: list[Decision]
    effects: list[dict]
    cards: dict[str, str] = field(default_factory=dict)  # What each card's copies say at the end.
    expired: set[str] = field(default_factory=set)  # The calls with a card that says so.
    grant_uses: dict[str, set[str]] = field(default_factory=dict)  # The calls that notices name.
    told: list[Told] = field(default_factory=list)

    @cached_property
    def gifts(self):
        """The decision that gave each grant, by the card that names them both."""
        found = {}
        for each in self.decisions:
            if each.uses and each.may_count:
                note = rf"@{each.by} allowed later calls .* for {each.uses} uses? \(grant (g-\w+)"
                for grant in re.findall(note, self.cards.get(each.card, "")):
                    found.setdefault(grant, each)
        return found

    @cached_property
    def granted(self):
        return set().union(*self.grant_uses.values())

    @cached_property
    def decisions_on(self):
        return grouped(self.decisions, lambda each: each.ref)

    @cached_property
    def effects_of(self):
        return grouped(self.effects, lambda each: each["ref"])

    def by_call(self):
        """Each call, with its decisions and its effects. A client's repeat is another call."""
        for request in self.requests:
            for call in request.calls:
                decisions, effects = self.decisions_on[call.ref], self.effects_of[call.ref]
                if request.way == "slack":
                    yield request, call, [_on_one_call(it, decisions) for it in decisions], effects
                    continue
                decided = grouped(decisions, lambda each: each.thread)
                happened = grouped(effects, lambda each: each["thread"])
                for thread in sorted({*decided, *happened}):
                    yield request, call, decided[thread], happened[thread]

    def by_client(self, way):
        """Each request of such clients, with its answers in order, and its decisions by thread."""
        told = grouped(self.told, lambda each: each.ref)
        for request in self.requests:
            if request.way == way:
                (call,) = request.calls
                decisions = grouped(self.decisions_on[call.ref], lambda each: each.thread)
                yield request, told[call.ref], decisions


def _on_one_call(decision, on_that_call):
    """A click on a batch is acknowledged if it took any call, and a rival may have had this one."""
    has_rival = any(each is not decision and each.may_count for each in on_that_call)
    if len(decision.together) > 1 and decision.outcome == "acknowledged" and has_rival:
        return replace(decision, outcome="contested")
    return decision
