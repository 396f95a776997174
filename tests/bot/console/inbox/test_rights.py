"""A card's address can be typed, so it opens only for those with a part in it."""

import pytest
from cryptography.fernet import Fernet

from signoff import Agent, Approval, tool
from signoff.store.database.cipher import Cipher
from signoff.testing import Call
from tests.bot.console.inbox.kit import address, card_page
from tests.bot.slack.offers import gated, offer
from tests.support.console import Visitor
from tests.support.scripts import plays
from tests.support.world import ADMIN, AUDITOR, FRANKIE, MORGAN, RILEY, SAM


def test_someone_elses_card_looks_like_one_that_does_not_exist(world):
    offer(world)
    sam, card = Visitor(world, SAM), address(world)
    missing = sam.get("/cards/none/none")
    for _ in ("open", "decided"):
        pages = [sam.get(card + below) for below in ("", "/edit", "/allow", "/reassign", "/trail")]
        pages += [sam.post(card + it, verdict="approve") for it in ("", "/edit", "/allow")]
        pages += [sam.get(f"{card}x"), sam.get("/cards/%00/%00")]
        assert {(each.status, each.text) for each in pages} == {(404, missing.text)}
        Visitor(world, MORGAN).post(card, verdict="reject")


def test_each_role_gets_only_its_own_buttons_and_links(lite):
    ran = offer(lite, approval=[Approval([MORGAN]), Approval([FRANKIE])])
    seen = {}
    for person in (MORGAN, FRANKIE, RILEY, ADMIN, AUDITOR):
        visitor = Visitor(lite, person)
        page = visitor.get(address(lite))
        assert "amount 500" in page.text
        links = " ".join(page.texts("main a"))
        seen[person] = "Approve" in page.buttons, "Thread" in links, "Reassign" in links
        if person != MORGAN:
            assert visitor.post(address(lite), verdict="approve").status == 403
            assert visitor.get(f"{address(lite)}/edit").status == 403

    assert seen == {
        MORGAN: (True, False, False),
        FRANKIE: (False, False, False),  # Her gate comes later.
        RILEY: (False, True, False),
        ADMIN: (False, True, True),
        AUDITOR: (False, True, False),
    }
    lite.click(MORGAN, "Approve")
    assert "Gate 1 of 2 Approved by Morgan" in card_page(lite, MORGAN).text
    assert ran == []


def test_a_delegate_decides_for_whoever_is_away(lite):
    ran = offer(lite, approval=Approval([MORGAN], allow_delegation=True))
    sam = Visitor(lite, SAM)
    assert sam.get(address(lite)).status == 404
    lite.ask(f"away @{SAM} until tomorrow", MORGAN)

    inbox = sam.get("/inbox")
    assert "who is away" in inbox.text
    after = inbox.follow("act").press("Approve")
    lite.settle()

    assert "for Morgan" in after.text
    assert len(ran) == 1


def test_what_led_here_is_for_approvers_and_is_paged(lite):
    @tool
    def look(number: int):
        return f"<b>Found {number}</b>"

    looks = [Call("look", {"number": number}) for number in range(25)]
    agent = Agent("clerk", "clerk", [look, gated([], {})])
    lite.deploy(agent, script=plays(looks, Call("act", {}))).ask()

    trail = card_page(lite).follow("What led here")

    assert trail.texts(".value")[:2] == ["24", "<b>Found 24</b>"]
    assert trail.follow("Next").texts("h2")[-1] == "1. look"
    assert card_page(lite, RILEY, "/trail").status == 403
    assert card_page(lite, MORGAN, "/trail?steps=x").status == 400


def test_only_those_who_see_all_learn_that_a_card_is_under_a_lost_key(lite):
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    offer(lite)
    card = address(lite)
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])

    assert Visitor(lite, SAM).get(card).status == 404
    assert Visitor(lite, ADMIN).get(card).status == 409
    assert "can't be read" in Visitor(lite, MORGAN).get("/inbox").text


@pytest.mark.parametrize(
    ("channel", "private", "is_shown"),
    [(None, False, True), ("C0SMALL", False, False), ("C0OPEN", False, True), (None, True, False)],
)
def test_a_requester_sees_a_cards_facts_only_where_slack_shows_them(
    lite, channel, private, is_shown
):
    lite.slack.add_channel("C0SMALL", "small", private=True, members=[MORGAN])
    lite.slack.add_channel("C0OPEN", "open", private=True, members=[MORGAN, RILEY])
    gate = Approval([MORGAN], channel=channel, preview=lambda args: {"Fraud score": "Very high"})
    agent = Agent("clerk", "clerk", [gated([], {"amount": int}, gate)], private=private)
    lite.deploy(agent, script=plays(Call("act", {"amount": 500}))).ask()

    page = card_page(lite, RILEY)

    assert "amount 500" in page.text
    assert ("Very high" in page.response.text) == is_shown
    assert ("Its facts are left out" in page.text) != is_shown
    assert all("Very high" in card_page(lite, each).text for each in (MORGAN, AUDITOR))


def test_an_approver_does_not_see_the_facts_of_a_gate_in_a_channel_closed_to_them(lite):
    lite.slack.add_channel("C0SMALL", "small", private=True, members=[FRANKIE])
    second = Approval([FRANKIE], channel="C0SMALL", preview=lambda args: {"Fraud": "Very high"})
    offer(lite, approval=[Approval([MORGAN]), second])
    lite.click(MORGAN, "Approve")

    page = card_page(lite, MORGAN)

    assert ("Gate 2 of 2" in page.text, "Very high" in page.response.text) == (True, False)
    assert "Very high" in card_page(lite, FRANKIE).press("Approve").text
