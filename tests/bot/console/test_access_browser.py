"""Getting into the console, in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import assert_presentable
from tests.support.console import link_for
from tests.support.world import ADMIN


def test_a_shared_address_opens_once_its_reader_has_signed_in_by_keyboard(lite, new_tab):
    lite.deploy()
    tab = new_tab()
    tab.goto(f"{lite.url}/console/threads?status=failed")
    expect(tab.locator("pre")).to_have_text("/signoff console")
    assert_presentable(tab, "signed-out")

    tab.goto(link_for(lite, ADMIN))
    assert_presentable(tab, "sign-in")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(f"{lite.url}/console/threads?status=failed")
    assert tab.evaluate("document.cookie") == ""

    tab.goto(f"{lite.url}/console/nowhere")
    assert_presentable(tab, "not-found")
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("heading")).to_have_text("Sign in from Slack")
