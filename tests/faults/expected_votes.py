"""The model of whose votes a call has: by a click, through a delegate or by a grant.

It is told only what people did. From that it works out which answers must be taken, which calls
must run, and how often each grant has been used. It imports none of Signoff's own rules.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple


class Gate(NamedTuple):
    approvers: tuple[str, ...]
    quorum: int = 1
    allow_self: bool = False
    allow_delegation: bool = True


@dataclass(eq=False)
class ExpectedCall:
    ref: str
    requester: str
    tool: str
    account: str
    amount: int
    # By gate, the people in each vote: an approver, with their delegate if it was they who clicked.
    votes: dict[int, list[set[str]]] = field(default_factory=lambda: defaultdict(list))
    gate: int | None = None  # Where it waits.
    question: int = 0  # Goes up whenever one is answered, which makes its card stale.
    is_edited: bool = False
    is_approved: bool = False

    @property
    def scope(self):
        return self.requester, self.tool, self.gate, self.account

    @property
    def have_voted(self):
        return set().union(*self.votes[self.gate])


@dataclass
class ExpectedGrant:
    giver: str
    scope: tuple
    until: datetime
    most_uses: int | None
    id: str = ""
    uses: int = 0
    is_revoked: bool = False

    def why_ended(self, now):
        reasons = {
            "revoked": self.is_revoked,
            "used up": self.uses == self.most_uses,
            "expired": now >= self.until,
        }
        return next((why for why, applies in reasons.items() if applies), None)


class ExpectedVotes:
    def __init__(self, policies, clock, seen: Counter):
        self._policies, self._clock = policies, clock
        self.seen = seen  # The situations that were reached.
        self.calls = {}
        self.grants = []
        self._absences = {}

    @property
    def standing(self):
        return [grant for grant in self.grants if not grant.why_ended(self._clock())]

    @property
    def delegates(self):
        return {who: to for who, (to, until) in self._absences.items() if self._clock() < until}

    def go_away(self, person, delegate):
        """Until the day ends. Says whether it must be taken."""
        if delegate == person or delegate in self.delegates:
            return False
        midnight = self._clock().replace(hour=23, minute=59, second=59, microsecond=0)
        self._absences[person] = delegate, midnight
        return True

    def come_back(self, person):
        return person in self.delegates and bool(self._absences.pop(person))

    def revoke(self, grant, person, is_admin):
        may = grant in self.standing and (is_admin or person in (grant.giver, grant.scope[0]))
        grant.is_revoked |= may
        return may

    def request(self, calls):
        for call in calls:
            self.calls[call.ref] = call
            self._move_on(call)

    def still_open(self, shown):
        """`shown` has the question that a card or a form asked about each of its calls."""
        return [call for call, question in shown.items() if call.question == question]

    def votes_as(self, person, call):
        """The approver whose vote this person would cast, if any."""
        gate = self._policies[call.tool][call.gate]
        approvers = [it for it in gate.approvers if gate.allow_self or it != call.requester]
        if person in approvers:
            return person
        away = sorted(it for it in approvers if self.delegates.get(it) == person)
        if away and person == call.requester:
            self.seen["the requester as a delegate"] += 1
        elif away and gate.allow_delegation:
            return min(away, key=lambda each: each in call.have_voted)
        return None

    def may_answer(self, person, shown):
        return [call for call in self.still_open(shown) if self.votes_as(person, call)]

    def may_allow(self, person, shown):
        calls = self.may_answer(person, shown)
        return len({it.scope for it in calls}) == 1 and self.votes_as(person, calls[0]) == person

    def reject(self, person, shown):
        calls = self.may_answer(person, shown)
        for call in calls:
            call.gate, call.question = None, call.question + 1
        return bool(calls)

    def edit(self, person, shown, amount):
        """Every earlier vote was for other arguments. Only the editor's is for these."""
        calls = self.may_answer(person, shown)
        for call in calls:
            vote = {person, self.votes_as(person, call)}
            call.amount, call.is_edited = amount, True
            call.votes = defaultdict(list, {call.gate: [vote]})
            self._move_on(call)
        return bool(calls)

    def approve(self, person, shown):
        counted = False
        for call in self.may_answer(person, shown):
            vote = {person, self.votes_as(person, call)}
            if vote & call.have_voted:
                self.seen["an approver and their delegate"] += person not in call.have_voted
                continue
            counted = True
            self.seen["a delegate's vote"] += len(vote) > 1
            call.votes[call.gate].append(vote)
            if self._has_passed(call, call.gate):
                self._move_on(call)
        return counted

    def allow(self, person, shown, duration, uses):
        if not self.may_allow(person, shown):
            return False
        scope = self.may_answer(person, shown)[0].scope
        if counted := self.approve(person, shown):
            self.grants.append(ExpectedGrant(person, scope, self._clock() + duration, uses))
        return counted

    def _has_passed(self, call, gate):
        return len(call.votes[gate]) >= self._policies[call.tool][gate].quorum

    def _move_on(self, call):
        call.question += 1
        for gate in range(len(self._policies[call.tool])):
            call.gate = gate
            self._use_grants(call)
            if not self._has_passed(call, call.gate):
                return
        call.gate, call.is_approved = None, True

    def _use_grants(self, call):
        """The one that ends first goes first."""
        for grant in sorted(self.grants, key=lambda each: each.until):
            is_needed = not (self._has_passed(call, call.gate) or grant.giver in call.have_voted)
            if grant.scope != call.scope or not is_needed:
                continue
            why_not = "not for an edit" if call.is_edited else grant.why_ended(self._clock())
            self.seen[f"a grant {why_not or 'used'}"] += 1
            if not why_not:
                grant.uses += 1
                call.votes[call.gate].append({grant.giver})
