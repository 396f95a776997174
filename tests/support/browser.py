"""Chromium, and the checks that every screen of the console must pass in it."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import link_for

expect.set_options(timeout=30_000)

WIDTHS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 667}}
_AXE = Path(__file__).parents[2] / ".node/axe/node_modules/axe-core/axe.min.js"
_BROKEN_PICTURES = "[...document.images].filter((it) => !it.naturalWidth).map((it) => it.src)"
_VIOLATIONS = """async (only) => (await axe.run(only ? {runOnly: only} : {})).violations
    .filter((each) => each.impact !== "minor")
    .map((each) => `${each.id}: ${each.nodes[0].html} ${each.nodes[0].failureSummary}`)"""


@pytest.fixture(scope="module")
def browser():
    """Not for the session, since no event loop can run beside it."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_tab(browser):
    """Opens tabs with their own cookies. A script's error, a refusal by the content security policy
    or a request to another host fails the test."""
    tabs, problems = [], []

    def on_message(message):
        if message.type == "error" and "the server responded with a status" not in message.text:
            problems.append(message.text)

    def on_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            problems.append(request.url)

    def open_tab():
        tabs.append(tab := browser.new_page(viewport=WIDTHS["desktop"], locale="en-GB"))
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("console", on_message)
        tab.on("request", on_request)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert problems == []


@pytest.fixture
def console_tab(new_tab):
    """Opens a path below /console, signed in through Slack."""

    def open_console(world, person, path):
        tab = new_tab()
        tab.goto(link_for(world, person))
        tab.get_by_role("button", name="Continue as").click()
        tab.wait_for_url("**/inbox")
        tab.goto(f"{world.url}/console{path}")
        return tab

    return open_console


def assert_presentable(tab, name):
    """At both widths, in light and dark: nothing runs off the side, and axe finds nothing.

    If SCREENSHOTS names a folder, it saves a picture of each there.
    """
    if not _AXE.exists():
        pytest.skip("axe-core is not installed")
    tab.wait_for_load_state()
    assert tab.evaluate(_BROKEN_PICTURES) == []
    tab.evaluate(_AXE.read_text("utf-8"))
    for width, scheme in [
        ("phone", "dark"),
        ("phone", "light"),
        ("desktop", "dark"),
        ("desktop", "light"),
    ]:
        tab.set_viewport_size(WIDTHS[width])
        tab.emulate_media(color_scheme=scheme)
        if folder := os.getenv("SCREENSHOTS"):
            tab.screenshot(
                path=f"{folder}/{name}-{width}-{scheme}.png", full_page=True, caret="initial"
            )
        assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTHS[width]["width"], width
        only = ["color-contrast", "link-in-text-block"] if scheme == "dark" else None
        assert tab.evaluate(_VIOLATIONS, only) == [], (width, scheme)
