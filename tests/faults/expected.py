"""The state machine's model of the promises.

It knows nothing of journals or leases: only what people were told, and what the tool and its
policy saw. A new rule of approval goes into `Policy` and `Expected.answer`, and a new effect of
time into `Expected.time_passes`.
"""

from dataclasses import dataclass, field
from datetime import timedelta

from agents import Approval
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY


@dataclass(frozen=True)
class Policy:
    approvers: tuple[str, ...] = (MORGAN, FRANKIE, RILEY)
    idempotent: bool = False
    quorum: int = 1
    expires_after: timedelta | None = None

    def approval(self, preview):
        return Approval(
            self.approvers, quorum=self.quorum, expires_after=self.expires_after, preview=preview
        )


@dataclass
class Expected:
    policy: Policy
    channel: str
    text: str
    id: str = ""
    amount: int = 250
    votes: set[str] = field(default_factory=set)  # For this amount, since the last retry.
    permits: int = 0  # Runs that enough people have agreed to.
    time_left: timedelta | None = None  # For the open approval, if it has a deadline.
    forbidden: bool = False
    cancelled: bool = False
    closed: set[str] = field(default_factory=set)  # Waits that have had their answer.
    decisions: list[tuple[str, str]] = field(default_factory=list)
    runs: list[tuple[int, str]] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)
    record: list = field(default_factory=list)

    @property
    def expired(self):
        return self.time_left is not None and self.time_left <= timedelta(0)

    @property
    def stopped(self):
        return self.forbidden or self.cancelled or self.expired

    def asked(self):
        """A card is being made. Its time starts now, however late it reaches Slack."""
        self.time_left = self.policy.expires_after

    def answer(self, wait, person, verdict, amount=None):
        """Says whether it must be accepted."""
        entitled = person in self.policy.approvers and person != RILEY
        entitled |= person == ADMIN and verdict in ("done", "failed")
        if not entitled or self.cancelled or self.expired or wait in self.closed:
            return False
        afresh = verdict == "retry" or amount not in (None, self.amount)
        if verdict in ("approve", "retry"):
            if person in self.votes and not afresh:
                return False
            self.votes = {person} if afresh else {*self.votes, person}
            self.amount = amount or self.amount
            if len(self.votes) >= self.policy.quorum:
                self.permits += 1
            elif not afresh:  # An edit or a retry closes its card, and the rest vote on a new one.
                self.decisions.append((person, "voted"))
                return True
        else:
            self.forbidden = True
        self.closed.add(wait)
        self.decisions.append((person, verdict))
        self.time_left = None
        return True

    def time_passes(self, seconds):
        """Only a deadline makes waiting change anything. What was approved in time stays so."""
        if self.time_left is not None:
            self.time_left -= timedelta(seconds=seconds)

    def ran(self, amount, key):
        self.runs.append((amount, key))
        problems = {
            "unapproved": len(self.votes) < self.policy.quorum or self.stopped,
            "other arguments": amount != self.amount,
            "repeated": len(self.runs) > self.permits and not self.policy.idempotent,
            "another key": key != self.runs[0][1],
        }
        self.violations += [name for name, found in problems.items() if found]
