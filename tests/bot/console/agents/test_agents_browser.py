"""The Agents screen in a real browser."""

from playwright.sync_api import expect

from tests.agents.mcp import toy
from tests.agents.mcp.kit import write
from tests.bot.console.agents.kit import deploy_file, front_desk, hundred_tools, long_workflow
from tests.support.browser import WIDTHS, assert_presentable
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY

SPILLING = """[...document.querySelectorAll(".picture .node")].flatMap((node) => {
  const box = node.querySelector(".shape").getBBox();
  return [...node.querySelectorAll(":scope > text")]
    .filter((text) => text.getBBox().x < 0 || text.getBBox().x + text.getBBox().width > box.width)
    .map((text) => text.textContent);
})"""


def test_an_auditor_reviews_an_agent_by_keyboard(lite, console_tab):
    tab = console_tab(lite.deploy(front_desk(), long_workflow()), AUDITOR, "/agents")
    assert_presentable(tab, "agents")

    tab.get_by_role("link", name="desk", exact=True).press("Enter")
    tab.locator("#unasked").get_by_role("link", name="refund").press("Enter")
    expect(tab.locator(":target")).to_contain_text("refund")
    tab.get_by_text("As text").press("Enter")
    expect(tab.get_by_text("May give a task to clerk, unasked")).to_be_visible()
    assert tab.evaluate(SPILLING) == []
    assert_presentable(tab, "agent")

    tab.set_viewport_size(WIDTHS["phone"])
    tab.reload()
    frame = tab.get_by_role("region", name="Graph of desk")
    frame.scroll_into_view_if_needed()
    expect(frame.locator(".agent").first).to_be_in_viewport()
    before = frame.evaluate("(frame) => frame.scrollLeft")
    frame.press("ArrowRight")
    expect(frame).not_to_have_js_property("scrollLeft", before)

    tab.goto(f"{lite.url}/console/agents/pipeline")
    assert tab.evaluate(SPILLING) == []
    assert_presentable(tab, "agent-of-20-steps")


def test_an_admin_reads_a_hundred_tools_with_the_policies_and_hooks(
    lite, http, monkeypatch, console_tab
):
    monkeypatch.setattr(toy, "TOOLS", [*toy.TOOLS, *hundred_tools()])
    tab = console_tab(deploy_file(lite, http), ADMIN, "/agents/desk")
    expect(tab.locator(".picture .node")).to_have_count(6)
    assert tab.evaluate(SPILLING) == []
    assert_presentable(tab, "agent-of-100-tools")

    tab.get_by_role("link", name="← Agents").click()
    for label, words in (("API policies", "is above 100"), ("Hook rules", "kubectl delete*")):
        tab.get_by_role("link", name=label).press("Enter")
        expect(tab.locator("main")).to_contain_text(words)
        assert_presentable(tab, label.lower().replace(" ", "-"))


def test_with_nothing_defined_it_says_how_to_begin_and_members_are_kept_out(lite, console_tab):
    lite.deploy(SIGNOFF_AGENTS=write("[policies.deploys]\nquorum = 1"))
    tab = console_tab(lite, ADMIN, "/agents")
    expect(tab.locator(".empty")).to_contain_text("has no agents")
    assert_presentable(tab, "agents-empty")
    tab.get_by_role("link", name="Hook rules").click()
    expect(tab.locator(".empty")).to_contain_text("[[hooks]]")

    for member in (RILEY, MORGAN):
        tab = console_tab(lite, member, "/agents")
        expect(tab.locator("main")).to_contain_text("Only admins and auditors")
        expect(tab.get_by_role("link", name="Agents")).to_have_count(0)
