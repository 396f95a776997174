"""App Home and `/signoff inbox`: what waits for me, oldest first, and my own requests."""

import re
from datetime import timedelta

import pytest

from signoff import Agent, Approval, ask_requester, tool
from signoff.testing import Call
from tests.bot.slack.offers import deploy, offer
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM

FINANCE = Approval(["S0FINANCE"])
EMPTY = "Nothing waits for you."


@pytest.fixture(params=["home", "command"])
def look(request):
    """Opens the list. `again` reads what is there now, without asking for it."""

    def look(world, user, again=False):
        if request.param == "home":
            return world.slack.home(user) if again else world.slack.open_home(user)
        if not again:
            world.ask("inbox", user)
        return [each for each in world.slack.private(user) if "Waiting for you" in each.text][-1]

    return look


def waiting(view):
    return re.findall(r"asked:\n(.*)", view.text.partition("Your requests")[0])


def test_what_waits_for_me_or_my_groups_is_listed_once_and_oldest_first(world):
    owners = iter([[MORGAN], ["S0FINANCE"], [SAM], [MORGAN, "S0FINANCE", "S0SECURITY"]])
    chosen = {}

    def approvers(args, ctx):
        return chosen.get(ctx.thread_id) or chosen.setdefault(ctx.thread_id, next(owners))

    deploy(world, approval=Approval(approvers))
    for request in ("First", "Second", "Not mine", "Third"):
        world.ask(request)

    assert waiting(world.slack.open_home(MORGAN)) == ["First", "Second", "Third"]
    assert waiting(world.slack.open_home(FRANKIE)) == ["Second", "Third"]


def test_a_call_is_approved_in_place_and_leaves_the_list(lite, look):
    ran = offer(lite, approval=FINANCE)

    lite.click(MORGAN, "Approve", look(lite, MORGAN))

    assert len(ran) == 1
    assert EMPTY in look(lite, MORGAN, again=True).text
    assert lite.cards() == []


def test_forms_work_in_place(lite, look):
    ran = offer(lite)
    lite.edit(MORGAN, look(lite, MORGAN), amount="5")
    assert ran == [{"amount": 5}]

    lite.ask()
    lite.reject(MORGAN, "No", look(lite, MORGAN))
    assert EMPTY in look(lite, MORGAN, again=True).text


@pytest.mark.parametrize("label", ["Approve", "Edit"])
def test_a_stale_list_is_brought_up_to_date_by_a_click(lite, look, label):
    ran = offer(lite)
    stale = look(lite, MORGAN)
    lite.reject(FRANKIE)

    lite.click(MORGAN, label, stale)

    assert ran == []
    assert EMPTY in look(lite, MORGAN, again=True).text


def test_what_i_cannot_decide_is_not_listed(lite):
    lite.slack.add_group(
        "S0FINANCE", "finance", [RILEY, MORGAN, FRANKIE, SAM, "U0LEGAL", "U0GUEST"]
    )
    offer(lite, approval=Approval(["S0FINANCE"], quorum=2, exclude=[SAM]))
    lite.click(MORGAN, "Approve")

    people = [RILEY, MORGAN, FRANKIE, SAM, "U0GUEST", "U0SECURITY"]
    assert [each for each in people if waiting(lite.slack.open_home(each))] == [FRANKIE]


def test_a_call_moves_between_lists_with_its_gates_its_escalation_and_its_expiry(lite):
    hour = timedelta(hours=1)
    second = Approval([FRANKIE], escalate_after=hour, escalate_to=[SAM], expires_after=hour * 3)
    offer(lite, approval=[Approval([MORGAN]), second])

    def listed():
        return [each for each in (MORGAN, FRANKIE, SAM) if waiting(lite.slack.open_home(each))]

    assert listed() == [MORGAN]
    lite.click(MORGAN, "Approve")
    assert listed() == [FRANKIE]
    lite.wait(hours=2)
    assert listed() == [FRANKIE, SAM]
    lite.wait(hours=2)
    assert listed() == []


def test_a_question_is_answered_in_place(lite, look):
    script = plays(Call("ask_requester", {"question": "Which?", "choices": ["A17"]}))
    lite.deploy(Agent("clerk", "", [ask_requester]), script=script).ask()

    lite.click(RILEY, "A17", look(lite, RILEY))

    assert lite.answer == "A17"


def test_my_own_requests_are_listed_and_can_be_cancelled(lite, look):
    deploy(lite)
    lite.ask("Theirs", SAM)
    lite.ask("Mine")
    view = look(lite, RILEY)
    assert "Mine" in view.text
    assert "Theirs" not in view.text

    lite.click(RILEY, "Cancel", view)

    assert lite.thread.row.status == "cancelled"


@pytest.mark.parametrize("size", [1, 3000])
def test_a_long_list_fits_slack_and_says_that_there_is_more(lite, look, size):
    deploy(lite, {"a": "x" * size, "b": "y" * size})
    for number in range(20):
        lite.ask(f"Number {number}")

    view = look(lite, MORGAN)

    assert waiting(view)[0] == "Number 0"
    assert "20 waiting  ·  page 1 of 2" in view.text
    assert "Your requests" in view.text


def test_many_calls_that_i_cannot_decide_do_not_hide_one_that_i_can(world):
    deploy(world, approval=FINANCE)
    for _ in range(30):
        world.slack.command(MORGAN, "Morgan's own")
    world.settle()
    world.ask("Riley's")

    assert waiting(world.slack.open_home(MORGAN)) == ["Riley's"]


def test_a_group_that_cannot_be_looked_up_hides_only_its_own_calls(lite, look):
    @tool(approval=Approval(lambda args: [args.approver]))
    def act(approver: str):
        pass

    def script(turn):
        return Call("act", {"approver": turn.request})

    lite.deploy(Agent("clerk", "", [act]), script=script)
    lite.ask("S0FINANCE")
    lite.ask(MORGAN)
    lite.wait(60)
    lite.slack.fail("usergroups.users.list", times=None)

    view = look(lite, MORGAN)

    assert waiting(view) == [MORGAN]
    assert "may be missing" in view.text
