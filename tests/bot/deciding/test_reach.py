"""A card reaches those who can decide it: outside its channel, and as a rota changes."""

import threading
from datetime import timedelta

import pytest

from signoff import Approval, OutcomeUnknown
from signoff.bot.app.recipients import MOST_COPIES
from signoff.store.threads import lanes, leases
from tests.bot.deciding.kit import HOSTS, Ops
from tests.faults.kit import raises
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM


def only(world, *members, channel="C0GENERAL"):
    world.slack.channels[channel].members = {RILEY, *members}


def test_an_approver_outside_the_channel_gets_a_copy_and_every_copy_stays_current(world):
    ops = Ops(world).deploy(approvers=[MORGAN, FRANKIE, SAM], quorum=2)
    only(world, MORGAN)
    ops.ask("web")
    copies = [world.card, *ops.dms(FRANKIE), *ops.dms(SAM)]
    assert (len(copies), ops.dms(MORGAN)) == (3, [])

    world.click(SAM, "Approve", copies[2])
    assert all("1 of 2" in world.slack.latest(each).text for each in copies)
    world.click(MORGAN, "Approve")

    assert ops.restarted == ["web"]
    assert [world.slack.latest(each).buttons for each in copies] == [[], [], []]


def test_it_goes_by_the_gates_own_channel_and_only_to_those_who_may_decide(ops, lite):
    listed = [RILEY, MORGAN, FRANKIE, SAM, "U0OUTSIDE"]
    lite.slack.channels["C0FINANCE"].members = {FRANKIE}
    ops.deploy(approvers=listed, exclude=[SAM], channel="C0FINANCE").ask(*HOSTS)

    assert [len(ops.dms(each)) for each in listed] == [0, 1, 0, 0, 0]


def test_a_large_group_is_capped_and_those_named_in_person_come_first(ops, lite):
    people = [f"U{number:04}" for number in range(1500)]
    for person in people:
        lite.slack.add_user(person, person)
    lite.slack.add_group("S0ALL", "all", people)
    only(lite, *people[:1200])

    ops.deploy(approvers=["S0ALL", SAM]).ask("web")

    sent = [each.channel for each in lite.slack.messages() if each.channel.startswith("D")]
    assert set(sent) == {lite.slack.dm(it) for it in [SAM, *people[1200:][: MOST_COPIES - 1]]}


def test_a_failed_look_up_delays_the_copies_and_not_the_card(ops, lite):
    only(lite, MORGAN)
    lite.slack.fail("conversations.members", times=None)
    ops.deploy().ask("web")
    assert (len(lite.cards()), ops.dms(FRANKIE)) == (1, [])

    lite.slack.heal()
    lite.wait(5)

    assert len(ops.dms(FRANKIE)) == 1


def test_a_look_up_that_never_works_is_given_up(ops, lite):
    lite.slack.fail("conversations.members", times=None)
    ops.deploy().ask("web")
    for _ in range(21):
        lite.wait(61)

    lite.now = lite.now.replace(year=lite.now.year + 1, day=1)
    assert lanes.due_targets(lite.database) == []


@pytest.mark.parametrize("missing", [{"channels:read"}, {"channels:read", "groups:read"}])
def test_an_app_without_the_scope_works_as_before(ops, lite, missing):
    lite.slack.scopes = set(lite.slack.scopes) - missing
    only(lite, MORGAN)
    ops.deploy().ask("web")
    lite.wait(5)

    assert (len(lite.cards()), ops.dms(FRANKIE), lite.ops()) == (1, [], [])


@pytest.fixture
def rota():
    return {"on call": [MORGAN]}


def on_call(ops, rota, **options):
    return ops.deploy(approvers=lambda args: rota["on call"], **options)


def test_the_card_follows_the_rota(world, rota):
    ops = on_call(Ops(world), rota)
    ops.ask("web")
    world.wait(hours=8)
    length = world.thread.row.length

    rota["on call"] = [SAM]
    world.wait(61)

    assert "@Sam can decide" in world.card.text
    assert "from @Sam" in world.ask(f"thread {world.thread.row.id}").text
    assert "restart" in world.ask("inbox", SAM).text
    assert "Nothing waits" in world.ask("inbox", MORGAN).text
    world.wait(61)
    assert (world.thread.row.length, leases.due(world.database, 1)) == (length + 1, [])
    world.click(MORGAN, "Approve")
    assert "Ask @Sam" in world.told(MORGAN)
    (copy,) = ops.dms(SAM)
    world.click(SAM, "Approve", copy)
    assert ops.approvers == [(SAM,)]


def test_a_click_goes_by_the_rota_even_before_the_card_has_moved(ops, lite, rota):
    on_call(ops, rota).ask("web")
    rota["on call"] = [SAM]

    lite.click(MORGAN, "Approve")
    assert ops.restarted == []
    lite.click(SAM, "Approve")

    assert (ops.restarted, lite.cards()) == (["web"], [])


def test_a_batch_moves_as_one_card(ops, lite, rota):
    on_call(ops, rota).ask(*HOSTS)
    rota["on call"] = [SAM]
    lite.wait(61)

    (copy,) = ops.dms(SAM)
    lite.click(SAM, "Approve all", copy)
    assert ops.restarted == HOSTS


def test_the_vote_of_someone_who_has_left_the_rota_no_longer_counts(ops, lite):
    rota = {"on call": [MORGAN, FRANKIE]}
    on_call(ops, rota, quorum=2).ask("web")
    lite.click(MORGAN, "Approve")
    rota["on call"] = [FRANKIE, SAM]
    lite.wait(61)

    assert "0 of 2" in lite.card.text
    lite.click(SAM, "Approve")
    assert ops.restarted == []
    lite.click(FRANKIE, "Approve")
    assert ops.restarted == ["web"]


@pytest.mark.parametrize("answer", [{"on call": []}, {}], ids=["nobody", "raises"])
def test_a_rota_with_no_answer_leaves_the_card_where_it_is(ops, lite, rota, answer):
    on_call(ops, rota).ask("web")
    rota.clear()
    rota.update(answer)
    lite.wait(61)
    assert "@Morgan can decide" in lite.card.text

    rota["on call"] = [SAM]
    lite.wait(61)
    assert "@Sam can decide" in lite.card.text


def test_a_handover_to_the_requester_is_shown_as_stuck(ops, lite, rota):
    on_call(ops, rota).ask("web")
    rota["on call"] = [RILEY]
    lite.wait(61)
    lite.click(RILEY, "Approve")

    assert ops.restarted == []
    assert "is the only approver" in lite.card.text
    assert ["is the only approver" in each for each in lite.ops()] == [True]
    assert lite.thread.row.id in lite.ask("inbox", ADMIN).text


def test_a_rewritten_function_is_a_changed_policy_and_not_a_rota(ops, lite, rota):
    on_call(ops, rota).ask("web")
    ops.deploy(Approval(approvers=lambda args: [SAM]))
    lite.wait(61)

    lite.click(SAM, "Approve")

    assert ops.restarted == []
    assert "@Morgan can decide" in lite.card.text


@pytest.mark.parametrize("kind", [list, set, dict.fromkeys])
def test_nor_is_a_list_that_a_deploy_changed(ops, lite, kind):
    def policy(team):
        return Approval(approvers=lambda args: [*team])

    ops.deploy(policy(kind([SAM]))).ask("web")
    ops.deploy(policy(kind([MORGAN])))  # The old process, in a rollout.
    lite.wait(61)

    lite.click(MORGAN, "Approve")

    assert ops.restarted == []
    assert "@Sam can decide" in lite.card.text


def test_a_process_that_started_alike_follows_the_rota_too(ops, lite, rota):
    on_call(ops, dict(rota)).ask("web")
    on_call(ops, rota)
    rota["on call"] = [SAM]

    lite.click(SAM, "Approve")

    assert ops.restarted == ["web"]


def test_a_gate_that_had_passed_is_asked_again_after_a_handover_and_says_why(ops, lite, rota):
    ops.deploy(Approval(lambda args: rota["on call"]), Approval([FRANKIE])).ask("web")
    lite.click(MORGAN, "Approve")
    assert "Asked again" not in lite.card.text
    rota["on call"] = [SAM]

    lite.click(FRANKIE, "Approve")

    assert "Asked again" in lite.card.text
    lite.click(SAM, "Approve")
    assert ops.restarted == ["web"]


def test_an_unknown_outcome_follows_the_rota(lite, bank, rota):
    bank.deploy(lite, approval=Approval(lambda args: rota["on call"])).ask()
    bank.then(raises(OutcomeUnknown()))
    lite.click(MORGAN, "Approve")
    rota["on call"] = [SAM]
    lite.wait(61)

    assert "@Sam or @Alex can decide" in lite.card.text
    lite.click(SAM, "Mark done", *Ops(lite).dms(SAM))
    assert lite.thread.row.status == "done"


def test_a_rota_that_hangs_is_asked_ever_less_often(ops, lite):
    answering, asked = threading.Event(), []

    def who(args):
        asked.append(args)
        return answering.wait(30) and [MORGAN]

    answering.set()
    ops.deploy(approvers=who, timeout=timedelta(seconds=0.5)).ask(*HOSTS[:5])
    answering.clear()
    asked.clear()
    for _ in range(6):
        lite.wait(61)
    answering.set()

    assert 0 < len(asked) <= 4
