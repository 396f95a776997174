"""App Home: its grants and absences, and how it stays current while someone is looking."""

from datetime import timedelta

from sqlalchemy import select

from signoff import Approval, Grants
from signoff.store.database.tables import HomeViewer
from signoff.store.operations import pruning
from signoff.store.threads import viewers
from tests.bot.app.inboxes import DELEGABLE, InHome, deploy, listed, refunds
from tests.store.threads.test_costs import Meter
from tests.support import api
from tests.support.world import ADMIN, FRANKIE, MORGAN, SAM

WITH_GRANTS = Approval(grants=Grants(longest=timedelta(hours=1), same=["number"]))


def published(world):
    return sum(method == "views.publish" for method, _ in world.slack.calls)


def allow(world, number):
    refunds(world, [number])
    world.click(MORGAN, "Allow…")
    world.submit(MORGAN)


def test_home_follows_new_cards_and_decisions_made_elsewhere(world):
    deploy(world)
    home = InHome(world)
    home.open()

    refunds(world, [1, 2])
    assert listed(home.view) == [1, 2]
    world.click(FRANKIE, "Approve", world.cards()[0])
    assert listed(home.view) == [2]


def test_api_approvals_reach_home_and_are_decided_from_their_rows(lite):
    deploy(lite, SIGNOFF_API_TOKEN=api.TOKEN)
    home = InHome(lite)
    home.open()
    body = {"action": "deploy", "channel": "C0OPS", "facts": {"Commit": "abc123"}}
    made = [
        api.call(lite, "POST", "/approvals", {**body, "arguments": {"n": n}}, key=str(n)).json()
        for n in range(6)
    ]
    assert home.view.text.count("The caller's facts") == home.view.text.count("abc123") == 6

    home.click("Approve")

    assert api.call(lite, "GET", f"/approvals/{made[0]['id']}").json()["status"] == "approved"


def test_home_follows_a_reassignment_and_a_rota(lite):
    on_call = [MORGAN]
    deploy(lite, Approval(lambda args: on_call))
    refunds(lite, [1])
    homes = [InHome(lite, each) for each in (MORGAN, FRANKIE, SAM)]
    assert [listed(each.open()) for each in homes] == [[1], [], []]

    on_call[:] = [FRANKIE]
    lite.wait(minutes=2)
    assert [listed(each.view) for each in homes] == [[], [1], []]

    lite.ask(f"thread {lite.thread.row.id}", ADMIN)
    lite.click(ADMIN, "Reassign", lite.slack.private(ADMIN)[-1])
    lite.submit(ADMIN, **{next(iter(lite.slack.modal(ADMIN).fields)): [SAM]})
    assert [listed(each.view) for each in homes] == [[], [], [1]]


def test_another_process_refreshes_home_on_its_page_and_with_its_filters(world):
    deploy(world)
    refunds(world, range(1, 14))
    home = InHome(world)
    home.open()
    home.select("Order", "Newest first")
    home.click("Next")

    deploy(world)
    world.service.home.watch()
    world.click(FRANKIE, "Approve", world.cards()[0])

    assert listed(home.view) == [3, 2]
    assert listed(home.open()) == [3, 2]


def test_an_unchanged_home_is_not_published_again(lite):
    deploy(lite)
    refunds(lite, range(7))
    InHome(lite).open()

    for _ in range(3):
        lite.wait(60)

    assert published(lite) == 1


def test_an_idle_home_asks_its_policies_only_once_a_minute(lite):
    asked = []
    deploy(lite, Approval(lambda args: asked.append(args) or [MORGAN]))
    refunds(lite, [1])
    InHome(lite).open()
    lite.settle()
    asked.clear()

    for seconds, times in ((5, 0), (50, 0), (6, 1), (5, 1)):
        lite.now += timedelta(seconds=seconds)
        lite.settle()
        assert len(asked) == times


def test_passes_stop_when_nobody_is_looking_and_the_viewer_is_pruned(world):
    deploy(world)
    home = InHome(world)
    home.open()
    world.wait(viewers.LOOKING_FOR.total_seconds())

    refunds(world, [1])

    assert listed(home.view) == []
    assert Meter(world).cost_of(world.service.home.refresh_once) == (0, 0)
    pruning.prune(world.database)
    assert world.database.scalars(select(HomeViewer.person)) == [MORGAN]
    world.wait(hours=8)
    pruning.prune(world.database)
    assert world.database.scalars(select(HomeViewer.person)) == []


def test_processes_share_one_pace(world):
    deploy(world)
    other = world.process(*world.service.deployment.catalog.entry_agents, pace=1)
    other.home.watch()
    InHome(world).open()
    refunds(world, [1])
    world.slack.click(FRANKIE, world.card, "Approve")
    other.home.refresh_once()
    before = published(world)

    refunds(world, [2])
    assert published(world) == before

    world.wait(5)
    assert listed(world.slack.home(MORGAN)) == [2]
    assert published(world) == before + 1


def test_the_turn_of_a_process_that_died_runs_out(world):
    deploy(world)
    home = InHome(world)
    home.open()
    assert viewers.take_turn(world.database, "the dead one")

    refunds(world, [1])
    assert listed(home.view) == []
    world.wait(61)
    assert listed(home.view) == [1]


def test_a_rate_limit_is_waited_out(lite):
    deploy(lite)
    homes = [InHome(lite, each) for each in (MORGAN, FRANKIE)]
    for each in homes:
        each.open()
    lite.slack.fail("views.publish", status=429, retry_after=30)

    refunds(lite, [1])
    lite.wait(29)
    assert [listed(each.view) for each in homes] == [[], []]
    lite.wait(2)
    assert [listed(each.view) for each in homes] == [[1], [1]]


def test_a_home_that_slack_refuses_holds_up_no_other_and_is_tried_again(lite):
    deploy(lite)
    homes = [InHome(lite, each) for each in (MORGAN, FRANKIE)]
    for each in homes:
        each.open()
    lite.slack.fail("views.publish")

    refunds(lite, [1])
    assert [listed(each.view) for each in homes] == [[], [1]]
    lite.settle()
    assert listed(homes[0].view) == [1]


def test_home_lists_grants_as_they_are_given_and_revokes_them(lite):
    deploy(lite, WITH_GRANTS)
    home = InHome(lite)
    assert "No grants stand" in home.open().text

    for number in range(6):
        allow(lite, number)

    assert home.view.buttons.count("Revoke") == 5
    assert "Revoke" not in InHome(lite, FRANKIE).open().buttons
    home.click("All grants")
    assert home.modal.buttons.count("Revoke") == 6
    assert home.click_in_modal("Revoke").buttons.count("Revoke") == 5
    assert "All grants" not in home.view.buttons
    assert home.click("Revoke").buttons.count("Revoke") == 4


def test_approvals_are_handed_over_and_taken_back_in_home(lite):
    deploy(lite, DELEGABLE)
    refunds(lite, [1])
    morgan, sam = InHome(lite), InHome(lite, SAM)
    morgan.open()
    sam.open()

    morgan.click("Hand over…")
    lite.submit(MORGAN, Colleague=SAM)
    assert "@Sam has your approvals" in morgan.view.text
    assert "You have those of @Morgan" in sam.view.text
    assert listed(sam.view) == [1]

    assert "Hand over…" in morgan.click("I'm back").buttons
    assert listed(sam.view) == []
