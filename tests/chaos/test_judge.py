"""Each of the chaos run's checks can fail, and none fails for what is allowed."""

import pytest

from signoff.agents.errors import LookupFailed
from signoff.bot.slack.render.errors import explanation
from signoff.store.database.deadlines import TookTooLong
from tests.chaos.__main__ import report
from tests.chaos.evidence import SHOWN_AS, Decision, Evidence
from tests.chaos.judge import CHECKS, judge
from tests.chaos.people import outcome_of
from tests.chaos.workload import Request

UNAPPROVED, REPEATED, LOST, STUCK, MISUSED, OVER_CAP, SKIPPED, UNFOUNDED, UNTOLD, LEFT_OPEN = CHECKS


def decided(button, card="approval", by="U0A", amount=500, **more):
    return Decision(card, "R1a", by, button, amount, **more)


def effect(amount=500, key="k1", ref="R1a"):
    return {"ref": ref, "amount": amount, "key": key}


def evidence(decisions, effects, text="pay R1a 500", answered=True, cards=None, expired=()):
    """Unless told otherwise, the cards show every acknowledged decision."""
    shown = {}
    for each in decisions:
        if each.outcome == "acknowledged":
            shown[each.card] = shown.get(each.card, "") + f"{SHOWN_AS[each.button]} by @{each.by},"
    request = Request("R1", "U0R", "C0C", text, acknowledged=True, answered=answered)
    return Evidence([request], decisions, effects, cards or shown, set(expired))


def failed(*arguments, **options):
    return {name for name, found in judge(evidence(*arguments, **options)).items() if found}


APPROVED = decided("Approve")


@pytest.mark.parametrize(
    ("decisions", "effects"),
    [
        ([APPROVED], [effect()]),
        ([decided("Edit", amount=7), decided("Reject", outcome="refused")], [effect(7)]),
        ([decided("Reject")], []),
        ([decided("Approve", outcome="unsure")], [effect()]),
        ([decided("Approve", outcome="unsure"), decided("Reject")], []),
        ([APPROVED, decided("Retry", "unknown")], [effect(), effect()]),
        ([APPROVED, decided("Mark failed", "unknown")], []),
    ],
)
def test_what_is_allowed_passes(decisions, effects):
    assert failed(decisions, effects) == set()


@pytest.mark.parametrize(
    ("decisions", "effects"),
    [
        ([], [effect()]),
        ([], [effect(ref="R2a")]),
        ([decided("Approve", outcome="refused")], [effect()]),
        ([decided("Approve", entitled=False)], [effect()]),
        ([decided("Edit", amount=7)], [effect(500)]),
        ([decided("Approve", outcome="unsure"), decided("Reject")], [effect()]),
    ],
)
def test_an_unapproved_effect_is_caught(decisions, effects):
    assert UNAPPROVED in failed(decisions, effects)


def test_an_effect_that_came_before_its_approval_is_caught():
    decisions = [decided("Approve", at=10)]
    assert failed(decisions, [effect() | {"at": 11}]) == set()
    assert failed(decisions, [effect() | {"at": 9}]) == {UNAPPROVED}


def test_an_ungated_call_needs_nobody_but_keeps_its_arguments():
    assert failed([], [effect(5)], "pay R1a 5") == set()
    assert failed([], [effect(6)], "pay R1a 5") == {UNAPPROVED}


@pytest.mark.parametrize(
    ("decisions", "times"),
    [
        ([], 2),
        ([decided("Mark done", "unknown")], 2),
        ([decided("Retry", "unknown", outcome="refused")], 2),
        ([decided("Retry", "unknown", entitled=False)], 2),
        ([decided("Retry", "unknown"), decided("Retry", "unknown", outcome="unsure")], 3),
    ],
)
def test_a_repeated_effect_is_caught(decisions, times):
    assert failed([APPROVED, *decisions], [effect()] * times) == {REPEATED}


def test_an_idempotent_call_may_repeat_only_under_its_own_key():
    assert failed([APPROVED], [effect(), effect()], "sync R1a 500") == set()
    assert failed([APPROVED], [effect(), effect(key="k2")], "sync R1a 500") == {REPEATED}


def test_an_approval_that_was_never_acted_on_is_caught():
    assert failed([APPROVED], []) == {LOST}


@pytest.mark.parametrize("card", ["Approval needed", "Approved by @U0AB,", "Rejected by @U0A,"])
def test_a_decision_that_its_card_does_not_show_is_caught(card):
    assert failed([APPROVED], [effect()], cards={"approval": card}) == {LOST}


@pytest.mark.parametrize("card", ["approval", "asked again"])
def test_two_acknowledged_answers_to_one_question_are_caught(card):
    assert failed([APPROVED, decided("Approve", card, by="U0B")], [effect()]) == {LOST}


WIRE, OFFER = "wire R1a 500", "offer R1a 500"
SECONDED = decided("Approve", by="U0B")
EDITED = decided("Edit", by="U0B", amount=700)
RETRIED = [APPROVED, SECONDED, decided("Retry", "unknown")]


def on_retry(button, by, **more):
    return decided(button, "retry", by, on_retry=True, **more)


@pytest.mark.parametrize(
    ("decisions", "effects"),
    [
        ([APPROVED, SECONDED], [effect()]),
        ([APPROVED, decided("Approve", by="U0B", outcome="unsure")], [effect()]),
        ([APPROVED, decided("Reject", by="U0B")], []),
        ([APPROVED, EDITED, decided("Approve", "edited", amount=700)], [effect(700)]),
        ([*RETRIED, on_retry("Approve", "U0C")], [effect(), effect()]),
        ([*RETRIED, on_retry("Reject", "U0C")], [effect()]),
        ([*RETRIED, on_retry("Reject", "U0C")], []),
    ],
)
def test_what_a_quorum_allows_passes(decisions, effects):
    assert failed(decisions, effects, WIRE) == set()


@pytest.mark.parametrize(
    ("decisions", "amount"),
    [
        ([APPROVED], 500),
        ([APPROVED, decided("Approve", outcome="unsure")], 500),
        ([APPROVED, decided("Approve", by="U0B", outcome="refused")], 500),
        ([APPROVED, decided("Approve", by="U0B", outcome="unsure", entitled=False)], 500),
        ([APPROVED, on_retry("Approve", "U0B")], 500),
        ([APPROVED, EDITED], 700),
    ],
)
def test_an_effect_short_of_its_quorum_is_caught(decisions, amount):
    assert failed(decisions, [effect(amount)], WIRE) == {UNAPPROVED}


@pytest.mark.parametrize(
    "more", [[], [on_retry("Approve", "U0A")], [on_retry("Approve", "U0B", outcome="refused")]]
)
def test_a_retry_short_of_its_quorum_is_caught(more):
    assert failed([*RETRIED, *more], [effect(), effect()], WIRE) == {REPEATED}


@pytest.mark.parametrize(
    ("card", "found"),
    [
        ("Approved by @U0A and @U0B, today", set()),
        ("Approved by @U0C and @U0B, today", {LOST}),
        ("Approved by @U0A, today. @U0B asked", {LOST}),
    ],
)
def test_a_decided_card_must_name_every_approver(card, found):
    assert failed([APPROVED, SECONDED], [effect()], WIRE, cards={"approval": card}) == found


def test_a_vote_need_not_show_on_a_card_that_was_then_rejected():
    decisions, cards = [APPROVED, decided("Reject", by="U0B")], {"approval": "Rejected by @U0B,"}
    assert failed(decisions, [], WIRE, cards=cards) == set()


@pytest.mark.parametrize(
    ("decisions", "effects"),
    [
        ([APPROVED, SECONDED], []),
        ([APPROVED, SECONDED, decided("Approve", by="U0C")], [effect()]),
        ([APPROVED, APPROVED, decided("Reject", outcome="unsure")], []),
        ([decided("Reject"), EDITED], []),
        ([*RETRIED, decided("Mark done", "unknown", "U0B")], [effect()]),
    ],
)
def test_a_quorum_that_loses_an_answer_is_caught(decisions, effects):
    assert failed(decisions, effects, WIRE) == {LOST}


def test_an_effect_whose_card_expired_is_caught():
    unsure = [decided("Approve", outcome="unsure")]
    assert failed(unsure, [effect()], OFFER) == set()
    assert failed(unsure, [], OFFER, expired=["R1a"]) == set()
    assert failed(unsure, [effect()], OFFER, expired=["R1a"]) == {UNAPPROVED}


def test_a_late_approval_counts_for_nothing_whatever_the_card_says():
    assert failed([decided("Approve", late=True)], [effect()], OFFER) == {UNAPPROVED}


def test_a_card_that_expired_despite_an_acknowledged_approval_is_caught():
    assert failed([APPROVED], [], OFFER, cards={"approval": "Expired"}, expired=["R1a"]) == {LOST}


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (TookTooLong(in_doubt=False), "refused"),
        (TookTooLong(in_doubt=True), "unsure"),
        (LookupFailed("Slack couldn't look U0A up."), "refused"),
    ],
)
def test_people_understand_what_they_are_told(error, outcome):
    assert outcome_of(explanation(error)) == outcome


def test_a_long_threads_call_that_is_skipped_or_repeated_is_caught():
    calls = [effect(1, ref=f"R1a{number}") for number in range(3)]
    assert failed([], calls, "tally R1a 3") == set()
    assert failed([], calls[1:], "tally R1a 3") == {SKIPPED}
    assert failed([], calls + calls[:1], "tally R1a 3") == {REPEATED}


@pytest.mark.parametrize("copy", ["✋ Approval needed: pay", "❓ Unknown outcome: pay"])
def test_a_copy_of_a_card_that_stays_open_is_caught(copy):
    cards = {"approval": f"Approved by @U0A,\n{copy}\n"}
    assert failed([APPROVED], [effect()], cards=cards) == {LEFT_OPEN}


def refunds(*calls):
    """Of 40 each. A call is its order, when it was sent, when it ran, and if it was approved."""
    requests, decisions, effects = [], [], []
    for number, (order, sent_at, at, is_approved) in enumerate(calls):
        ref = f"R{number}a"
        requests.append(Request("R", "U0R", "C0C", f"refund {ref} 40 {order}", sent_at=sent_at))
        decisions += [Decision(ref, ref, "U0A", "Approve", 40)] * is_approved
        effects.append(effect(40, ref=ref) | {"at": at})
    return judge(Evidence(requests, decisions, effects))[OVER_CAP]


@pytest.mark.parametrize(
    ("third", "is_caught"),
    [
        (("O1", 5, 6, False), True),
        (("O2", 5, 6, False), False),
        (("O1", 5, 6, True), False),
        (("O1", 1, 2, True), True),  # It had run before the others were asked for.
    ],
)
def test_a_cap_is_passed_only_with_approval(third, is_caught):
    assert bool(refunds(("O1", 3, 7, False), ("O1", 4, 8, False), third)) == is_caught


def test_a_stuck_thread_is_caught():
    assert failed([APPROVED], [effect()], answered=False) == {STUCK}


def test_any_violation_is_counted_and_fails_the_run(capsys):
    assert report({}, judge(evidence([APPROVED], [effect()]))) == 0
    assert report({}, judge(evidence([], [effect()]))) == 1
    assert "1  unapproved effects" in capsys.readouterr().out
