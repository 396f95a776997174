"""The overview in Chromium."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from signoff.store.derived import breakdowns, counters
from tests.bot.deciding.kit import HOSTS, Ops, script
from tests.support.browser import assert_presentable
from tests.support.world import ADMIN, AUDITOR, FRANKIE, MORGAN, RILEY

MODELS = ["big", "<script>\u202e" + "long-" * 12, "small", "tiny", "old", "older"]
PRICES = ";".join(f"{model}=2,10" for model in MODELS)


def crowd(world):
    """Large and odd counts for a month, beside real cards and rejections."""
    ops = Ops(world)
    world.deploy(ops.agent(True), script=script, SIGNOFF_PRICES=PRICES)
    for reason in ("Not now", "Not now", "שלום 🦓 <img src=x>", "x" * 2000):
        ops.ask("web")
        world.reject(FRANKIE, reason)
    for host in HOSTS[:5]:
        ops.ask(host)
    world.wait(hours=30)
    dice, thread_id = random.Random(0), world.thread.row.id
    many = " ".join(f"U0PERSON{number}" for number in range(9))
    for back in range(30):
        counts = Counter({("threads_started", "ops"): dice.randrange(20_000)})
        counts |= {("tokens", model, "input"): dice.randrange(10**8) for model in MODELS}
        counts |= {("retries", "model"): back % 3, ("tool_calls", "restart", "error"): back % 5}
        for number in range(15):
            name = f"tool_{number}" + ("_long" * 11 if number == 1 else "")
            gate = "by_gate", name, f"listed 2 {many}", "1"
            verdict = dice.choice(["approved"] * 5 + ["edited", "rejected"] * bool(number))
            bound = dice.choice(breakdowns.BOUNDS[: 3 + 3 * number])
            for series in ((*gate, verdict), (*gate, str(bound)), ("approvals", gate[1], verdict)):
                counts[series] = 5000 - number
        with world.database.transaction() as connection:
            counters.add(connection, thread_id, world.now - timedelta(back), counts)


def test_a_full_overview_is_presentable_and_works_by_keyboard(lite, console_tab):
    crowd(lite)
    tab = console_tab(lite, AUDITOR, "/overview?days=30")
    expect(tab.get_by_role("img", name="by day")).to_have_count(5)
    expect(tab.locator("#cost .legend li").last).to_contain_text("Other models")
    tab.locator("#rates summary").press("Enter")
    expect(tab.locator("#rates tbody tr").first).to_be_visible()
    assert_presentable(tab, "overview")

    expect(tab.locator(".breakdown tbody tr")).to_have_count(12)
    tab.locator("#times").get_by_role("link", name="Show all").press("Enter")
    expect(tab.locator(".breakdown tbody tr")).to_have_count(16)
    tab.get_by_role("link", name="By approver").press("Enter")
    expect(tab.locator(".breakdown tbody th")).to_have_text(["Frankie"])
    tab.get_by_role("link", name="7 days").press("Enter")
    tab.wait_for_url("**/overview?days=7&rows=all&by=approver")

    # The columns are as high as their figures, and the labels stay legible on a phone.
    tab.set_viewport_size({"width": 375, "height": 667})
    heights = [each.bounding_box()["height"] for each in tab.locator("#volume .info rect").all()]
    values = [int(it.replace(",", "")) for it in tab.locator("#volume td").all_text_contents()]
    assert [it / max(heights) for it in heights] == pytest.approx(
        [it / max(values) for it in reversed(values)], abs=0.01
    )
    assert tab.locator("#volume text").first.bounding_box()["height"] >= 11
    tab.locator("#piling li a").press("Enter")
    tab.wait_for_url("**/threads?tool=restart&status=waiting")


def test_an_empty_overview_says_what_to_do_and_members_are_refused(lite, console_tab):
    tab = console_tab(lite.deploy(), ADMIN, "/overview")
    expect(tab.get_by_text("Nothing happened in these 30 days")).to_be_visible()
    assert_presentable(tab, "overview-empty")
    lite.ask("refunds Refund $150 on order A19")
    tab.reload()
    expect(tab.get_by_text("No call was decided.")).to_be_visible()
    assert_presentable(tab, "overview-sparse")
    for member in (RILEY, MORGAN):
        tab = console_tab(lite, member, "/overview")
        expect(tab.get_by_text("Only admins and auditors")).to_be_visible()
