"""The checks. They see effects and Slack, and never Signoff's own records."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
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
class Evidence:
    requests: list[Request]
    decisions: list[Decision]
    effects: list[dict]
    cards: dict[str, str] = field(default_factory=dict)  # What each card's copies say at the end.
    expired: set[str] = field(default_factory=set)  # The calls with a card that says so.
    grant_uses: dict[str, set[str]] = field(default_factory=dict)  # The calls that notices name.

    def gift_of(self, grant):
        """The decision that gave a grant, by the card that names them both."""
        for each in self.decisions:
            note = rf"@{each.by} allowed later calls .* for {each.uses} uses? \(grant {grant}\b"
            if each.uses and each.may_count and re.search(note, self.cards.get(each.card, "")):
                return each
        return None

    def by_call(self):
        """Each call that was asked for, with its decisions and its effects."""
        decisions, effects = defaultdict(list), defaultdict(list)
        for decision in self.decisions:
            decisions[decision.ref].append(decision)
        for effect in self.effects:
            effects[effect["ref"]].append(effect)
        for request in self.requests:
            for call in request.calls:
                its_own = [_on_one_call(each, decisions[call.ref]) for each in decisions[call.ref]]
                yield request, call, its_own, effects[call.ref]


def _on_one_call(decision, on_that_call):
    """A click on a batch is acknowledged if it took any call, and a rival may have had this one."""
    has_rival = any(each is not decision and each.may_count for each in on_that_call)
    if len(decision.together) > 1 and decision.outcome == "acknowledged" and has_rival:
        return replace(decision, outcome="contested")
    return decision


def unapproved_effects(evidence):
    asked_for = {call.ref for request in evidence.requests for call in request.calls}
    granted = set().union(*evidence.grant_uses.values())  # `misused_grants` judges those.
    for effect in evidence.effects:
        if effect["ref"] not in asked_for:
            yield f"Nobody asked for {effect}"
    for _, call, decisions, effects in evidence.by_call():
        votes = [each for each in decisions if each.may_count and not each.on_retry]
        rejected = any(each.button == "Reject" and each.outcome == "acknowledged" for each in votes)
        for effect in effects:
            approvers = {
                each.voter
                for each in votes
                if each.button in APPROVALS and each.amount == effect["amount"]
            }
            needs_people = call.quorum and call.ref not in granted
            allowed = (
                len(approvers) >= call.quorum if needs_people else effect["amount"] == call.amount
            )
            if call.ref in evidence.expired:
                yield f"{effect} has a card that expired"
            elif rejected or not allowed:
                yield f"{effect} followed {decisions}"


def misused_grants(evidence):
    calls = {call.ref: (request, call) for request in evidence.requests for call in request.calls}

    def scope(ref):
        request, call = calls[ref]
        return request.requester, call.tool, call.amount

    for grant, refs in evidence.grant_uses.items():
        if not (gift := evidence.gift_of(grant)):
            yield f"Nobody gave {grant}, which approved {refs}"
            continue
        if len(refs) > gift.uses:
            yield f"{grant} approved {refs} after {gift}"
        for ref in refs:
            if scope(ref) != scope(gift.ref):
                yield f"{grant} doesn't cover {calls[ref]}"
            elif calls[ref][0].sent_at > gift.grant_ended_by:
                yield f"{grant} had ended before {calls[ref]}"


def _retries(call, decisions):
    """How many there may have been. Each needs the call's quorum again, its proposer included."""
    counted = [each for each in decisions if each.may_count]
    retries = [each for each in counted if each.button == "Retry"]
    proposed = len({each.card for each in retries})
    if call.quorum <= 1:
        return proposed
    seconders = defaultdict(set)
    for each in counted:
        if each.on_retry and each.button == "Approve":
            seconders[each.card].add(each.voter)
    carried = sum(
        any(len({retry.voter, *people}) >= call.quorum for retry in retries)
        for people in seconders.values()
    )
    return min(proposed, carried)


def repeated_effects(evidence):
    for _, call, decisions, effects in evidence.by_call():
        if call.idempotent:  # The other side takes each key once.
            happened, allowed = len({effect["key"] for effect in effects}), 1
        else:
            happened, allowed = len(effects), 1 + _retries(call, decisions)
        if happened > allowed:
            yield f"{call.ref} took effect {happened} times after {decisions}"


def _are_too_many(answers, quorum):
    """Each person approves once, up to the quorum. Any other answer is the last."""
    approvers = [each.voter for each in answers if each.button == "Approve"]
    return (
        len(answers) > max(quorum, 1)
        or len(answers) - len(approvers) > 1
        or len(set(approvers)) < len(approvers)
    )


def _lost_on_batches(evidence):
    """Whichever calls a rival took, a click took one at least, and left none of its own open."""
    clicks = defaultdict(list)
    for each in evidence.decisions:
        if each.together[:1] == (each.ref,) and each.outcome == "acknowledged":
            clicks[each.card, each.together].append(each)
            if not each.is_shown_on(evidence.cards.get(each.card, ""), quorum=1):
                yield f"The card doesn't show {each}"
    yield from (f"The same calls took all of {each}" for each in clicks.values() if each[1:])
    for request, _, decisions, effects in evidence.by_call():
        counted = [each for each in decisions if each.may_count]
        is_contested = any(each.outcome == "contested" for each in counted)
        may_stop = any(each.button in ("Reject", "Mark failed", "Mark done") for each in counted)
        if is_contested and request.answered and not (effects or may_stop):
            yield f"The thread ended without acting on any of {counted}"


def lost_decisions(evidence):
    yield from _lost_on_batches(evidence)
    for request, call, decisions, effects in evidence.by_call():
        given_up = any(each.button == "Mark failed" and each.may_count for each in decisions)
        answered = defaultdict(list)
        for decision in decisions:
            if decision.outcome != "acknowledged":
                continue
            answers = answered[decision.question(call.quorum)]
            answers.append(decision)
            overruled = call.quorum > 1 and any(each.overrules(decision) for each in decisions)
            should_run = decision.button in (*APPROVALS, "Retry") and not (given_up or overruled)
            ran = any(effect["amount"] == decision.amount for effect in effects)
            if _are_too_many(answers, call.quorum):
                yield f"One question took all of {answers}"
            elif not decision.is_shown_on(evidence.cards.get(decision.card, ""), call.quorum):
                yield f"The card doesn't show {decision}"
            elif should_run and not ran and request.answered:
                yield f"The thread ended without acting on {decision}"


def stuck_threads(evidence):
    """A request that could never be made counts too: the run must not pass by doing nothing."""
    for request in evidence.requests:
        if not request.answered:
            yield f"No answer to {request}"


CHECKS = {
    "unapproved effects": unapproved_effects,
    "repeated effects that nobody asked to retry": repeated_effects,
    "lost acknowledged decisions": lost_decisions,
    "stuck threads": stuck_threads,
    "misused grants": misused_grants,
}


def judge(evidence):
    """Each check's violations."""
    return {name: list(check(evidence)) for name, check in CHECKS.items()}
