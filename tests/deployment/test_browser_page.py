"""The stand-in's page, in a real browser: its blocks, on a phone and by keyboard."""

from datetime import datetime

import pytest
from playwright.sync_api import expect
from slack_sdk import WebClient

from signoff.bot.sandbox.slack import Ack, Workspace
from tests.bot.sandbox.kit import plain
from tests.support.world import MORGAN, RILEY

PHONE = {"width": 375, "height": 667}
RED, BLUE = ({"text": plain(name), "value": name[0]} for name in ("Red", "Blue"))
CONFIRM = {
    "title": plain("Sure?"),
    "text": plain("Part of it is cut."),
    "confirm": plain("Go ahead"),
    "deny": plain("Back"),
}


class App:
    """Keeps what the page sends, and calls `on_click` with each click."""

    def __init__(self, slack):
        self.slack, self.web = slack, WebClient(slack.bot_token, slack.api_url)
        self.received, self.on_click = [], lambda payload: None
        slack.transport, slack.clock = self._receive, lambda: 0

    def _receive(self, kind, payload):
        self.received.append(payload)
        if payload.get("type") == "block_actions":
            self.on_click(payload)
        return Ack(200)

    def post(self, *blocks, channel="C0GENERAL"):
        return self.web.chat_postMessage(channel=channel, text="A card", blocks=blocks)["ts"]

    def update(self, ts, *blocks):
        self.web.chat_update(channel="C0GENERAL", ts=ts, text="A card", blocks=blocks)

    def publish(self, *blocks):
        self.web.views_publish(user_id=RILEY, view={"type": "home", "blocks": blocks})


@pytest.fixture
def app():
    with Workspace() as slack:
        yield App(slack)


@pytest.fixture
def page(browser, app):
    page, errors = browser.new_page(timezone_id="Asia/Tokyo", locale="en-GB"), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(app.slack.url)
    yield page
    page.close()
    assert errors == []


def button(place, label):
    return place.get_by_role("button", name=label, exact=True)


def section(text):
    return {"type": "section", "text": plain(text)}


def actions(label, **more):
    element = {"type": "button", "text": plain(label), "action_id": "go", **more}
    return {"type": "actions", "elements": [element]}


def rich(kind, span, **more):
    part = {"type": f"rich_text_{kind}", "elements": [span], **more}
    return {"type": "rich_text", "elements": [part]}


def choice(label, kind):
    element = {"type": kind, "action_id": "v", "options": [RED, BLUE]}
    return {"type": "input", "block_id": label, "label": plain(label), "element": element}


def test_a_diff_keeps_its_lines_and_colours_the_changed_ones(page, app):
    text = "@@ -1 +1 @@\n a\n\n-<b>old</b>\n+\tnew"
    app.post(rich("preformatted", {"type": "text", "text": text}, language="diff"))

    expect(page.locator("pre .removed")).to_have_text("-<b>old</b>")
    assert page.locator("pre").text_content() == text
    lines = page.locator("pre span").all()
    assert len({line.bounding_box()["y"] for line in lines}) == 5
    colours = [line.evaluate("line => getComputedStyle(line).backgroundColor") for line in lines]
    assert len(set(colours)) == 3


def test_a_date_is_in_the_browsers_zone(page, app):
    moment = int(datetime.fromisoformat("2001-02-03T20:00Z").timestamp())
    date = {"type": "date", "timestamp": moment, "format": "{date_num} {time}", "fallback": "UTC"}
    app.post(rich("section", date))

    expect(page.locator("time")).to_have_text("2001-02-04 05:00")


def test_a_wide_table_scrolls_inside_its_message_on_a_phone(page, app):
    page.set_viewport_size(PHONE)
    row = [{"type": "raw_text", "text": f"column {number}"} for number in range(20)]
    app.post({"type": "table", "rows": [row] * 3})

    last = page.get_by_role("columnheader", name="column 19")
    last.scroll_into_view_if_needed()

    expect(last).to_be_in_viewport()
    for selector in ("html", "#messages"):
        assert page.locator(selector).evaluate("node => node.scrollWidth") <= PHONE["width"]


def test_a_phone_reaches_home_direct_messages_and_only_your_channels(page, app):
    page.set_viewport_size(PHONE)
    app.slack.channels["C0LEGAL"].members = {MORGAN}
    app.post(section("In ops"), channel="C0OPS")
    app.post(section("Just for you"), channel=RILEY)
    app.publish(section("Your inbox"))
    toggle, places = page.get_by_role("button", name="Channels"), page.get_by_role("navigation")

    for name, text in (("ops", "In ops"), ("direct message", "for you"), ("Home", "Your inbox")):
        toggle.click()
        places.get_by_role("button", name=name).click()
        expect(page.get_by_text(text)).to_be_in_viewport()
        expect(places).to_be_hidden()

    toggle.click()
    expect(places).not_to_contain_text("legal")
    page.get_by_label("Acting as").select_option(MORGAN)
    expect(places).to_contain_text("legal")
    page.keyboard.press("Escape")
    expect(places).to_be_hidden()
    expect(toggle).to_be_focused()


def test_a_confirmation_comes_first_and_the_focus_stays_with_the_card(page, app):
    ts = app.post(actions("Approve", confirm=CONFIRM))
    app.on_click = lambda payload: app.update(ts, section("Approved"))
    dialog = page.get_by_role("alertdialog", name="Sure?")

    button(page, "Approve").press("Enter")
    expect(dialog).to_contain_text("Part of it is cut.")
    app.update(ts, section("One vote"), actions("Approve", confirm=CONFIRM))
    expect(page.locator("#messages")).to_contain_text("One vote")
    page.keyboard.press("Escape")
    expect(button(page, "Approve")).to_be_focused()
    assert app.received == []

    page.keyboard.press("Enter")
    for label in ("Go ahead", "Back", "Go ahead"):
        page.keyboard.press("Tab")
        expect(button(dialog, label)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("article").filter(has_text="Approved")).to_be_focused()
    assert len(app.received) == 1


def test_a_confirmation_does_not_cover_what_changed_behind_it(page, app):
    ts = app.post(actions("Approve", confirm=CONFIRM, value="1") | {"block_id": "b"})
    button(page, "Approve").click()
    app.update(ts, actions("Approve", confirm=CONFIRM, value="2") | {"block_id": "b"})

    button(page, "Go ahead").click()

    expect(page.get_by_role("status")).to_contain_text("changed just now")
    assert app.received == []


def test_the_next_items_approve_does_not_inherit_the_focus(page, app):
    first, second = (actions("Approve", value=name, style="primary") for name in "12")
    app.publish(section("First"), first)
    app.on_click = lambda payload: app.publish(section("Second"), second)
    button(page, "Home").click()

    button(page, "Approve").press("Enter")

    expect(page.locator("#home")).to_contain_text("Second")
    expect(page.locator("#home .actions")).to_be_focused()


def test_a_menu_sends_its_option_and_keeps_the_focus(page, app):
    def menu(**more):
        element = {"type": "static_select", "action_id": "c", "placeholder": plain("Colour")}
        return {"type": "actions", "elements": [element | {"options": [RED, BLUE], **more}]}

    ts = app.post(menu())
    app.on_click = lambda payload: app.update(ts, section("Filtered"), menu(initial_option=BLUE))

    page.get_by_label("Colour").focus()
    page.get_by_label("Colour").select_option(label="Blue")

    expect(page.locator("#messages")).to_contain_text("Filtered")
    expect(page.get_by_label("Colour")).to_be_focused()
    assert app.received[0]["actions"][0]["selected_option"] == BLUE


def test_a_form_is_filled_in_by_keyboard_and_gives_the_focus_back(page, app):
    blocks = [choice("One", "radio_buttons"), choice("Some", "checkboxes")]
    view = {"type": "modal", "title": plain("Pick"), "submit": plain("Save"), "blocks": blocks}
    app.on_click = lambda payload: app.web.views_open(trigger_id=payload["trigger_id"], view=view)
    app.post(actions("Edit"))

    button(page, "Edit").press("Enter")
    expect(page.get_by_role("radio", name="Red")).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Edit")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio", name="Red")).to_be_focused()
    for key in ("ArrowDown", "Tab", "Space", "Tab", "Space", "Tab", "Tab", "Tab", "Shift+Tab"):
        page.keyboard.press(key)
    expect(button(page, "Save")).to_be_focused()
    page.keyboard.press("Enter")

    expect(button(page, "Edit")).to_be_focused()
    values = app.received[-1]["view"]["state"]["values"]
    assert values["One"]["v"]["selected_option"] == BLUE
    assert values["Some"]["v"]["selected_options"] == [RED, BLUE]


def test_a_reply_without_a_mention_gets_a_hint_and_a_way_to_send_it(page, app):
    ts = app.post(section("Refunded"))
    button(page, "Reply").click()
    page.keyboard.type("Why?\n")

    expect(page.get_by_role("status")).to_contain_text("only the messages that mention it")
    assert app.received == []
    with page.expect_response("**/page/say"):
        button(page, "Send it with @Signoff").click()

    assert [each["event"]["thread_ts"] for each in app.received] == [ts]
    expect(page.locator("#notice")).to_be_empty()
