"""Searching with `/signoff threads`, and what a look-up offers to whom."""

import json

import pytest

from signoff import Agent
from signoff.agents.definitions.catalog import Catalog
from signoff.bot.slack.listeners.command_parser import ListThreads, Start, parse
from signoff.store.search import index
from signoff.store.threads.requests import Filters
from tests.store.search.kit import ask, deploy
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY, SAM

LINK = "https://acme.slack.com/archives/C01/p1700000000000100?thread_ts=1700000000.000001&cid=C01"


def parsed(text):
    return parse(f"threads {text}", Catalog([Agent("clerk")]), RILEY)


@pytest.mark.parametrize(
    ("typed", "filters"),
    [
        ("K4471", {"text": "K4471"}),
        ("88231", {"text": "88231"}),
        ("“status of my order”", {"text": '"status of my order"'}),
        ("\u2018blue scarf\u2019 waiting", {"text": '"blue scarf"', "status": "waiting"}),
        ('"pending"', {"text": '"pending"'}),
        ("pending", {"status": "waiting"}),
        ("clerk mine", {"agent": "clerk", "requester": RILEY}),
        ("<mailto:ann@acme.org|ann@acme.org>", {"text": "ann@acme.org"}),
        (f"<{LINK}>", {"text": LINK}),
        (f"<{LINK}|t-abcdefgh23>", {"text": "t-abcdefgh23"}),
        ("K4471 status:done", {"text": "K4471", "status": "done"}),
        (f"approver:<@{MORGAN}> approval=edited", {"approver": MORGAN, "approval": "edited"}),
        ("handed-to:fraud since:2026-03-01", {"handed_to": "fraud", "since": "2026-03-01"}),
    ],
)
def test_one_word_or_a_quoted_phrase_is_a_search_and_filters_keep_their_meaning(typed, filters):
    assert parsed(typed) == ListThreads(Filters(**filters), 1)


def test_a_small_number_is_still_a_page_and_other_text_still_a_request():
    assert [parsed(each).page for each in ("2", "page:150", '"a b" 3')] == [2, 150, 3]
    assert parsed("waiting 120") == ListThreads(Filters("waiting"), 120)
    for text in (
        "are slow",
        "4471 failed again",
        "since Monday fail",
        'about "blue scarves" fail',
        "owner wanted",
    ):
        assert parsed(text) == Start("clerk", f"threads {text}")


def test_a_search_is_private_pages_and_finds_only_ones_own(lite, monkeypatch):
    deploy(lite)
    for number in range(11):
        lite.slack.command(RILEY, f"Job {number} for 订单 K4471")
    lite.slack.command(RILEY, "Job other")
    monkeypatch.setattr(index, "BEFORE_A_SEARCH", 0)
    assert "still catching up" in lite.ask("threads K4471").text
    monkeypatch.undo()

    assert lite.ask("threads “订单 k4471”").text.count("Job") == 10
    lite.click(RILEY, "Next", lite.slack.private(RILEY)[-1])

    assert (lite.told(RILEY).count("Job"), "Job 0 " in lite.told(RILEY)) == (1, True)
    assert "No threads match" in lite.ask("threads K4471", SAM).text
    assert "must be a date" in lite.ask("threads since:never").text


def test_page_buttons_work_between_releases(lite):
    deploy(lite)
    for number in range(11):
        lite.slack.command(RILEY, f"Job {number}")
    lite.ask("threads", RILEY)
    page = lite.slack.private(RILEY)[-1]
    (button,) = page.blocks[-1]["elements"]
    assert json.loads(button["value"]) == {"filters": {"requester": RILEY}, "page": 2}

    released = {"status": None, "agent": "clerk", "requester": RILEY}
    button["value"] = json.dumps({"filters": released, "page": 2})
    lite.click(RILEY, "Next", page)

    assert "Job 0" in lite.told(RILEY)


def test_a_look_up_links_to_the_console_and_offers_an_auditor_no_button(lite):
    deploy(lite)
    thread, buttons = ask(lite, "Refund", {"order": "K4471"}), {}

    for user in (ADMIN, RILEY, AUDITOR):
        lite.ask(f"thread {thread}", user)
        buttons[user] = lite.slack.private(user)[-1].buttons

    assert buttons == {ADMIN: ["Reassign", "Cancel"], RILEY: ["Cancel"], AUDITOR: []}
    assert f"{lite.url}/console/threads/{thread}|" in str(lite.slack.private(AUDITOR)[-1].blocks)
    lite.service.context.url = None
    lite.ask(f"thread {thread}", AUDITOR)
    assert "console" not in lite.told(AUDITOR)
