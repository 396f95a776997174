"""What a message carries beside its text, on the stand-in's page in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.deployment import test_browser_page as shared
from tests.deployment.test_browser_page import PHONE, button
from tests.support.world import RILEY, SAM

app, page = shared.app, shared.page

CSV = "\ufefforder;amount\r\nK80;12,50 €\r\n".encode()


def attach(page, name, content):
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def send(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    button(page, "Send").click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def test_an_attached_file_reaches_the_app_unchanged_even_after_a_refused_command(page, app):
    attach(page, "wrong.csv", b"no")
    button(page, "Remove wrong.csv").click()
    attach(page, "Zoë’s orders.csv", CSV)
    expect(button(page, "Remove Zoë’s orders.csv")).to_be_visible()
    send(page, "/signoff refund these")
    expect(page.locator("#notice")).to_contain_text("a command carries only text")
    expect(button(page, "Remove Zoë’s orders.csv")).to_be_visible()
    send(page, "@Signoff refund these")
    assert downloaded(page, "Zoë’s orders.csv") == ("Zoë’s orders.csv", CSV)
    [payload] = app.received
    [file] = payload["event"]["files"]
    assert (file["mimetype"], app.slack.files[file["id"]].content) == ("text/csv", CSV)
    expect(page.locator("#attached")).to_be_empty()


def test_the_largest_file_is_sent_and_a_larger_one_is_refused_aloud(page, app):
    attach(page, "huge.csv", b"x" * 3_000_001)
    expect(page.locator("#notice")).to_contain_text("huge.csv was left out")
    attach(page, "large.csv", b"x" * 3_000_000)
    expect(button(page, "Remove large.csv")).to_be_visible()
    send(page, "")
    expect(page.get_by_role("link", name="large.csv")).to_contain_text("3.0 MB")


def test_an_uploaded_page_is_downloaded_and_never_run(page, app):
    html = b"<script>document.title = 'ran'</script>"
    app.web.files_upload_v2(channel="C0GENERAL", filename="report.html", file=html)
    assert downloaded(page, "report.html") == ("report.html", html)
    link = page.get_by_role("link", name="report.html").get_attribute("href")
    headers = page.request.get(app.slack.url + link).headers
    assert headers["content-type"] == "application/octet-stream"


def test_a_message_can_be_forwarded_or_sent_to_a_shortcut(page, app):
    app.slack.shortcuts = {"Send to an agent": "send"}
    app.slack.say(SAM, "Order K80 was billed twice")
    button(page, "Send to an agent").click()
    button(page, "Forward").click()
    send(page, "@Signoff refund this")
    expect(page.locator(".attachment")).to_contain_text("SamOrder K80 was billed twice")
    by_type = {each["type"]: each for each in app.received}
    assert by_type["message_action"]["message"]["text"] == "Order K80 was billed twice"
    assert by_type["event_callback"]["event"]["attachments"][0]["is_share"] is True


def test_the_status_line_shows_until_the_reply(page, app):
    root = app.slack.say(RILEY, "@Signoff look").message
    app.web.assistant_threads_setStatus(
        channel_id=root.channel, thread_ts=root.ts, status="is working…"
    )
    expect(page.locator(".working")).to_have_text("Signoff is working…")
    app.web.chat_postMessage(channel=root.channel, thread_ts=root.ts, text="Done")
    expect(page.locator(".working")).to_have_count(0)


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 720}])
def test_an_alert_and_its_files_are_drawn_within_the_screen(page, app, size):
    page.set_viewport_size(size)
    app.slack.add_bot("B0ALERTS", "Alerts", user=False)
    app.slack.say(
        "B0ALERTS",
        blocks=[{"type": "image", "image_url": "https://graphs.invalid/1", "alt_text": "A graph"}],
        attachments=[{"title": "Disk full", "fields": [{"title": "Host", "value": "db" * 90}]}],
        files=[app.slack.add_file("x" * 200, "1"), app.slack.add_file("old", mode="tombstone")],
    )
    for text in ("AlertsAPP", "[A graph]", "Disk full", "dbdb", "xxx", "no longer available"):
        expect(page.get_by_role("article")).to_contain_text(text)
    assert page.locator("#messages").evaluate("node => node.scrollWidth <= node.clientWidth")
