"""How often each kind of work really happened. A run that lacks one has shown nothing about it."""

from itertools import combinations

from tests.chaos.evidence import APPROVALS, grouped
from tests.chaos.people import BATCH_LABELS

_LONG = 140  # Calls that ran, with two entries each.
_RACE_SECONDS = 1


def _on_cards(evidence):
    shown = [
        each
        for each in evidence.decisions
        if each.together[:1] == (each.ref,) and each.may_count
        if each.is_shown_on(evidence.cards.get(each.card, ""), quorum=1)
    ]
    for label in BATCH_LABELS:
        yield f"batches: {label}", sum(each.label == label for each in shown)
    races = quorums = 0
    for _, call, decisions, effects in evidence.by_call():
        clicks = [each for each in decisions if each.together and each.entitled]
        pairs = combinations(clicks, 2)
        races += any(a.by != b.by and abs(a.at - b.at) < _RACE_SECONDS for a, b in pairs)
        quorums += call.quorum > 1 and bool(effects)
    yield "batches: calls that people raced for", races
    yield "calls that met a quorum", quorums
    yield "cards that expired", len(evidence.expired)


def _had_a_card(evidence, request):
    return any(evidence.decisions_on[call.ref] for call in request.calls)


def _of_grants(evidence):
    yield "grants: calls approved", len(evidence.granted)
    used_up, outside, after = 0, 0, {"revoked": 0, "expired": 0}
    leads = {each.calls[0].ref: each for each in evidence.requests if each.uses}
    for grant, gift in evidence.gifts.items():
        lead = leads[gift.ref]
        used_up += len(evidence.grant_uses.get(grant, ())) == gift.uses
        others = [each for each in lead.rush if each.calls[0].amount != gift.amount]
        outside += sum(_had_a_card(evidence, each) for each in others)
        for each in lead.stragglers:
            after[lead.manner] += each.sent_at > gift.grant_ended_by and _had_a_card(evidence, each)
    yield "grants: used up", used_up
    yield "grants: cards for another amount", outside
    for manner, cards in after.items():
        yield f"grants: cards after one was {manner}", cards


def _of_threads(evidence):
    long = 0
    for request in evidence.requests:
        ran = [call for call in request.calls if evidence.effects_of[call.ref]]
        long += len(ran) >= _LONG and sum(bool(call.quorum) for call in ran) > 1
    yield "long threads with several approvals", long
    refunds = (each for each in evidence.by_call() if each[1].order)
    capped = 0
    for calls in grouped(refunds, lambda each: each[1].order).values():
        asked = [any(it.button in (*APPROVALS, "Reject") for it in each[2]) for each in calls]
        capped += any(asked) and not all(asked)
    yield "running totals that reached their cap", capped


def _of_clients(evidence, way):
    ran = rejoined = killed = twins = repeated = 0
    for request, told, cards in evidence.by_client(way):
        statuses, outcomes = [it.status for it in told], [it for it in told if it.is_outcome]
        ran += statuses.count("ok")
        rejoined += "pending" in statuses and bool(outcomes)
        killed += "killed" in statuses and bool(outcomes)
        twins += request.manner == "twins" and len(outcomes) == 2
        repeated += request.manner == "again" and "ok" in statuses and len(cards) > 1
    yield f"{way}: told that a call may run or ran", ran
    yield f"{way}: asked again while pending", rejoined
    yield f"{way}: killed while waiting", killed
    yield f"{way}: asked twice at once", twins
    yield f"{way}: repeated after its outcome", repeated


def mix(evidence):
    clients = [*_of_clients(evidence, "hook"), *_of_clients(evidence, "mcp")]
    return dict([*_on_cards(evidence), *_of_grants(evidence), *_of_threads(evidence), *clients])


def never_happened(evidence):
    return [kind for kind, times in mix(evidence).items() if not times]
