"""The checks on batches, grants and delegates can fail, and none fails for what is allowed."""

from dataclasses import replace

import pytest

from tests.chaos.evidence import Decision, Evidence
from tests.chaos.judge import judge
from tests.chaos.test_judge import (
    APPROVED,
    LOST,
    MISUSED,
    REPEATED,
    RETRIED,
    UNAPPROVED,
    WIRE,
    decided,
    effect,
    failed,
    on_retry,
)
from tests.chaos.workload import Request

BATCH = "pay R1a 500 and pay R1b 500 and pay R1c 500"


def on_batch(button, letters="abc", by="U0A", amount=500, **more):
    refs = tuple(f"R1{each}" for each in letters)
    return [Decision("batch", ref, by, button, amount, together=refs, **more) for ref in refs]


def effects(letters, amount=500):
    return [effect(amount, ref=f"R1{each}") for each in letters]


ALL, EDIT = on_batch("Approve"), on_batch("Edit", "b", "U0B", 700)


@pytest.mark.parametrize(
    ("decisions", "happened", "found"),
    [
        (ALL, effects("abc"), set()),
        (ALL + on_batch("Reject", by="U0B", outcome="refused"), effects("abc"), set()),
        (ALL + on_batch("Reject", "ab", "U0B"), effects("c"), set()),
        (ALL + EDIT, effects("ac") + effects("b", 700), set()),
        (on_batch("Approve", "ab"), effects("abc"), {UNAPPROVED}),
        (on_batch("Reject"), effects("b"), {UNAPPROVED}),
        (on_batch("Approve", entitled=False, outcome="unsure"), effects("a"), {UNAPPROVED}),
        (ALL + on_batch("Reject", "b", "U0B"), effects("abc"), {UNAPPROVED}),
        (ALL + EDIT, effects("ab", 700) + effects("c"), {UNAPPROVED, LOST}),
        (ALL, effects("ab"), {LOST}),
        (ALL + EDIT, effects("abc"), {LOST}),
        (ALL + on_batch("Approve", "ab", "U0B"), effects("ac"), {LOST}),
        (ALL + on_batch("Reject", by="U0B"), effects("a"), {LOST}),
    ],
)
def test_a_click_on_a_batch_covers_its_own_calls_and_no_others(decisions, happened, found):
    assert failed(decisions, happened, BATCH) == found


def test_a_contested_click_that_the_batchs_card_does_not_show_is_caught():
    decisions, cards = ALL + on_batch("Reject", by="U0B", outcome="unsure"), {"batch": "Rejected"}
    assert failed(decisions, [], BATCH, cards=cards) == {LOST}


FOR_A = decided("Approve", by="U0D", on_behalf_of="U0A")


@pytest.mark.parametrize(
    ("decisions", "card", "found"),
    [
        ([FOR_A, decided("Approve", by="U0B")], "@U0D for @U0A and @U0B", set()),
        ([FOR_A, decided("Approve", by="U0B")], "@U0D and @U0B", {LOST}),
        ([FOR_A, replace(APPROVED, outcome="unsure")], "@U0D for @U0A", {UNAPPROVED}),
        ([FOR_A, APPROVED], "@U0D for @U0A and @U0A", {UNAPPROVED, LOST}),
    ],
)
def test_an_approver_and_their_delegate_count_once_and_are_both_named(decisions, card, found):
    assert failed(decisions, [effect()], WIRE, cards={"approval": f"Approved by {card}"}) == found


def test_a_delegate_cannot_second_their_own_approvers_retry():
    seconded = on_retry("Approve", "U0D", on_behalf_of="U0A", outcome="unsure")
    assert failed([*RETRIED, seconded], [effect(), effect()], WIRE) == {REPEATED}


GIFT = decided("Approve", uses=2, grant_ended_by=100)
NOTE = "Approved by @U0A,\n@U0A allowed later calls of top_up until noon, for 2 uses (grant g-1),"


def after_a_grant(gift=GIFT, calls="ab", noted="ab", grant="g-1", amount=500, ran=None, **request):
    text = " and ".join(f"top_up R2{each} {amount}" for each in calls)
    lead = Request("R1", "U0R", "C0C", "top_up R1a 500", answered=True)
    later = replace(lead, name="R2", text=text, **request)
    happened = [effect(ran or amount, ref=f"R2{each}") for each in calls]
    happened += [effect()] * gift.may_count
    uses = {grant: {f"R2{each}" for each in noted}}
    evidence = Evidence([lead, later], [gift], happened, {"approval": NOTE}, grant_uses=uses)
    return {name for name, found in judge(evidence).items() if found}


@pytest.mark.parametrize("how", [{}, {"sent_at": 99}, {"gift": replace(GIFT, outcome="unsure")}])
def test_what_a_grant_allows_passes(how):
    assert after_a_grant(**how) == set()


@pytest.mark.parametrize(
    "how",
    [
        {"calls": "abc", "noted": "abc"},
        {"amount": 501},
        {"requester": "U0OTHER"},
        {"sent_at": 101},
        {"grant": "g-2"},
        {"gift": replace(GIFT, outcome="refused")},
        {"gift": replace(GIFT, uses=3)},
    ],
)
def test_a_misused_grant_is_caught(how):
    assert after_a_grant(**how) == {MISUSED}


@pytest.mark.parametrize("how", [{"noted": "a"}, {"ran": 501}])
def test_an_effect_that_no_use_of_a_grant_accounts_for_is_caught(how):
    assert after_a_grant(**how) == {UNAPPROVED}
