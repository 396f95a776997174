"""The gates recorded with a call bind every process, so a policy can only tighten for it."""

import os
import subprocess
import sys
from datetime import timedelta

import pytest

from signoff import Agent, Approval
from tests.bot.slack.offers import deploy, gated, offer
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM

HOUR = timedelta(hours=1)
TWO_GATES = [Approval([MORGAN]), Approval([FRANKIE])]
LOOSER = {
    "the first gate": Approval([MORGAN]),
    "the second gate": Approval([FRANKIE]),
    "no gate": None,
    "a second gate for larger calls": [
        Approval([MORGAN]),
        Approval([FRANKIE], when=lambda args: args.amount > 10_000),
    ],
    "a second gate that this call only just needs": [
        Approval([MORGAN]),
        Approval([FRANKIE], when=lambda args: args.amount >= 500),
    ],
    "other approvers for smaller calls": [
        Approval([MORGAN]),
        Approval(lambda args: [FRANKIE] if args.amount >= 500 else [MORGAN, FRANKIE]),
    ],
}


def decide(world, person, edits):
    return world.edit(person, amount="499") if edits else world.click(person, "Approve")


@pytest.mark.parametrize("edits", [False, True], ids=["approved", "edited"])
@pytest.mark.parametrize("old", LOOSER.values(), ids=LOOSER)
def test_a_worker_with_a_looser_policy_still_needs_every_recorded_gate(lite, old, edits):
    offer(lite, approval=TWO_GATES)
    ran = deploy(lite, approval=old)

    decide(lite, MORGAN, edits)
    assert ran == []
    assert "gate 2 of 2" in lite.card.text
    assert "@Frankie can decide" in lite.card.text

    lite.click(FRANKIE, "Approve")
    assert ran == [{"amount": 499 if edits else 500}]


@pytest.mark.parametrize("edits", [False, True], ids=["approved", "edited"])
@pytest.mark.parametrize("old", [True, None], ids=["one vote", "no gate"])
def test_a_worker_with_a_looser_policy_still_needs_the_recorded_quorum(world, old, edits):
    offer(world, approval=Approval(quorum=2))
    ran = deploy(world, approval=old)

    decide(world, MORGAN, edits)
    world.click(MORGAN, "Approve")
    assert ran == []
    assert "1 of 2 approvals" in world.card.text

    world.click(FRANKIE, "Approve")
    assert len(ran) == 1


def test_a_quorum_that_a_vote_raised_on_the_card_binds_too(lite):
    offer(lite)
    deploy(lite, approval=Approval(quorum=2))
    lite.click(MORGAN, "Approve")
    ran = deploy(lite)

    lite.click(MORGAN, "Approve")
    lite.edit(MORGAN, amount="400")

    assert ran == []
    assert "1 of 2 approvals" in lite.card.text


@pytest.mark.parametrize(
    ("recorded", "old", "person"),
    [
        (Approval([FRANKIE]), Approval([FRANKIE, MORGAN]), MORGAN),
        (Approval([FRANKIE]), Approval([MORGAN]), MORGAN),
        (Approval([FRANKIE]), Approval(["S0SECURITY", FRANKIE]), "U0SECURITY"),
        (Approval(exclude=[MORGAN]), Approval(), MORGAN),
        (Approval([RILEY, FRANKIE]), Approval([RILEY, FRANKIE], allow_self=True), RILEY),
    ],
    ids=["added", "replaced", "in an added group", "no longer excluded", "allowed to self-approve"],
)
def test_someone_whom_the_card_leaves_out_cannot_decide(lite, recorded, old, person):
    offer(lite, approval=recorded)
    ran = deploy(lite, approval=old)

    lite.click(person, "Approve")

    assert ran == []
    assert "Ask @Frankie" in lite.told(person)


def test_approvers_who_were_all_replaced_are_asked_first_and_then_the_new_ones(lite):
    offer(lite, approval=Approval([FRANKIE]))
    ran = deploy(lite, approval=Approval([MORGAN]))

    lite.click(FRANKIE, "Approve")
    assert ran == []
    lite.click(MORGAN, "Approve")
    assert len(ran) == 1


def reassign(world, person):
    world.ask(f"thread {world.thread.row.id}", ADMIN)
    world.click(ADMIN, "Reassign", world.slack.private(ADMIN)[-1])
    world.submit(ADMIN, Approvers=[person])


def test_reassigning_frees_a_call_whose_recorded_approvers_have_left(lite):
    offer(lite, approval=Approval([FRANKIE]))
    ran = deploy(lite, approval=Approval([MORGAN]))
    reassign(lite, SAM)

    lite.click(SAM, "Approve")

    assert len(ran) == 1


def test_a_vote_through_a_group_also_meets_a_policy_that_names_the_voter(lite):
    offer(lite, approval=Approval([FRANKIE, MORGAN]))
    ran = deploy(lite, approval=Approval(["S0FINANCE"]))

    lite.click(FRANKIE, "Approve")

    assert len(ran) == 1


def test_a_field_that_the_card_locked_stays_locked(lite):
    offer(lite, {"amount": 500, "to": "Kim"}, approval=Approval(editable=["amount"]))
    deploy(lite, {"amount": 500, "to": "Kim"})

    lite.click(MORGAN, "Edit")

    with pytest.raises(LookupError, match="no field 'to'"):
        lite.submit(MORGAN, to="Mallory")


def test_a_gate_that_only_the_record_has_keeps_its_channel_and_its_expiry(lite):
    offer(lite, approval=[Approval(), Approval([SAM], channel="C0LEGAL", expires_after=HOUR)])
    ran = deploy(lite)
    lite.click(MORGAN, "Approve")
    assert len(lite.cards("C0LEGAL")) == 1

    lite.wait(hours=2)

    assert ran == []
    assert "expired" in lite.answer


def test_a_removed_gate_whose_approvers_were_not_known_yet_refuses_the_call(lite):
    manager_of_the_first = Approval(lambda _, ctx: {MORGAN: SAM}[ctx.approvers[-1]])
    offer(lite, approval=[Approval(), manager_of_the_first])
    ran = deploy(lite)

    lite.click(MORGAN, "Approve")

    assert ran == []
    assert "a gate that it needs was removed" in lite.answer


@pytest.mark.parametrize(
    "new",
    [Approval(check=lambda args: "Closed."), [Approval(), Approval(check=lambda args: "Closed.")]],
    ids=["a check", "a gate"],
)
def test_a_worker_leaves_a_call_to_a_live_one_that_has_the_recorded_functions(lite, new):
    ran = []
    old = lite.process(Agent("clerk", "clerk", [gated(ran, {"amount": int})]))
    offer(lite, approval=new)
    lite.service.runtime.heartbeat.beat()
    lite.slack.click(MORGAN, lite.card, "Approve")
    length = lite.thread.row.length

    lite.advance(old)

    assert (ran, lite.thread.row.length) == ([], length)


def test_the_policy_that_recorded_a_gate_still_judges_an_edit_afresh(lite):
    large = Approval([FRANKIE], when=lambda args: args.amount > 100)
    by_amount = Approval(lambda args: [MORGAN] if args.amount > 100 else [MORGAN, SAM])
    ran = offer(lite, approval=[by_amount, large])

    lite.edit(MORGAN, amount="50")

    assert ran == [{"amount": 50}]


def test_a_gate_stays_required_when_its_condition_stops_holding(lite):
    is_risky = [True]
    ran = offer(lite, approval=[Approval(), Approval([SAM], when=lambda args: is_risky[0])])
    is_risky[0] = False

    lite.click(MORGAN, "Approve")

    assert ran == []
    assert "gate 2 of 2" in lite.card.text


def over(limit):
    return [Approval([MORGAN]), Approval([FRANKIE], when=lambda args: args.amount > limit)]


@pytest.mark.parametrize("old", [Approval([MORGAN]), over(100_000)], ids=["gone", "higher"])
def test_an_edit_brings_in_a_skipped_gate_whose_condition_this_worker_lacks(lite, old):
    offer(lite, approval=over(1000))
    ran = deploy(lite, approval=old)

    lite.edit(MORGAN, amount="50000")
    assert ran == []

    lite.click(FRANKIE, "Approve")
    assert ran == [{"amount": 50000}]


@pytest.mark.parametrize(
    ("today", "edits"), [(Approval([MORGAN]), False), (over(1000), True)], ids=["gone", "same"]
)
def test_a_skipped_gate_stays_so_with_no_edit_or_under_the_same_code(lite, today, edits):
    offer(lite, approval=over(1000))
    ran = deploy(lite, approval=today)

    decide(lite, MORGAN, edits)

    assert len(ran) == 1


def test_the_same_code_has_the_same_digest_in_another_process():
    code = (
        "from signoff.agents.definitions.code_digests import code_digest\n"
        "from signoff import Approval; LIMIT = 100\n"
        "print(code_digest(Approval(when=lambda args: args.n > LIMIT or args.to in {'a', 'b'})))"
    )

    def digest(code, seed):
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", code], env=environment)

    assert digest(code, "1") == digest(f"\n\n{code}", "2")
    assert digest(code, "1") != digest(code.replace("100", "200"), "1")
    assert digest(code, "1") != digest(code.replace("'b'", "'c'"), "1")


def test_a_gate_whose_approvers_come_later_keeps_its_recorded_quorum(lite):
    def managers(args, ctx):
        return {MORGAN: [SAM, FRANKIE]}[ctx.approvers[-1]]

    offer(lite, approval=[Approval([MORGAN]), Approval(managers, quorum=2)])
    ran = deploy(lite, approval=[Approval([MORGAN]), Approval(managers)])

    for person in (MORGAN, SAM, FRANKIE):
        assert ran == []
        lite.click(person, "Approve")

    assert len(ran) == 1


def test_a_gate_added_in_front_takes_over_no_vote_and_no_reassignment(lite):
    offer(lite, approval=TWO_GATES)
    lite.click(MORGAN, "Approve")
    reassign(lite, SAM)
    ran = deploy(lite, approval=[Approval(["U0LEGAL"]), *TWO_GATES])

    lite.click(SAM, "Approve")
    assert ran == []

    lite.click("U0LEGAL", "Approve")
    assert len(ran) == 1


def test_a_card_does_not_escalate_to_someone_whom_its_record_leaves_out(lite):
    offer(lite, approval=TWO_GATES)
    escalates = Approval([FRANKIE], escalate_after=HOUR, escalate_to=[SAM])
    deploy(lite, approval=[Approval([MORGAN]), escalates])
    lite.click(MORGAN, "Approve")

    lite.wait(hours=2)

    assert "@Sam" not in lite.card.text
