"""A long inbox: its pages, its filters, its rows and the cards behind them."""

import json
import re
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from pydantic import SecretStr
from sqlalchemy import select, update

from signoff import Agent, Approval, Diff, Grants, ask_requester
from signoff.bot.app import waiting
from signoff.bot.app.actor import Actor
from signoff.bot.app.inbox import read_inbox
from signoff.bot.views.inbox import InboxQuery
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import InboxItem
from signoff.store.threads import journals
from signoff.testing import Call
from tests.bot.app.inboxes import DELEGABLE, InHome, InMessage, deploy, listed, refunds
from tests.bot.slack import offers
from tests.releases import kit
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM


@pytest.fixture(params=[InHome, InMessage])
def inbox(lite, request):
    return request.param(lite)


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


LEFT_OUT = {
    "a long argument": ({"text": "x" * 2000}, None, True),
    "a huge argument": ({"text": "😀" * 10_000}, None, True),
    "many lines": ({"text": "a\r\n" * 30}, None, True),
    "many arguments": ({f"a{number}": number for number in range(40)}, None, True),
    "a long fact": ({"a": 1}, None, Approval(preview=lambda args: {"Fact": "x" * 5000})),
    "a diff's other lines": (
        {"a": 1},
        None,
        Approval(preview=lambda args: {"Change": Diff("a\n" * 50, "a\n" * 50 + "b\n")}),
    ),
    "a warning": ({"key": "hunter22", "to": "hunter22"}, {"key": SecretStr, "to": str}, True),
}


@pytest.mark.parametrize("what", LEFT_OUT)
def test_a_row_that_leaves_anything_out_cannot_approve(lite, what):
    written, hints, approval = LEFT_OUT[what]
    offers.deploy(lite, written, hints, approval=approval)
    for _ in range(6):
        lite.ask()

    for view in (InHome(lite).open(), InMessage(lite).open()):
        assert view.buttons.count("Review") == 6
        assert "Approve" not in view.buttons
        assert "hunter22" not in view.text


def test_a_row_that_can_approve_shows_each_argument_and_fact(lite, inbox):
    policy = Approval(preview=lambda args: {"Balance": "$12"})
    offers.deploy(lite, {"to": "<!here>\u200b", "amount": 5}, approval=policy)
    for _ in range(6):
        lite.ask()

    view = inbox.open()

    assert view.buttons.count("Approve") == 6
    for shown in ("<!here><U+200B>", "amount  5", "fetched by code", "Balance  $12"):
        assert view.text.count(shown) == 6


def test_a_question_is_answered_from_its_row(lite, inbox):
    script = plays(Call("ask_requester", {"question": "Which?", "choices": ["A17", "B2"]}))
    lite.deploy(Agent("clerk", "", [ask_requester]), script=script)
    for _ in range(6):
        lite.ask(user=MORGAN)
    assert inbox.open().text.count("Which?") == 6

    inbox.click("B2", nth=5)

    assert lite.answer == "B2"


def test_the_longest_names_and_values_still_leave_ten_to_a_page(lite):
    names = [f"{'tool' * 15}_{number:03}" for number in range(20)]
    tools = [offers.gated([], {"text": str}, Approval([ADMIN], quorum=1)) for _ in names]
    for each, name in zip(tools, names, strict=True):
        object.__setattr__(each, "name", name)

    def script(turn):
        return Call(turn.request.split()[0], {"text": "😀" * 150})

    lite.deploy(Agent("a" * 64, "", tools), script=script)
    for name in names:
        lite.ask(f"{name} {'long ' * 20}")
        lite.ask(f"{name} {'long ' * 500}", ADMIN)
    lite.wait(hours=25)

    filtered = lite.ask(f"inbox tool:tool agent:{'a' * 64} from {RILEY} approvals", ADMIN)

    for view in (filtered, InHome(lite, ADMIN).open(), InMessage(lite, ADMIN).open()):
        assert view.text.count("✋ tooltool") == 10
        assert "Stuck and failed" in view.text
        assert "Your requests" in view.text
    assert lite.slack.refusals == []


@pytest.mark.parametrize(
    ("label", "values", "outcome", "runs"),
    [
        ("Approve", None, "Approved by @Morgan", [11]),
        ("Edit", {"number": "99"}, "Edited and approved by @Morgan", [99]),
        ("Reject", {}, "Rejected by @Morgan", []),
        ("Allow…", {}, "allowed later calls", [11]),
    ],
)
def test_review_decides_and_then_shows_the_outcome(lite, inbox, label, values, outcome, runs):
    ran = deploy(lite, Approval(grants=Grants(longest=timedelta(hours=1), same=["number"])))
    lite.notes["11"] = json.dumps({"note": "word " * 400})
    refunds(lite, range(1, 13))
    inbox.open()
    inbox.click("Next")
    inbox.click("Review")
    assert inbox.modal.text.count("word") == 400

    inbox.click_in_modal(label)
    if values is not None:
        lite.submit(MORGAN, **values)

    assert ran == runs
    assert outcome in inbox.modal.text
    assert set(inbox.modal.buttons) <= {"View all"}
    assert listed(inbox.view) == [12]


def test_review_shows_a_vote_or_another_persons_decision_in_place_of_its_buttons(lite, inbox):
    deploy(lite, Approval([MORGAN, FRANKIE], quorum=2))
    refunds(lite, range(1, 9))
    inbox.open()
    inbox.click("Review")
    assert "Your vote is in" in inbox.click_in_modal("Approve").text
    assert inbox.modal.buttons == []
    lite.slack.close(MORGAN)

    inbox.click("Review")
    lite.reject(FRANKIE, card=lite.cards()[1])
    assert "already rejected" in inbox.click_in_modal("Approve").text
    lite.slack.close(MORGAN)

    assert "Rejected by @Frankie" in inbox.modal.text
    assert listed(inbox.view) == list(range(3, 9))


def test_a_batch_is_one_item_whose_buttons_work(lite, inbox):
    ran = deploy(lite)
    lite.ask("ops restart 100 25")
    assert "1 waiting" in inbox.open().text
    assert "Approve all" in inbox.view.buttons
    refunds(lite, range(1, 7))

    assert "7 waiting" in inbox.open().text
    assert "25 calls of restart" in inbox.view.text
    assert listed(lite.ask("inbox batches", FRANKIE)) == [100]
    inbox.click("Review")
    inbox.click_in_modal("Edit one")
    inbox.click_in_modal("Edit")
    lite.submit(MORGAN, number="7")
    assert "24 still open" in inbox.modal.text
    assert "24 calls of restart" in inbox.view.text
    inbox.click_in_modal("Approve all")

    assert sorted(ran) == [7, *range(101, 125)]
    assert "Approve all" not in inbox.modal.buttons
    assert listed(inbox.view) == list(range(1, 7))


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
    loaded, load = [], journals.with_journal
    monkeypatch.setattr(journals, "with_journal", lambda *it: loaded.append(it) or load(*it))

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
    assert len(payments) > 1
    assert every_page(tool="another") == []


def test_summaries_are_encrypted(lite):
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    deploy(lite)
    refunds(lite, [1])

    assert listed(lite.ask("inbox tool:refund", MORGAN)) == [1]
    stored = lite.database.scalars(select(InboxItem.summary))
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
