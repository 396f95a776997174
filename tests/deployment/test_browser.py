"""`signoff demo`, in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from signoff.agents.examples import effects, fleet
from tests.support.processes import Process
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY

expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with Process("demo", environment={"PORT": "0"}) as demo, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(re.search(r"Open (\S+)", demo.wait_for("Ctrl-C").output)[1])
        yield page
        assert errors == []
        assert "Traceback" not in demo.output


def button(place, label):
    return place.get_by_role("button", name=label, exact=True)


def send(page, text):
    page.locator("#text").fill(text)
    page.locator("#text").press("Enter")


def visit(page, user, channel):
    page.get_by_label("Acting as").select_option(user)
    page.locator(f'[data-channel="{channel}"]').click()
    expect(page.locator("#title")).to_have_text(f"# {channel.removeprefix('C0').lower()}")


def test_a_newcomer_can_ask_edit_approve_and_look_up(page):
    messages, form = page.locator("#messages"), page.locator("#modal")
    expect(page.locator("#banner")).to_contain_text("Scripted model")
    page.locator("#suggestions button", has_text="hr Onboard Dana Lee").click()
    button(page, "Send").click()

    button(messages, "Approve").click()
    expect(messages).to_contain_text("Ask @Morgan or @Frankie")
    assert [each["tool"] for each in effects.recorded()] == ["create_account"]

    page.get_by_label("Acting as").select_option(MORGAN)
    button(messages, "Edit").click()
    form.get_by_label("role").select_option(label="write")
    form.get_by_label("days").fill("9000")
    button(form, "Approve").click()
    expect(form.locator('[data-block="days"] .error')).to_contain_text("365")
    form.get_by_label("days").fill("30")
    button(form, "Approve").click()

    expect(messages).to_contain_text("Edited and approved by @Morgan")
    expect(button(messages, "Approve")).to_have_count(0)
    expect(page.locator("#effects li")).to_have_text(
        [re.compile(each) for each in ("^create_account", 'role="write", days=30', "^send_email")]
    )

    page.get_by_label("Acting as").select_option(ADMIN)
    send(page, "/signoff thread " + re.search(r"\bt-\w+", messages.inner_text())[0])
    expect(messages).to_contain_text("@Morgan edited and approved grant_access")


def test_a_rejection_in_the_browser_reaches_the_agent_and_nothing_runs(page):
    messages, form = page.locator("#messages"), page.locator("#modal")
    send(page, "/signoff refunds Refund $250 on order A17")
    expect(button(messages, "Reject")).to_be_visible()

    page.get_by_label("Acting as").select_option(FRANKIE)
    button(messages, "Reject").click()
    form.get_by_label("Reason").fill("Ask for a <b>photo</b>")
    button(form, "Reject").click()

    expect(messages).to_contain_text("Rejected by @Frankie")
    expect(messages).to_contain_text("it did not run. Reason: Ask for a <b>photo</b>")
    assert effects.recorded() == []


def test_a_mention_starts_a_release_that_passes_a_question_and_three_gates(page):
    messages, home = page.locator("#messages"), page.locator("#home")
    send(page, "@Signoff releases Release billing 1.4.2")
    expect(messages).to_contain_text("Where should I release billing 1.4.2?")
    button(messages, "production").click()
    expect(messages).to_contain_text("Answered by @Riley")

    visit(page, "U0SECURITY", "C0SECURITY")
    button(messages, "Approve").click()
    expect(messages).to_contain_text("1 of 2 approvals: @Sasha")

    page.get_by_label("Acting as").select_option("U0SECURITY2")
    button(page, "Home").click()
    button(home, "Approve").click()
    expect(home).to_contain_text("Nothing waits for you")
    # Sid isn't in the card's channel, and has a copy of it.
    page.locator('[data-channel="D0SECURITY2"]').click()
    expect(page.locator('[data-channel="C0SECURITY"]')).to_have_count(0)
    expect(messages).to_contain_text("Approved by @Sasha and @Sid")
    visit(page, "U0SECURITY", "C0SECURITY")
    expect(messages).to_contain_text("Approved by @Sasha and @Sid")

    visit(page, "U0LEGAL", "C0LEGAL")
    button(messages, "Approve").click()
    expect(messages).to_contain_text("Approved by @Lee")

    visit(page, MORGAN, "C0GENERAL")
    expect(button(messages, "Approve")).to_be_visible()
    assert effects.recorded() == []
    button(messages, "Approve").click()
    expect(messages).to_contain_text("Released billing 1.4.2 to production.")
    (released,) = effects.recorded()
    assert released["approvers"] == ["U0SECURITY", "U0SECURITY2", "U0LEGAL", MORGAN]

    visit(page, RILEY, "C0GENERAL")
    answer = messages.locator(".message", has_text="Released billing 1.4.2")
    answer.hover()
    button(answer, "Look up thread").click()
    expect(page.locator("#modal-title")).to_have_text("Thread look-up")
    expect(page.locator("#modal")).to_contain_text("@Lee approved release")


def test_signals_are_sent_from_the_page_and_a_case_is_handed_off(page):
    messages = page.locator("#messages")
    page.locator("#suggestions button", has_text="Linux laptop").click()
    button(page, "Send").click()
    expect(messages).to_contain_text("Step WELCOME_SENT")

    page.get_by_label("The data of documents_signed").fill('{"signed_by": 7}')
    button(page, "Send documents_signed").click()
    expect(page.locator("#notice")).to_contain_text("422: signed_by")
    page.get_by_label("The data of documents_signed").fill('{"signed_by": "Dana"}')
    button(page, "Send documents_signed").click()
    page.get_by_label("Acting as").select_option(MORGAN)
    button(messages, "Approve").click()
    button(page, "Send hardware_delivered").click()
    expect(messages).to_contain_text("Step COMPLETED")

    send(page, "/signoff support Kim wants to return order A17 for a refund")
    expect(messages).to_contain_text("Owner billing")
    page.get_by_label("Acting as").select_option(FRANKIE)
    button(messages, "Approve").click()
    expect(messages).to_contain_text("Refunded $640.00")


def test_on_a_phone_a_refund_is_approved_and_a_question_about_it_refunds_nothing(page):
    page.set_viewport_size({"width": 375, "height": 667})
    messages = page.locator("#messages")
    send(page, "/signoff refunds Refund $250 on order A17")
    expect(button(messages, "Approve")).to_be_visible()
    page.get_by_label("Acting as").select_option(MORGAN)
    button(messages, "Approve").press("Enter")
    expect(messages.locator(".message", has_text="Approved by @Morgan")).to_be_focused()
    expect(messages).to_contain_text("Refunded $250.00")

    page.get_by_label("Acting as").select_option(RILEY)
    button(messages, "Reply").click()
    send(page, "Why did you refund $250 on A17?")
    button(page, "Send it with @Signoff").click()

    expect(messages.get_by_text("can't answer questions")).to_be_in_viewport()
    assert len(effects.recorded()) == 1


def test_a_newcomer_finds_a_diff_a_batch_and_a_grant_in_the_suggestions(page):
    messages, form = page.locator("#messages"), page.locator("#modal")

    def suggest(user, words):
        page.get_by_label("Acting as").select_option(user)
        page.locator("#suggestions button", has_text=words).click()
        button(page, "Send").click()

    def decide(label):
        expect(button(messages, label)).to_be_visible()
        page.get_by_label("Acting as").select_option(MORGAN)
        button(messages, label).click()

    suggest(RILEY, "checkout timeout")
    expect(messages.locator(".added")).to_contain_text("timeout_ms = 5000")
    decide("Edit")
    box = form.get_by_label("content (2 of 2")
    route = 'checkout"\ntimeout_ms = '
    box.fill(box.input_value().replace(f"{route}5000", f"{route}4500"))
    button(form, "Approve").click()
    expect(form.locator(".added")).to_contain_text("timeout_ms = 4500")
    button(form, "Approve").click()
    expect(messages).to_contain_text("Wrote revision 2")
    before, after = fleet.config_revisions()
    assert after == before.replace(f"{route}3000", f"{route}4500") != before

    suggest(RILEY, "Patch every host")
    decide("Pick some")
    form.get_by_label("billing-1").check()
    form.get_by_label("Reject them").check()
    button(form, "Decide").click()
    expect(messages).to_contain_text("24 still open")
    decide("Approve all")
    expect(messages).to_contain_text("Installed OpenSSL 3.0.15 on 24 hosts")

    restarts = messages.locator(".message", has_text="Restarted search")
    suggest(RILEY, "Restart search")
    decide("Allow…")
    button(form, "Allow").click()
    expect(restarts).to_have_count(1)
    suggest(RILEY, "Restart search")
    expect(restarts).to_have_count(2)
    expect(page.locator("#effects li").last).to_be_in_viewport()
    suggest(MORGAN, "grants")
    button(messages, "Revoke").click()
    expect(messages).to_contain_text("is revoked")
