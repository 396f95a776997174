"""The shipped examples, from the command to the answer."""

import pytest

from signoff.agents.examples import effects
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY

ONBOARD = "hr Onboard Dana Lee (dana@example.com) with admin access to GitHub"


def done():
    return [effect["tool"] for effect in effects.recorded()]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_nested_request_pauses_and_resumes_with_the_edit(world, api):
    world.deploy(SIGNOFF_MODEL_API=api).ask(ONBOARD)

    assert done() == ["create_account"]
    assert "In progress" in world.root.text
    card = world.card
    assert card.thread_ts == world.root.ts
    assert card.buttons == ["Approve", "Edit", "Reject", "Respond", "What led here"]
    assert {MORGAN, FRANKIE} <= card.pings
    for shown in (
        "@Riley asked",
        "Onboard Dana Lee (dana@example.com)",
        "hr › accounts",
        "days  90",
    ):
        assert shown in card.text

    world.deploy(SIGNOFF_MODEL_API=api).edit(MORGAN, role="write", days="30")

    assert done() == ["create_account", "grant_access", "send_email"]
    assert effects.recorded()[1] == {
        "tool": "grant_access",
        "email": "dana@example.com",
        "system": "github",
        "role": "write",
        "days": 30,
        "approvers": [MORGAN],
    }
    decided = world.slack.latest(card)
    assert decided.buttons == []
    assert "Edited and approved by @Morgan" in decided.text
    assert "admin → write" in decided.text
    assert "Done" in world.root.text
    assert "write access to github for 30 days" in world.answer
    assert world.replies[-1].pings == {RILEY}

    story = world.ask(f"thread {world.thread.row.id}", ADMIN).text
    assert (
        '@Morgan edited and approved grant_access\nrole: "admin" → "write", days: 90 → 30' in story
    )


def test_a_small_refund_needs_nobody_and_a_large_one_waits(world):
    world.deploy().ask("refunds Refund $20 on order A18")
    assert "Refunded $20.00" in world.answer

    world.ask("refunds Refund $250 on order A17, it arrived broken")
    assert [effect["amount"] for effect in effects.recorded()] == [20]

    world.click(FRANKIE, "Approve")
    assert [effect["amount"] for effect in effects.recorded()] == [20, 250]
