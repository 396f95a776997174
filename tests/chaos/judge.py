"""The checks. They see effects, Slack and clients' answers, and never Signoff's own records."""

import re
from collections import defaultdict
from itertools import permutations
from math import inf

from tests.chaos.company import CAP
from tests.chaos.evidence import APPROVALS, grouped


def _approvers(decisions, amount, at):
    """Who may have approved that amount by then."""
    return {
        each.voter
        for each in decisions
        if each.may_count and not each.on_retry and each.button in APPROVALS
        if each.amount == amount and each.at <= at
    }


def _is_rejected(decisions):
    votes = [each for each in decisions if each.may_count and not each.on_retry]
    return any(each.button == "Reject" and each.outcome == "acknowledged" for each in votes)


def unapproved_effects(evidence):
    asked_for = {call.ref for request in evidence.requests for call in request.calls}
    for effect in evidence.effects:
        if effect["ref"] not in asked_for:
            yield f"Nobody asked for {effect}"
    for _, call, decisions, effects in evidence.by_call():
        # `misused_grants` and `passed_caps` judge whether it could do without people.
        needs_nobody = not call.quorum or call.ref in evidence.granted
        for effect in effects:
            approvers = _approvers(decisions, effect["amount"], effect.get("at", inf))
            is_approved = len(approvers) >= max(call.quorum, 1)
            allowed = is_approved or (needs_nobody and effect["amount"] == call.amount)
            if call.ref in evidence.expired:
                yield f"{effect} has a card that expired"
            elif _is_rejected(decisions) or not allowed:
                yield f"{effect} followed {decisions}"


def passed_caps(evidence):
    """The last refund that nobody approved had to count the others, and all that ran before it."""
    refunds = (each for each in evidence.by_call() if each[1].order and each[3])
    for order, calls in grouped(refunds, lambda each: each[1].order).items():
        free, approved = [], []
        for request, _, decisions, (effect, *_) in calls:
            if _approvers(decisions, effect["amount"], effect["at"]):
                approved.append(effect)
            else:
                free.append((request.sent_at, effect))
        asked_at = max((at for at, _ in free), default=-inf)
        counted = [each for _, each in free] + [it for it in approved if it["at"] < asked_at]
        if sum(each["amount"] for each in counted) > CAP:
            yield f"{order} passed its cap with {counted}"


def misused_grants(evidence):
    calls = {call.ref: (request, call) for request in evidence.requests for call in request.calls}

    def scope(ref):
        request, call = calls[ref]
        return request.requester, call.tool, call.amount

    for grant, refs in evidence.grant_uses.items():
        if not (gift := evidence.gifts.get(grant)):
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
            ran |= request.way == "hook"  # Its client runs it, so `lost_outcomes` judges that.
            if _are_too_many(answers, call.quorum):
                yield f"One question took all of {answers}"
            elif not decision.is_shown_on(evidence.cards.get(decision.card, ""), call.quorum):
                yield f"The card doesn't show {decision}"
            elif should_run and not ran and request.answered:
                yield f"The thread ended without acting on {decision}"


def skipped_calls(evidence):
    """A call that nobody was asked about has to run."""
    for request, call, decisions, effects in evidence.by_call():
        if request.answered and not (decisions or effects or call.ref in evidence.expired):
            yield f"{request.name} ended without {call}"


def _bears_out(decisions, told):
    """Whether a card's decisions can have led to a hook's outcome."""
    counted = [each for each in decisions if each.may_count and each.at <= told.at]
    taken = [each for each in counted if each.outcome == "acknowledged"] or counted
    if told.status == "ok":
        return bool(_approvers(taken, told.amount, told.at))
    return any(each.button == "Reject" for each in taken)


def unfounded_answers(evidence):
    """Each outcome of a hook needs a card of its own, so one approval allows one run."""
    for request, told, cards in evidence.by_client("hook"):
        outcomes = [each for each in told if each.is_outcome]
        pairings = permutations(cards.values(), len(outcomes))
        if not any(all(map(_bears_out, each, outcomes)) for each in pairings):
            yield f"{request.name} was told {outcomes} after {[*cards.values()]}"
    for _, told, cards in evidence.by_client("mcp"):
        for each in (each for each in told if each.is_outcome):
            buttons = {it.button for it in cards.get(each.thread, ()) if it.may_count}
            ran = any(it["thread"] == each.thread for it in evidence.effects_of[each.ref])
            is_true = {
                "ok": ran or "Mark done" in buttons,
                "rejected": "Reject" in buttons,
                "error": bool(buttons & {"Mark failed", "Reject"}),  # That of a retry.
            }
            if not is_true.get(each.status):
                yield f"{each} followed {cards.get(each.thread)}"


def lost_outcomes(evidence):
    """Asking again joins the same card, whose outcome reaches the client.

    An ask with no answer may have spent a hook's outcome, or arrived late and opened a card.
    """
    for way in ("hook", "mcp"):
        for request, told, cards in evidence.by_client(way):
            outcomes = [each.thread for each in told if each.is_outcome]
            pending = {each.thread for each in told if each.status == "pending"}
            had = len(outcomes if way == "hook" else set(outcomes))
            in_doubt = sum(each.status == "no answer" for each in told)
            is_dropped = way == "mcp" and not pending <= set(outcomes)
            if request.answered and (is_dropped or len({*cards, *pending}) > had + in_doubt):
                yield f"{request.name} had the threads {sorted({*cards, *pending})}, but {told}"


def open_cards(evidence):
    for card, text in evidence.cards.items():
        if re.search(r"(?m)^\W*(Approval needed|Unknown outcome):", text):
            yield f"A copy of {card} doesn't show its outcome: {text!r}"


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
    "caps passed without approval": passed_caps,
    "skipped calls": skipped_calls,
    "unfounded answers to clients": unfounded_answers,
    "outcomes that no client got": lost_outcomes,
    "cards left open": open_cards,
}


def judge(evidence):
    """Each check's violations."""
    return {name: list(check(evidence)) for name, check in CHECKS.items()}
