"""A long inbox: what it lists for whom, in pages and by filters."""

import re

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import select, update

from signoff import Approval
from signoff.bot.app import waiting
from signoff.bot.app.actor import Actor
from signoff.bot.app.inbox import read_inbox
from signoff.bot.views.inbox import InboxQuery
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import InboxItem
from signoff.store.threads import folding
from tests.bot.app.inboxes import DELEGABLE, InHome, InMessage, deploy, listed, refunds
from tests.bot.slack import offers
from tests.releases import kit
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM


def mixed(world):
    """Riley's refunds 1 to 12, and Sam's restarts 13 to 19."""
    ran = deploy(world)
    refunds(world, range(1, 13))
    for number in range(13, 20):
        world.ask(f"ops restart {number}", SAM)
    return ran


def test_every_item_is_on_exactly_one_page(world, monkeypatch):
    monkeypatch.setattr("signoff.store.threads.inbox._BATCH", 4)
    deploy(world, Approval([MORGAN, "S0FINANCE"]))
    refunds(world, range(1, 24))
    inbox = InMessage(world)

    pages = [inbox.open(), inbox.click("Next"), inbox.click("Next")]

    assert [number for page in pages for number in listed(page)] == list(range(1, 24))
    assert "23 waiting  ·  page 3 of 3" in pages[2].text
    assert "Next" not in pages[2].buttons
    assert listed(inbox.click("First")) == list(range(1, 11))
    assert listed(inbox.select("Order", "Newest first")) == list(range(23, 13, -1))
    assert listed(inbox.click("Last")) == [3, 2, 1]


def test_menus_filter_together_and_can_be_cleared(lite, inbox):
    mixed(lite)
    inbox.open()

    assert listed(inbox.select("Tool", "restart (7)")) == list(range(13, 20))
    assert "7 of 19 match" in inbox.view.text
    assert listed(inbox.select("Agent", "ops (7)")) == list(range(13, 20))
    inbox.click("Requester…")
    lite.submit(MORGAN, Requester=RILEY)
    assert "Nothing matches" in inbox.view.text
    assert "19 waiting" in inbox.click("Clear filters").text
    assert "12 of 19" in inbox.select("Risk", "High risk (12)").text
    assert "19 waiting" in inbox.select("Risk", "Any risk").text


def test_filters_are_understood_as_people_type_them(lite):
    mixed(lite)
    restarts = list(range(13, 20))
    typed = {
        "tool:refund page:2": [11, 12],
        "Tool: REFUND, page 2": [11, 12],
        "--tool=refund --page 99": [11, 12],
        "tool:“restart”": restarts,
        "`restart`": restarts,
        "ops": restarts,
        "from @Sam": restarts,
        f"requester:{SAM}": restarts,
        "low risk, newest first": restarts[::-1],
        "low-risk approvals": restarts,
        "sort:newest 2": list(range(9, 0, -1)),
        "kind:question": [],
        "mine": [],
    }
    assert {text: listed(lite.ask(f"inbox {text}", MORGAN)) for text in typed} == typed
    for text in ("risk:huge", "page:0", "page 0", "from @nobody", f"tool:{'x' * 300}", "tool:"):
        assert "I don't know that filter" in lite.ask(f"inbox {text}", MORGAN).text


@pytest.mark.parametrize("words", ["zero by Friday", "from last week", "cleanup", "tool is down"])
def test_other_text_that_starts_with_inbox_is_a_request(lite, words):
    offers.deploy(lite)
    lite.ask(f"inbox {words}")
    assert lite.thread.state.info.request == f"inbox {words}"


def test_after_a_decision_the_list_keeps_its_page_and_filters(lite, inbox):
    ran = mixed(lite)
    inbox.open()
    inbox.select("Tool", "issue_refund (12)")
    inbox.click("Next")

    assert listed(inbox.click("Approve")) == [12]
    assert ran == [11]

    inbox.click("Reject")
    lite.submit(MORGAN)
    assert listed(inbox.view) == list(range(1, 11))
    assert "10 of 17 match" in inbox.view.text


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("approvers", [[MORGAN], ["S0FINANCE"]])
def test_a_delegate_has_the_approvals_of_someone_who_is_away(lite, approvers, count):
    ran = deploy(lite, Approval(approvers, allow_delegation=True))
    refunds(lite, range(count))
    refunds(lite, [50], SAM)
    lite.ask("away @Sam until tomorrow", MORGAN)
    inbox = InMessage(lite, SAM)

    assert listed(inbox.open()) == list(range(count))
    assert f"{count} waiting" in inbox.view.text
    assert inbox.view.text.count("for @Morgan") == count
    inbox.click("Approve")
    assert ran == [0]

    lite.ask("away off", MORGAN)
    assert listed(inbox.open()) == []


def test_a_delegate_has_nothing_that_the_policy_keeps_from_delegates(lite):
    deploy(lite, DELEGABLE)
    refunds(lite, [1])
    deploy(lite, Approval([MORGAN]))
    refunds(lite, range(2, 14))
    lite.ask("away @Sam until tomorrow", MORGAN)

    assert "Nothing waits for you" in InHome(lite, SAM).open().text


@pytest.mark.parametrize("voter", [MORGAN, SAM])
def test_a_vote_takes_a_wait_from_both_the_approver_and_the_delegate(lite, voter):
    deploy(lite, Approval(["S0FINANCE"], quorum=2, allow_delegation=True))
    refunds(lite, [1])
    lite.ask("away @Sam until tomorrow", MORGAN)
    assert listed(InHome(lite, SAM).open()) == [1]

    lite.click(voter, "Approve")

    shown = [listed(InHome(lite, each).open()) for each in (MORGAN, SAM, FRANKIE)]
    assert shown == [[], [], [1]]


def test_pages_that_the_policy_has_taken_from_me_do_not_hide_the_next(lite):
    allowed = set(range(30))
    deploy(lite, Approval(lambda args: [MORGAN if args.number in allowed else SAM]))
    refunds(lite, range(22))
    allowed -= set(range(21))

    view = InMessage(lite).open()

    assert listed(view) == [21]
    assert "21 more are counted here but not shown" in view.text


def test_a_page_loads_only_its_own_threads(world, monkeypatch):
    mixed(world)
    world.service.runtime.summarize()
    loaded, fold = [], folding.from_entries
    monkeypatch.setattr(folding, "from_entries", lambda *it: loaded.append(it) or fold(*it))

    view = world.slack.command(MORGAN, "inbox tool:refund page:2")

    assert listed(view) == [11, 12]
    assert len(loaded) == 2


def test_rows_without_summaries_are_listed_while_they_are_being_sorted(world, monkeypatch):
    mixed(world)
    world.service.runtime.summarize()
    with world.database.transaction() as connection:
        connection.execute(update(InboxItem).values(summary=""))
    monkeypatch.setattr(waiting, "MOST_SUMMARIZED", 8)

    first = world.ask("inbox page:2", MORGAN)
    second = world.ask("inbox restart", MORGAN)
    third = world.ask("inbox restart", MORGAN)

    assert listed(first) == list(range(11, 20))
    assert "11 of these aren't sorted yet" in first.text
    assert "3 of these aren't sorted yet" in second.text
    assert listed(third) == list(range(13, 20))
    assert "sorted" not in third.text


def test_the_plain_first_page_stops_counting_early_and_the_others_go_on(lite, monkeypatch):
    monkeypatch.setattr(waiting, "AT_A_GLANCE", 12)
    deploy(lite)
    refunds(lite, range(25))

    first = lite.ask("inbox", MORGAN)

    assert listed(first) == list(range(10))
    assert "More wait than the 12 calls counted here" in first.text
    assert listed(lite.ask("inbox page:3", MORGAN)) == list(range(20, 25))


def test_a_list_too_long_to_count_says_so(lite, monkeypatch):
    monkeypatch.setattr(waiting, "MOST_WAITS", 6)
    deploy(lite)
    refunds(lite, range(7))

    view = lite.ask("inbox newest", MORGAN)

    assert listed(view) == [6, 5, 4, 3, 2, 1]
    assert "the first 6 calls" in view.text


@pytest.mark.parametrize("file", kit.PLAIN + kit.ENCRYPTED, ids=kit.label)
def test_what_a_release_left_waiting_is_listed_and_filtered(world, file):
    kit.take_up(world, file, [])

    def every_page(**filters):
        def read(page):
            query = InboxQuery(page=page, **filters)
            return read_inbox(world.service.deployment, Actor(MORGAN), query).waiting

        pages = map(read, range(1, read(1).pages + 1))
        cards = (it.card for page in pages for it in page.items)
        calls = (call for card in cards for call in getattr(card, "open", [card]))
        return [(call.thread.id, call.wait.tool) for call in calls]

    payments, everything = every_page(tool="pay"), every_page()

    assert payments == [each for each in everything if each[1] == "pay"]
    if "callers" in kit.label(file):
        assert sorted(tool for _, tool in everything) == ["deploy", "edit", "pay"]
    else:
        assert len(payments) > 1
    assert every_page(tool="another") == []


def test_summaries_are_encrypted(lite):
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    deploy(lite)
    refunds(lite, [1])

    stored = lite.database.scalars(select(InboxItem.summary))  # They come with the wait.
    assert listed(lite.ask("inbox tool:refund", MORGAN)) == [1]
    assert [each[:7] for each in stored] == ["fernet:"] * 2


def test_the_buttons_of_a_list_that_carries_no_query_still_work(lite, inbox):
    """The first release's blocks had only the ids that Slack gave them."""
    ran = deploy(lite)
    refunds(lite, [1, 2])
    old = inbox.open()
    for block in old.view["blocks"] if isinstance(inbox, InHome) else old.blocks:
        block["block_id"] = re.sub(r"inbox (\d+) .*", r"x\1", block["block_id"])

    lite.click(MORGAN, "Approve", old)

    assert (ran, listed(inbox.view)) == ([1], [2])
