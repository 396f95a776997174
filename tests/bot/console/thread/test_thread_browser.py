"""The page of one thread in a real browser, and how it keeps itself current."""

from playwright.sync_api import expect

from tests.bot.console.thread import kit
from tests.bot.console.thread.kit import address
from tests.support.browser import assert_presentable
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY, SAM

LOOK = "document.dispatchEvent(new Event('visibilitychange'))"
# Counted in the page: the browser's own requests, as for the tab's icon, come at any time.
HIDE_AND_COUNT_FETCHES = """() => {
  const real = fetch;
  Object.assign(window, {asked: [], isHidden: true, isOffline: false});
  Object.defineProperty(document, "hidden", {get: () => isHidden});
  window.fetch = (address, options) => {
    asked.push(address.split("/").pop());
    return isOffline ? Promise.reject(new TypeError()) : real(address, options);
  };
}"""


def open_tab(tab, name):
    tab.get_by_role("link", name=name, exact=True).press("Enter")
    expect(tab.locator("#tabs [aria-current]")).to_have_text(name)


def test_an_admin_goes_through_every_view_and_forks_by_keyboard(lite, console_tab):
    tab = console_tab(lite, ADMIN, kit.onboarding(lite, **kit.PRICED))
    source = lite.thread.row.id
    assert_presentable(tab, "thread-timeline")
    for name in ("Graph", "State", "Model calls"):
        open_tab(tab, name)
        assert_presentable(tab, f"thread-{name.split()[0].lower()}")

    tab.get_by_role("link", name="Fork…").press("Enter")
    expect(tab.get_by_label("Request")).to_be_focused()
    tab.keyboard.type("Use the name dlee")
    assert_presentable(tab, "thread-fork")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("This is your fork")).to_be_visible()
    assert lite.thread.state.info.source == source
    tab.goto(f"{tab.url}?tab=model")
    expect(tab.get_by_text("No model has replied")).to_be_visible()


def test_an_auditor_reads_receipts_and_another_member_is_kept_out(lite, console_tab):
    lite.deploy().ask(kit.HANDED)
    tab = console_tab(lite, AUDITOR, address(lite))
    open_tab(tab, "Handoffs")
    expect(tab.locator("main a.button")).to_have_text(["Open in Slack", "Open the card"])
    assert_presentable(tab, "thread-handoffs")

    other = console_tab(lite, SAM, address(lite))
    expect(other.locator("main")).to_contain_text("isn't among those you may see")


def test_it_updates_in_place_and_keeps_focus_scroll_details_and_typing(lite, console_tab):
    path = kit.odd_thread(lite, kit.ODD * 40)
    tab = console_tab(lite, RILEY, f"{path}?do=cancel")
    tab.get_by_label("Reason").fill("Half a thou")
    summary = tab.locator(".event summary").last
    summary.click()
    tab.evaluate("scrollBy(0, 300)")
    summary.evaluate("(it) => { window.opened = it; }")
    top = "Math.round(window.opened.getBoundingClientRect().top)"
    before = tab.evaluate(top)

    lite.click(MORGAN, "Approve")
    expect(tab.locator("#about .badge")).to_have_text("Done")  # By its own timer.

    expect(tab.locator("#waits")).to_have_count(0)
    expect(tab.get_by_label("Reason")).to_have_value("Half a thou")
    assert tab.evaluate("opened === document.activeElement && opened.parentNode.open")
    assert abs(tab.evaluate(top) - before) <= 1
    expect(tab.locator(".event").last).to_contain_text("keeper answered")
    expect(tab.locator(".event time").last).not_to_contain_text("UTC")
    assert tab.title().endswith("Done · Signoff")
    assert_presentable(tab, "thread-odd")

    tab.get_by_role("button", name="Cancel the thread").click()
    expect(tab.get_by_role("alert")).to_contain_text("already done")
    lite.say("@Signoff and once more", thread=lite.root)
    tab.evaluate(LOOK)
    expect(tab.locator("#timeline")).to_contain_text("and once more")
    expect(tab.get_by_label("Reason")).to_have_value("Half a thou")


def test_it_rests_while_hidden_and_says_when_it_is_cut_off_or_signed_out(lite, console_tab):
    lite.deploy().ask(kit.REFUND)
    tab = console_tab(lite, RILEY, "/inbox")
    tab.clock.install()
    tab.goto(f"{lite.url}/console{address(lite)}")
    banner = tab.locator("main > [role=status]")

    tab.evaluate(HIDE_AND_COUNT_FETCHES)
    tab.clock.run_for(60_000)
    assert tab.evaluate("asked") == []
    with tab.expect_request("**/version"):
        tab.evaluate(f"isHidden = false; {LOOK}")
    with tab.expect_request("**/version"):  # A second look starts only once the first has ended.
        tab.clock.run_for(3000)
    assert set(tab.evaluate("asked")) == {"version"}

    tab.evaluate("isOffline = true")
    tab.clock.run_for(3000)
    expect(banner).to_contain_text("can't be reached")
    expect(tab.get_by_text("Live", exact=True)).to_be_hidden()
    tab.evaluate("isOffline = false; dispatchEvent(new Event('online'))")
    expect(banner).to_be_empty()

    lite.wait(days=40)
    tab.clock.run_for(3000)
    expect(banner).to_contain_text("You are signed out")
    tab.evaluate("asked = []")
    tab.clock.run_for(120_000)
    assert tab.evaluate("asked") == []
