"""The Inbox in a real browser, with the example agents."""

from datetime import timedelta

from playwright.sync_api import expect

from signoff import Approval
from signoff.agents.examples import effects
from signoff.bot.sandbox.model.operations import PATCH, RESTART, SET
from tests.bot.console.inbox.kit import address
from tests.bot.slack.offers import offer
from tests.support.browser import assert_presentable
from tests.support.world import ADMIN, AUDITOR, FRANKIE, MORGAN, RILEY, SAM


def press(tab, role, name):
    """Reach it with Tab, and press Enter."""
    target = tab.get_by_role(role, name=name, exact=True).first
    for _ in range(30):
        tab.keyboard.press("Tab")
        if target.evaluate("it => it === document.activeElement"):
            with tab.expect_navigation():
                return tab.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {name}")


def test_an_approver_works_through_the_inbox_by_keyboard(lite, console_tab):
    tab = console_tab(lite.deploy(), MORGAN, "/inbox")
    expect(tab.get_by_text("Nothing waits for you")).to_be_visible()
    assert_presentable(tab, "inbox-empty")
    lite.ask(f"operations {SET}")
    lite.ask(f"operations {PATCH}", SAM)
    lite.ask(f"operations {RESTART}")
    tab.goto(f"{tab.url}?agent=operations")
    assert_presentable(tab, "inbox")

    press(tab, "link", "write_config")
    assert_presentable(tab, "card-diff")
    press(tab, "link", "What led here")
    assert_presentable(tab, "card-trail")
    press(tab, "link", "The call")
    press(tab, "button", "Approve")
    press(tab, "link", "Next in the inbox")

    tab.get_by_label("Pick call 25").press("Enter")  # It must decide nothing.
    tab.keyboard.press("Space")
    expect(tab.get_by_text("1 of 25 picked")).to_be_visible()
    expect(tab.get_by_role("button", name="Approve all")).to_be_hidden()
    press(tab, "button", "Reject picked")
    expect(tab.get_by_role("status")).to_have_text("Your rejection is recorded for 1 call.")
    assert_presentable(tab, "card-batch")
    tab.get_by_role("link", name="Go to the decision").press("Enter")
    press(tab, "button", "Approve all")
    tab.get_by_role("link", name="Next in the inbox").click()
    tab.get_by_role("link", name="Allow…").click()
    expect(tab.get_by_label("Later calls")).to_be_visible()
    assert_presentable(tab, "card-allow")
    press(tab, "button", "Allow")
    lite.settle()

    assert {each["tool"] for each in effects.recorded()} == {
        *["write_config", "patch_host", "restart_service"]
    }
    assert lite.cards() == []


def test_odd_values_come_back_unchanged_and_each_role_keeps_its_limits(lite, console_tab):
    written = {
        "amount": 5,
        "unix": "\nשלום 😀\n\tb\u200b \n",
        "dos": "a\r\n</textarea>\r\n",
        "line": " a\u2028\x85\"b' ",
        "rows": [{"host": "w" * 150, "up": True}, {"host": ""}],
    }
    gates = [Approval([SAM]), Approval([MORGAN], expires_after=timedelta(hours=4))]
    ran = offer(lite, written, approval=gates)
    press(console_tab(lite, SAM, address(lite)), "button", "Approve")
    lite.settle()
    for person, why in [(RILEY, "Not yours"), (AUDITOR, "Not yours"), (FRANKIE, "Not found")]:
        tab = console_tab(lite, person, address(lite))
        expect(tab.get_by_role("heading", name=why)).to_be_visible()
        expect(tab.locator("main button, #reassign")).to_have_count(0)
    tab = console_tab(lite, ADMIN, f"{address(lite)}#reassign")
    tab.get_by_role("link", name="Reassign").click()
    assert_presentable(tab, "card-reassign")

    tab = console_tab(lite, MORGAN, f"{address(lite)}/edit")
    tab.get_by_label("amount").fill("lots")
    press(tab, "button", "Approve")
    expect(tab.get_by_label("amount")).to_be_focused()
    assert_presentable(tab, "card-edit")
    tab.get_by_label("amount").fill("6")
    press(tab, "button", "Approve")
    lite.settle()
    lite.click(SAM, "Approve")

    assert ran == [written | {"amount": 6}]
