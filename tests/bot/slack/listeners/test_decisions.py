"""Who may click, what a click does, and what is said to those who come too late."""

import pytest

from signoff import Agent, Approval, DefinitionError, tool
from signoff.testing import Call
from tests.bot.slack.offers import gated, offer
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, OUTSIDER, RILEY, SAM

ONCE = [{"amount": 500}]


def test_a_decided_card_loses_its_buttons_and_says_who_when_and_what_changed(lite):
    offer(lite)
    card = lite.card
    lite.wait(days=40)

    lite.edit(MORGAN, amount="50")

    decided = lite.slack.latest(card)
    assert decided.buttons == []
    assert f"Edited and approved by @Morgan, {lite.now:%Y-%m-%d %H:}" in decided.text
    assert "amount  500 → 50" in decided.text


def test_a_card_says_so_when_the_approved_call_failed(lite):
    @tool(approval=True)
    def act():
        raise ValueError("The account is closed")

    lite.deploy(Agent("clerk", tools=[act]), script=plays(Call("act", {}))).ask()
    card = lite.card
    lite.click(MORGAN, "Approve")

    assert "The account is closed" in lite.slack.latest(card).text


@pytest.mark.parametrize(
    ("reason", "told"), [("Too much", " Reason: Too much"), (None, ""), (" \n", "")]
)
def test_a_rejection_reaches_the_model_and_is_not_asked_for_again(lite, reason, told):
    ran, call = [], Call("act", {"amount": 500})
    lite.deploy(Agent("clerk", tools=[gated(ran, {"amount": int})]), script=plays(call, call)).ask()

    lite.reject(MORGAN, reason)

    card, answer = lite.replies
    assert (ran, card.buttons) == ([], [])
    assert "Rejected by @Morgan" in card.text
    assert answer.text.split("\n") == [f"Rejected by {MORGAN}, so it did not run.{told}"] * 2


def test_without_batching_each_call_has_its_own_card_and_the_root_keeps_up(lite):
    ran, calls = [], [Call("act", {"amount": n}) for n in range(5)]
    act = gated(ran, {"amount": int}, Approval(batch=False))
    lite.deploy(Agent("clerk", tools=[act]), script=plays(calls)).ask()
    cards = lite.cards()
    assert "2 more" in lite.ask(f"thread {lite.thread.row.id}").text

    for count, number in enumerate([3, 0, 4, 1, 2], start=1):
        assert "In progress" in lite.root.text
        lite.click(MORGAN, "Approve", cards[number])
        assert ran[count - 1 :] == [{"amount": number}]

    assert "Done" in lite.root.text
    assert len(lite.model.requests) == 2


def test_late_and_repeated_clicks_change_nothing_and_are_explained(world):
    ran = offer(world)
    card = world.card
    world.click(MORGAN, "Approve")
    before = [each.text for each in world.slack.messages()]

    for user, label in [(MORGAN, "Approve"), (FRANKIE, "Edit"), (FRANKIE, "Reject")]:
        world.click(user, label, card)
        assert world.told(user).startswith("This was already approved by @Morgan")
        assert world.slack.modal(user) is None

    assert (ran, [each.text for each in world.slack.messages()]) == (ONCE, before)
    assert world.cards() == []
    assert len(world.slack.private(FRANKIE)) == 2


@pytest.mark.parametrize(("label", "values"), [("Edit", {"amount": "9"}), ("Reject", {})])
def test_a_form_sent_after_someone_else_decided_changes_nothing(world, label, values):
    ran = offer(world)
    world.click(FRANKIE, label)
    world.click(MORGAN, "Approve")

    assert "already approved by @Morgan" in world.submit(FRANKIE, **values).text
    assert ran == ONCE


@pytest.mark.parametrize(
    ("user", "why"),
    [
        (SAM, "You aren't one of the people who can decide this. Ask @Morgan"),
        (ADMIN, "You aren't one of the people who can decide this. Ask @Morgan"),
        (FRANKIE, "You aren't one of the people who can decide this. Ask @Morgan"),
        (RILEY, "You can't decide on your own request. Ask @Morgan"),
        (OUTSIDER, "Only members of this app's own workspace"),
    ],
)
def test_a_click_without_the_right_changes_nothing_and_is_explained(lite, user, why):
    ran = offer(lite, approval=Approval([MORGAN, RILEY, OUTSIDER]))
    before, seen = lite.slack.messages(), len(lite.slack.private(user))

    for label in ("Approve", "Edit", "Reject"):
        lite.click(user, label)

    assert [why in each.text for each in lite.slack.private(user)[seen:]] == [True] * 3
    assert (ran, lite.slack.modal(user), lite.slack.messages()) == ([], None, before)
    lite.click(MORGAN, "Approve")
    assert ran == ONCE


@pytest.mark.parametrize("label", ["Edit", "Reject"])
def test_an_approver_removed_while_their_form_is_open_cannot_send_it(lite, label):
    ran = []
    agent = Agent("clerk", tools=[gated(ran, {"amount": int})])
    lite.deploy(agent, script=plays(Call("act", {"amount": 500}))).ask()
    lite.click(MORGAN, label)
    lite.deploy(agent, SIGNOFF_APPROVERS=FRANKIE)

    assert "You aren't one of the people" in lite.submit(MORGAN).text
    assert (ran, len(lite.cards())) == ([], 1)


@pytest.mark.parametrize(
    "options",
    [
        {"approval": Approval([RILEY], allow_self=True)},
        {"SIGNOFF_APPROVERS": RILEY, "SIGNOFF_ALLOW_SELF": "true"},
    ],
)
def test_self_approval_works_where_it_is_allowed_and_the_card_says_so(lite, options):
    ran = offer(lite, **options)
    assert "Self-approval is allowed" in lite.card.text

    lite.click(RILEY, "Approve")
    assert ran == ONCE


def test_allowing_self_approval_does_not_make_the_requester_an_approver(lite):
    ran = offer(lite, SIGNOFF_ALLOW_SELF="true")

    lite.click(RILEY, "Approve")

    assert ran == []


def test_a_requester_who_is_the_only_approver_is_told_a_remedy_that_works(lite):
    ran = []
    agent = Agent("clerk", tools=[gated(ran, {"amount": int})])
    lite.deploy(agent, script=plays(Call("act", {"amount": 500})), SIGNOFF_APPROVERS=RILEY).ask()
    lite.click(RILEY, "Approve")

    for text in (lite.card.text, lite.told(RILEY)):
        assert "Add another approver to SIGNOFF_APPROVERS" in text
        assert "SIGNOFF_ALLOW_SELF=true" in text
        assert "cancel this request and send it again" in text
    assert ran == []

    lite.deploy(agent, SIGNOFF_APPROVERS=f"{RILEY},{MORGAN}")
    lite.ask(f"cancel {lite.thread.row.id}")
    lite.ask()
    lite.click(MORGAN, "Approve")
    assert ran == ONCE


@pytest.mark.parametrize(
    ("approval", "remedy"),
    [
        (True, "act needs approval but has no approvers. Set SIGNOFF_APPROVERS"),
        (Approval(["@morgan"]), "Use a user or group id"),
        (Approval([MORGAN], channel="#finance"), "Use its id"),
    ],
)
def test_a_gate_that_nobody_could_open_stops_start_up(lite, approval, remedy):
    with pytest.raises(DefinitionError, match=remedy):
        offer(lite, approval=approval, SIGNOFF_APPROVERS="")


def test_a_refusal_appears_beside_the_card_or_failing_that_in_its_channel(lite):
    offer(lite)

    lite.click(RILEY, "Approve")
    lite.slack.fail("chat.postEphemeral", error="user_not_in_channel")
    lite.click(RILEY, "Approve")

    assert [each.thread_ts for each in lite.slack.private(RILEY)[-2:]] == [lite.root.ts, None]
    assert "aren't one of the people" in lite.told(RILEY)
