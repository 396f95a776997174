"""The Operations screen in a real browser."""

from playwright.sync_api import expect

from signoff.store.operations import pauses
from tests.bot.console.operations.kit import bad_day, fall_behind
from tests.bot.deciding.kit import BY_SERVICE, Ops
from tests.support.browser import assert_presentable
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY


def open_tab(tab, label):
    link = tab.get_by_role("link", name=label, exact=True)
    link.press("Enter")
    expect(link).to_have_attribute("aria-current", "page")


def test_an_auditor_goes_through_a_bad_day_by_keyboard(lite, console_tab):
    bad_day(lite)
    tab = console_tab(lite, AUDITOR, "/operations")
    fall_behind(lite)
    tab.reload()
    assert_presentable(tab, "operations")

    for label, count in (("Stuck", 6), ("Failed", 1), ("Tokens", 2), ("Log", 4)):
        open_tab(tab, label)
        expect(tab.locator(".entry")).to_have_count(count)
        expect(tab.locator("main button")).to_have_count(0)
        if label != "Failed":
            assert_presentable(tab, f"operations-{label.lower()}")


def test_an_admin_sees_a_pause_arrive_and_revokes_a_grant(lite, console_tab):
    ops = Ops(lite).deploy(grants=BY_SERVICE)
    ops.ask("web")
    ops.allow()
    lite.service.runtime.heartbeat.beat()
    tab = console_tab(lite, ADMIN, "/operations")
    assert_presentable(tab, "operations-calm")

    pauses.pause(lite.database, "agent ops", "cli:alex", "An incident")
    tab.evaluate("dispatchEvent(new Event('online'))")  # It looks at once, and not in 5 seconds.
    expect(tab.locator("#pauses")).to_contain_text("signoff resume --agent ops")

    for label in ("Stuck", "Failed", "Tokens"):
        open_tab(tab, label)
        expect(tab.locator(".empty")).to_be_visible()
    open_tab(tab, "Grants")
    assert_presentable(tab, "operations-grants")
    tab.get_by_role("button", name="Revoke").press("Enter")
    expect(tab.locator(".note")).to_contain_text("is revoked")
    assert_presentable(tab, "operations-no-grants")

    for member in (RILEY, MORGAN):
        tab = console_tab(lite, member, "/operations/grants")
        expect(tab.locator("main")).to_contain_text("Only admins and auditors")
        expect(tab.get_by_role("link", name="Operations")).to_have_count(0)
