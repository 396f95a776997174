"""`/signoff away` lends one approver's vote to one colleague, and creates no new one."""

from datetime import UTC, date, datetime

import pytest

from signoff import Approval, OutcomeUnknown, Refused
from signoff.bot.slack.typed_dates import last_day
from tests.bot.deciding.kit import BY_SERVICE, HOSTS, Ops
from tests.faults.kit import raises
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM

LEE = "U0LEGAL"


def away(world, user, to, until="7 days"):
    return world.ask(f"away @{to} until {until}", user).text


def test_the_delegate_hears_of_it_decides_and_the_record_names_both(world):
    ops = Ops(world).deploy(allow_delegation=True)
    assert "@Sam has your approvals until" in away(world, MORGAN, "sam")
    ops.ask("web")
    news, copy = ops.dms(SAM)
    assert "@Morgan has handed their approvals to you" in news.text
    card = world.card
    assert "@Sam can decide for @Morgan" in copy.text

    world.click(SAM, "Approve", copy)

    assert (ops.restarted, ops.approvers) == (["web"], [(SAM,)])
    assert "Approved by @Sam for @Morgan" in world.slack.latest(card).text
    (record,) = ops.audit("approved")
    assert (record.by, record.on_behalf_of, MORGAN in record.detail) == (SAM, MORGAN, True)
    assert "@Sam approved restart for @Morgan" in world.ask(f"thread {world.thread.row.id}").text
    (handover,) = ops.audit("operation")
    assert (handover.by, SAM in handover.detail) == (MORGAN, True)


def test_it_covers_cards_that_were_already_open_and_whole_batches(ops, lite):
    ops.deploy(approvers=["S0FINANCE"], allow_delegation=True).ask(*HOSTS)
    away(lite, MORGAN, "sam")

    lite.click(SAM, "Approve all")

    assert ops.restarted == HOSTS


def test_a_policy_must_allow_it(ops, lite):
    away(ops.deploy().world, MORGAN, "sam")
    ops.ask("web")
    lite.click(SAM, "Approve")

    assert (ops.restarted, len(ops.dms(SAM))) == ([], 1)
    assert "aren't one of the people" in lite.told(SAM)


def test_a_deploy_that_forbids_it_takes_the_delegates_vote_back(ops, lite):
    away(ops.deploy(quorum=2, allow_delegation=True).world, MORGAN, "sam")
    ops.ask("web")
    lite.click(SAM, "Approve")

    ops.deploy(quorum=2)
    lite.click(FRANKIE, "Approve")
    assert ops.restarted == []
    lite.click(MORGAN, "Approve")
    assert ops.restarted == ["web"]


@pytest.mark.parametrize(("first", "second"), [(SAM, MORGAN), (MORGAN, SAM), (SAM, SAM)])
def test_the_two_count_as_one_vote(ops, lite, first, second):
    away(ops.deploy(quorum=2, allow_delegation=True).world, MORGAN, "sam")
    ops.ask("web")

    lite.click(first, "Approve")
    lite.click(second, "Approve")

    assert ops.restarted == []
    assert "needs someone else's approval" in lite.told(second)
    lite.click(FRANKIE, "Approve")
    assert ops.restarted == ["web"]


@pytest.mark.parametrize("delegate", ["sam", "frankie"])
def test_one_person_never_casts_two_votes(ops, lite, delegate):
    ops.deploy(approvers=[MORGAN, FRANKIE, LEE], quorum=2, allow_delegation=True).ask("web")
    for user in (MORGAN, LEE):
        away(lite, user, delegate)

    for _ in range(2):
        lite.click(SAM if delegate == "sam" else FRANKIE, "Approve")

    assert ops.restarted == []
    assert "1 of 2 approvals" in lite.card.text


def test_a_second_delegate_gets_no_second_vote(ops, lite):
    ops.deploy(quorum=2, allow_delegation=True).ask("web")
    for name, user in [("sam", SAM), ("lee", LEE)]:
        away(lite, MORGAN, name)
        lite.click(user, "Approve")

    assert ops.restarted == []


def test_a_delegate_who_is_made_an_approver_has_cast_their_own_vote(ops, lite):
    away(ops.deploy(quorum=2, allow_delegation=True).world, MORGAN, "sam")
    ops.ask("web")
    lite.click(SAM, "Approve")
    lite.ask(f"thread {lite.thread.row.id}", ADMIN)
    lite.click(ADMIN, "Reassign", lite.slack.private(ADMIN)[-1])
    lite.submit(ADMIN, Approvers=[MORGAN, SAM])

    lite.click(SAM, "Approve")
    assert ops.restarted == []
    lite.click(MORGAN, "Approve")

    assert ops.approvers == [(SAM, MORGAN)]


def test_an_unknown_outcome_reaches_the_delegate_too(lite, bank):
    away(bank.deploy(lite, approval=Approval(allow_delegation=True)), MORGAN, "sam")
    bank.then(raises(OutcomeUnknown()))
    lite.ask()
    lite.click(SAM, "Approve")

    lite.click(SAM, "Mark done", Ops(lite).dms(SAM)[-1])

    assert lite.thread.row.status == "done"


def test_there_are_no_chains(ops, lite):
    ops.deploy(allow_delegation=True).ask("web")
    away(lite, MORGAN, "sam")
    away(lite, SAM, "lee")

    lite.click(LEE, "Approve")

    assert ops.restarted == []
    assert "They are away too" in away(lite, FRANKIE, "sam")


@pytest.mark.parametrize("allow_self", [False, True])
def test_a_requester_never_comes_to_approve_their_own_request(ops, lite, allow_self):
    away(ops.deploy(allow_delegation=True, allow_self=allow_self).world, MORGAN, "riley")
    ops.ask("web")
    lite.click(RILEY, "Approve")

    assert (ops.restarted, len(ops.dms(RILEY))) == ([], 1)


def test_nor_through_a_delegate_of_their_own(ops, lite):
    away(ops.deploy(allow_delegation=True).world, MORGAN, "sam")
    ops.ask("web", user=MORGAN)
    lite.click(SAM, "Approve")

    assert ops.restarted == []


@pytest.mark.parametrize("excluded", [MORGAN, SAM])
def test_excluding_either_excludes_the_delegates_vote(ops, lite, excluded):
    away(ops.deploy(allow_delegation=True, exclude=[excluded]).world, MORGAN, "sam")
    ops.ask("web")
    lite.click(SAM, "Approve")

    assert ops.restarted == []


def test_a_later_gate_that_excludes_earlier_approvers_excludes_both(ops, lite):
    second = Approval([MORGAN, SAM, LEE], exclude=lambda args, ctx: ctx.approvers)
    away(ops.deploy(Approval(allow_delegation=True), second).world, MORGAN, "sam")
    ops.ask("web")

    for user in (SAM, SAM, MORGAN):
        lite.click(user, "Approve")
    assert ops.restarted == []
    lite.click(LEE, "Approve")
    assert ops.restarted == ["web"]


def test_a_delegate_gives_no_grants(ops, lite):
    away(ops.deploy(allow_delegation=True, grants=BY_SERVICE).world, MORGAN, "sam")
    ops.ask("web")
    lite.click(SAM, "Allow…")

    assert "can't allow later ones" in lite.told(SAM)


def test_it_lasts_through_the_last_day_where_the_approver_is(ops, lite):
    lite.now = datetime(2031, 3, 3, 20, tzinfo=UTC)  # In Tokyo it is the 4th.
    lite.slack.add_user(MORGAN, "Morgan", tz="Asia/Tokyo")
    away(ops.deploy(allow_delegation=True).world, MORGAN, "sam", "tomorrow")
    ops.ask("web", "db")

    lite.now = datetime(2031, 3, 5, 14, 59, tzinfo=UTC)
    lite.click(SAM, "Approve", lite.cards()[0])
    lite.wait(minutes=1)
    lite.click(SAM, "Approve")

    assert ops.restarted == ["web"]


def test_the_form_hands_over_and_a_button_takes_back(ops, lite):
    ops.deploy(allow_delegation=True).ask("web")
    lite.ask("away", MORGAN)
    lite.click(MORGAN, "Hand over…", lite.slack.private(MORGAN)[-1])
    assert list(lite.submit(MORGAN, Colleague=MORGAN).errors) == ["Colleague"]
    assert "@Sam has your approvals" in lite.submit(MORGAN, Colleague=SAM).text
    assert "You have those of @Morgan" in lite.ask("away", SAM).text

    lite.click(MORGAN, "I'm back", lite.slack.modal(MORGAN))
    lite.click(SAM, "Approve")

    assert ops.restarted == []
    assert "You aren't away" in lite.ask("away off", MORGAN).text


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("away until Friday @sam", "@Sam has your approvals"),
        ("Away to U0SAM, through tomorrow.", "@Sam has your approvals"),
        ("away @sam", "Say until which day"),
        ("away @sam 2001-01-01", "from today to a year"),
        ("away @nobody until Friday", "Mention the colleague"),
        ("away @gale 3d", "full member"),
        ("away @olly 3d", "full member"),
        ("away team kit, please", "has your request"),
    ],
)
def test_the_command_as_people_type_it(ops, lite, typed, answer):
    assert answer in ops.deploy().world.ask(typed, ADMIN).text


@pytest.mark.parametrize(
    ("typed", "day"),
    [
        ("until 2031-01-05", "2031-01-05"),
        ("2031/1/5", "2031-01-05"),
        ("till Jan 5", "2031-01-05"),
        ("until the 5th of January.", "2031-01-05"),
        ("through Friday", "2031-01-03"),
        ("for 2 weeks", "2031-01-13"),
        ("today", "2030-12-30"),
    ],
)
def test_days_as_people_type_them(typed, day):
    assert str(last_day(typed, date(2030, 12, 30))) == day


@pytest.mark.parametrize("typed", ["5/1", "05.01.2031", "soon", "", "7", "Feb 30", "9" * 40])
def test_a_day_that_could_be_two_or_none_is_refused(typed):
    with pytest.raises(Refused, match="like 2031-01-06"):
        last_day(typed, date(2030, 12, 30))
