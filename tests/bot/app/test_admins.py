"""Admins also see stuck and failed threads, and can retry, cancel and reassign."""

from datetime import timedelta

import pytest

from signoff import Agent, Approval, OutcomeUnknown, sleep_until, tool
from signoff.testing import Call, Raw
from tests.bot.slack.offers import offer
from tests.faults.kit import direct
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM

LEE = "U0LEGAL"
ALL_WELL = "Nothing is stuck or failed."


def fail(world, request="Doomed"):
    world.deploy(Agent("clerk"), script=lambda turn: Raw({}, 400)).ask(request)


def home(world):
    return world.slack.open_home(ADMIN)


def reassign(world, *people, reason=None):
    world.ask(f"thread {world.thread.row.id}", ADMIN)
    world.click(ADMIN, "Reassign", world.slack.private(ADMIN)[-1])
    return world.submit(ADMIN, Approvers=list(people), Reason=reason)


def test_a_failed_thread_is_shown_to_admins_alone_and_retried_in_place(world):
    fail(world)
    assert "Doomed" not in world.slack.open_home(SAM).text
    assert "Retry" not in world.slack.open_home(RILEY).buttons

    world.model.script = lambda turn: "Better now"
    world.click(ADMIN, "Retry", home(world))

    assert world.answer == "Better now"
    assert ALL_WELL in world.slack.home(ADMIN).text


def test_a_failed_thread_is_cancelled_in_place(lite):
    fail(lite)

    lite.click(ADMIN, "Cancel", home(lite))

    assert "Cancelled by @Alex" in lite.root.text
    assert ALL_WELL in lite.slack.home(ADMIN).text


def test_a_former_admin_cannot_use_the_buttons_that_they_still_see(lite):
    fail(lite)
    view = home(lite)
    lite.deploy(Agent("clerk"), SIGNOFF_ADMINS=SAM)

    for label in ("Retry", "Cancel"):
        lite.click(ADMIN, label, view)

    assert (lite.thread.row.status, len(lite.model.requests)) == ("failed", 1)


def test_the_list_says_when_more_threads_have_failed_than_it_shows(lite):
    fail(lite)
    assert "There is more" not in home(lite).text

    for _ in range(6):
        lite.ask("Doomed")

    assert "There is more" in home(lite).text


def test_a_wait_counts_as_stuck_after_a_day(world):
    offer(world)
    assert ALL_WELL in home(world).text

    world.wait(hours=25)

    assert home(world).buttons == ["Reassign", "Cancel", "Hand over…"]


def test_a_thread_that_no_worker_takes_counts_as_stuck(lite):
    offer(lite)
    lite.slack.click(MORGAN, lite.card, "Approve")
    assert ALL_WELL in home(lite).text

    lite.now += timedelta(minutes=5)

    assert "Running" in home(lite).text


def test_an_unmeetable_gate_is_stuck_at_once_and_reassigning_frees_it(lite):
    ran = offer(lite, approval=Approval([RILEY]))

    lite.click(ADMIN, "Reassign", home(lite))
    lite.submit(ADMIN, Approvers=[SAM])
    assert ALL_WELL in lite.slack.home(ADMIN).text

    lite.click(SAM, "Approve", lite.slack.open_home(SAM))
    assert len(ran) == 1


def test_reassigning_replaces_the_approvers_and_is_recorded(lite):
    ran = offer(lite)

    reassign(lite, SAM, reason="Both are away")
    assert "@Sam can decide" in lite.card.text
    lite.click(MORGAN, "Approve")
    assert ran == []
    lite.click(SAM, "Approve", *direct(lite, SAM))

    assert len(ran) == 1
    story = lite.ask(f"thread {lite.thread.row.id}").text
    assert "@Alex reassigned act\nTo @Sam. Both are away" in story


def test_reassigning_keeps_the_quorum_and_only_the_votes_of_those_who_stay(lite):
    ran = offer(lite, approval=Approval([MORGAN, FRANKIE, SAM], quorum=3))
    lite.click(MORGAN, "Approve")
    lite.click(FRANKIE, "Approve")

    reassign(lite, MORGAN, SAM, LEE)
    assert "1 of 3 approvals: @Morgan" in lite.card.text
    lite.click(SAM, "Approve")
    assert ran == []

    lite.click(LEE, "Approve")
    assert len(ran) == 1


def test_reassigning_one_gate_leaves_the_next_alone(lite):
    ran = offer(lite, approval=[Approval([MORGAN]), Approval([FRANKIE])])
    reassign(lite, SAM)

    lite.click(SAM, "Approve")
    lite.click(SAM, "Approve")

    assert ran == []
    assert "@Frankie can decide" in lite.card.text


@pytest.mark.parametrize(
    ("people", "why"),
    [
        ([ADMIN, LEE], "yourself"),
        ([RILEY, LEE], "Leave out"),
        ([SAM, LEE], "Leave out"),
        (["U0SIGNOFF", LEE], "Leave out"),
        ([LEE], "at least 2"),
    ],
)
def test_reassigning_is_no_way_around_the_policy(lite, people, why):
    offer(lite, approval=Approval(quorum=2, exclude=[SAM]))

    ack = reassign(lite, *people)

    assert why in ack.errors["Approvers"]
    assert "@Morgan or @Frankie can decide" in lite.card.text


def test_a_call_decided_while_the_form_was_open_is_not_reassigned(lite):
    offer(lite, approval=Approval([RILEY, MORGAN], quorum=2))
    lite.click(ADMIN, "Reassign", home(lite))
    lite.reject(MORGAN)

    ack = lite.submit(ADMIN, Approvers=[SAM, LEE])

    assert "already rejected" in ack.text
    assert direct(lite, SAM) == []


def test_a_thread_that_sleeps_until_a_set_time_is_not_stuck(world):
    script = plays(Call("sleep_until", {"time": (world.now + timedelta(days=7)).isoformat()}))
    world.deploy(Agent("clerk", "", [sleep_until]), script=script).ask()

    world.wait(days=2)

    assert world.thread.row.status == "waiting"
    assert ALL_WELL in home(world).text


def test_an_unknown_outcome_waits_for_admins_too_and_is_settled_in_place(lite):
    @tool
    def pay():
        raise OutcomeUnknown

    lite.deploy(Agent("clerk", "", [pay]), script=plays(Call("pay", {}))).ask()

    lite.click(ADMIN, "Mark done", home(lite))

    assert f"Marked done by {ADMIN}" in lite.answer
