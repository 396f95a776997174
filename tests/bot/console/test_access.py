"""Who gets into the console, and what keeps everyone else out."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import requests
from sqlalchemy import select

from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.store import console_keys
from signoff.store.database.tables import ConsoleKey
from signoff.store.operations import pauses
from tests.support.console import Visitor, link_for
from tests.support.world import ADMIN, AUDITOR, MORGAN, OUTSIDER, RILEY, SAM

REFUND = "refunds Refund $250 on order A17"
EVERYONES, OVERSIGHT = ["Inbox", "Threads"], ["Overview", "Agents", "Operations"]


@pytest.fixture
def app(lite):
    return lite.deploy()


def addresses(world, method):
    """Each route of the console that takes this method, but for the way in and the static files."""
    rules = world.service.console.url_map.iter_rules()
    return [
        re.sub(r"<[^>]+>", "1", rule.rule)
        for rule in rules
        if method in rule.methods and not rule.endpoint.startswith(("static", "access."))
    ]


def test_only_the_one_who_asked_sees_the_link(app):
    link = link_for(app, RILEY)
    assert link.startswith(f"{app.url}/console/sign-in?key=")
    assert [each for each in app.slack.messages("C0GENERAL") if not each.only_for] == []


def test_a_mention_gets_its_link_privately_too(app):
    app.say("@Signoff console")
    assert "Open the console" in app.told(RILEY)
    assert not [it for it in app.slack.messages("C0GENERAL") if "Open the console" in it.text]


def test_without_an_address_the_command_names_the_setting(app):
    app.service.context.url = None
    app.ask("console")
    assert "SIGNOFF_URL" in app.told(RILEY)


def test_an_outsider_gets_no_link(app):
    app.say("@Signoff console", user=OUTSIDER)
    assert "Only members" in app.told(OUTSIDER)
    assert app.database.scalars(select(ConsoleKey.person)) == []


def test_fetching_a_link_spends_nothing_and_lets_nobody_in(app):
    link, scanner = link_for(app, MORGAN), Visitor(app)
    assert [scanner.get(link).status for _ in range(3)] == [200] * 3
    assert requests.head(link).status_code == 200
    assert scanner.get("/inbox").status == 401
    assert Visitor(app).get(link).press("Continue as Morgan").url == f"{app.url}/console/inbox"


def test_a_link_works_once(world):
    link = link_for(world.deploy(), MORGAN)
    first, second = Visitor(world).get(link), Visitor(world).get(link)
    assert first.press("Continue as Morgan").status == 200
    late = second.press("Continue as Morgan")
    assert (late.status, late.texts(".note")) == (
        401,
        ["This link has been used, or is over 10 minutes old."],
    )


def test_of_many_who_spend_a_link_at_once_one_gets_in(world):
    link = console_keys.issue_link(world.database, MORGAN)
    with ThreadPoolExecutor(8) as pool:
        sessions = pool.map(console_keys.spend_link, [world.database] * 8, [link] * 8)
    assert len(list(filter(None, sessions))) == 1


@pytest.mark.parametrize(("minutes", "status"), [(9.9, 200), (10, 401)])
def test_a_link_is_good_for_ten_minutes(app, minutes, status):
    page = Visitor(app).get(link_for(app, MORGAN))
    app.wait(minutes=minutes)
    assert page.press("Continue as Morgan").status == status


def test_a_link_is_no_session_and_a_session_is_no_link(app):
    key, signed_in = link_for(app, ADMIN).partition("=")[2], Visitor(app, ADMIN)
    assert (
        requests.get(f"{app.url}/console/inbox", cookies={"signoff_session": key}).status_code
        == 401
    )
    assert (
        Visitor(app).get("/sign-in", key=signed_in.session.cookies["signoff_session"]).status == 401
    )


@pytest.mark.parametrize("key", ["", "x", "\0", "é" * 5000])
def test_a_made_up_key_is_told_the_way_in(app, key):
    page = Visitor(app).get("/sign-in", key=key)
    assert (page.status, page.texts("pre")) == (401, ["/signoff console"])


def test_no_secret_is_stored_or_logged(app, caplog):
    caplog.set_level(logging.DEBUG, "signoff")
    key, signed_in = link_for(app, RILEY).partition("=")[2], Visitor(app, ADMIN)
    stored = str(app.database.scalars(select(ConsoleKey.digest)))
    for secret in (key, signed_in.session.cookies["signoff_session"]):
        assert secret not in stored + caplog.text


def test_a_session_ends_after_twelve_hours_and_its_row_is_then_cleared(app):
    riley = Visitor(app, RILEY)
    app.wait(hours=11.9)
    assert riley.get("/inbox").status == 200
    app.wait(hours=0.1)
    assert riley.get("/inbox").status == 401
    link_for(app, SAM)
    assert app.database.scalars(select(ConsoleKey.person)) == [SAM]


def test_signing_out_ends_the_session_for_a_copy_of_its_cookie_too(app):
    riley = Visitor(app, RILEY)
    copy = dict(riley.session.cookies)
    assert riley.get("/inbox").press("Sign out").status == 401
    assert requests.get(f"{app.url}/console/inbox", cookies=copy).status_code == 401


def test_restoring_a_backup_ends_every_session_and_link(app):
    riley, link = Visitor(app, RILEY), link_for(app, SAM)
    app.wait()
    pauses.mark_restored(app.database, "cli:root")
    assert (riley.get("/inbox").status, Visitor(app).get(link).status) == (401, 401)


def test_a_guest_cannot_read_the_directory_through_a_filter(app):
    guest, member = Visitor(app, "U0GUEST"), Visitor(app, SAM)
    for path, name in [("/threads", "approver"), ("/inbox", "requester")]:
        assert "Morgan" in member.get(path, **{name: MORGAN}).response.text
        assert "Morgan" not in guest.get(path, **{name: MORGAN}).response.text
    assert MORGAN in member.get("/threads", approver="morgan").url
    assert "Guests can't look people up" in guest.get("/threads", approver="morgan").text


def test_no_odd_address_or_form_is_a_server_error(app):
    app.ask(REFUND)
    admin, thread = Visitor(app, ADMIN), app.thread
    real = {"thread_id": thread.row.id, "card_id": next(iter(thread.state.waits))}
    names = "page tool requester q words others checkpoint call"
    fields = dict.fromkeys(names.split(), "a\0b")
    csrf, statuses = admin.get("/inbox").html.select_one("[name=csrf]")["value"], {}
    for rule in app.service.console.url_map.iter_rules():
        if rule.endpoint == "access.leave":
            continue
        paths = {
            re.sub(
                r"<(?:\w+:)?(\w+)>",
                lambda it, known=known, odd=odd: known.get(it[1], odd),
                rule.rule,
            )
            for known, odd in [({}, "%00"), (real, "9" * 4400)]
        }
        for path in paths:
            if "GET" in rule.methods:
                statuses["GET", path[:80]] = admin.get(path).status
            if "POST" in rule.methods:
                page = admin.post(f"{path}?do=fork", csrf=csrf, verdict="reject", **fields)
                statuses["POST", path[:80]] = page.status
    for path in ("/inbox", "/threads"):
        statuses |= {(path, it): admin.get(path, **{it: fields[it]}).status for it in fields}
    assert {asked: status for asked, status in statuses.items() if status >= 500} == {}


def test_a_cookie_from_before_signing_in_is_worth_nothing_after(app):
    riley = Visitor(app)
    page = riley.get(link_for(app, RILEY))
    before = dict(riley.session.cookies)
    page.press("Continue as Riley")
    assert requests.get(f"{app.url}/console/inbox", cookies=before).status_code == 401


def test_any_web_process_knows_the_session_and_takes_its_forms(app):
    riley = Visitor(app, RILEY)
    token = riley.get("/inbox").html.select_one("[name=csrf]")["value"]
    app.deploy()
    assert riley.get("/inbox").status == 200
    assert riley.post("/sign-out", csrf=token).status == 401


def test_a_deactivated_person_is_out_within_a_minute_and_stays_out(app):
    admin, link = Visitor(app, ADMIN), link_for(app, ADMIN)
    app.slack.deactivate(ADMIN)
    app.wait(60)
    page = admin.get("/threads")
    assert (page.status, page.texts(".note")) == (
        401,
        ["Your Slack account is no longer active in this workspace."],
    )
    app.slack.add_user(ADMIN, "Alex")
    app.wait(60)
    assert (admin.get("/threads").status, Visitor(app).get(link).status) == (401, 401)


def test_leaving_the_admins_group_takes_effect_in_an_open_session(lite):
    lite.slack.add_group("S0ADMINS", "admins", [SAM])
    sam = Visitor(lite.deploy(SIGNOFF_ADMINS="S0ADMINS"), SAM)
    assert sam.get("/inbox").texts(".sidebar nav a") == EVERYONES + OVERSIGHT
    lite.slack.add_group("S0ADMINS", "admins", [MORGAN])
    lite.wait(60)
    assert sam.get("/inbox").texts(".sidebar nav a") == EVERYONES


def test_while_slack_cannot_vouch_nothing_is_shown_and_nothing_is_spent(app):
    admin, offer = Visitor(app, ADMIN), Visitor(app).get(link_for(app, MORGAN))
    app.wait(60)
    app.slack.fail("users.info", times=None)
    assert (admin.get("/threads").status, offer.press("Continue as Morgan").status) == (503, 503)
    app.slack.heal()
    assert (admin.get("/threads").status, offer.press("Continue as Morgan").status) == (200, 200)


def test_no_page_opens_without_a_session_even_with_an_api_token(lite):
    lite.deploy(SIGNOFF_API_TOKEN="an-api-token")
    nobody = Visitor(lite)
    nobody.session.headers["Authorization"] = "Bearer an-api-token"
    assert {nobody.get(path).status for path in addresses(lite, "GET")} == {401}
    assert nobody.get(f"/as/{ADMIN}").status == 401  # That is the demo's alone.


def test_no_form_is_taken_without_its_own_sessions_token(app):
    admin, others = (
        Visitor(app, ADMIN),
        Visitor(app, SAM).get("/inbox").html.select_one("[name=csrf]"),
    )
    for path in [*addresses(app, "POST"), "/sign-in", "/sign-out"]:
        for token in ("", "é", others["value"]):
            page = admin.post(path, csrf=token)
            assert (page.status, "came from another site" in page.text) == (403, True), path


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_a_form_from_another_site_is_refused_even_with_the_token(app, site):
    admin = Visitor(app, ADMIN)
    admin.session.headers["Sec-Fetch-Site"] = site
    assert admin.get("/inbox").press("Sign out").status == 403


def test_every_page_has_a_strict_policy_and_is_not_cached(app):
    for visitor in (Visitor(app), Visitor(app, ADMIN)):
        for path in [*addresses(app, "GET"), "/nowhere", "/sign-in"]:
            headers = visitor.get(path).response.headers
            sources = set(re.findall(r"\w ([^;]+)", headers["Content-Security-Policy"]))
            assert sources == {"'none'", "'self'"}, path
            assert headers["Cache-Control"] == "no-store"
            assert headers["Referrer-Policy"] == "no-referrer"


def test_behind_a_proxy_with_a_path_links_and_cookies_follow_the_public_address(lite):
    lite.deploy(SIGNOFF_URL="Tools.example.com/signoff/")
    link = urlsplit(link_for(lite, RILEY))
    assert link[:3] == ("https", "tools.example.com", "/signoff/console/sign-in")
    offer = Visitor(lite).get(f"/sign-in?{link.query}")
    assert offer.html.form["action"] == "/signoff/console/sign-in"
    assert offer.html.link["href"].startswith("/signoff/console/static/")
    cookie, *attributes = offer.response.headers["Set-Cookie"].split("; ")
    assert cookie.startswith("__Secure-signoff_session=")
    assert set(attributes) == {"Secure", "HttpOnly", "Path=/signoff/console", "SameSite=Lax"}


def test_an_address_that_is_none_is_refused_at_the_start(monkeypatch):
    monkeypatch.setenv("SIGNOFF_URL", "ftp://example.com")
    with pytest.raises(SettingError, match="SIGNOFF_URL is wrong: it isn't an address"):
        Settings.read()


@pytest.mark.parametrize("path", ["", "/"])
def test_the_bare_address_leads_to_the_inbox(app, path):
    assert Visitor(app, RILEY).get(path).url == f"{app.url}/console/inbox"


def test_a_shared_address_survives_signing_in_whatever_it_holds(app):
    riley = Visitor(app)
    wanted = riley.get("/threads", q='返金 "a&b";#%').url
    assert (
        riley.get(link_for(app, RILEY)).press("Continue as Riley").url.replace(";", "%3B") == wanted
    )


def test_an_auditor_reads_others_threads_in_slack_and_can_change_none(app):
    app.ask(REFUND)
    thread_id, length = app.thread.row.id, app.thread.row.length
    for words in ("threads", f"thread {thread_id}"):
        app.ask(words, user=AUDITOR)
        assert "order A17" in app.told(AUDITOR)
    app.ask("stats", user=AUDITOR)
    assert "The last 30 day(s)" in app.told(AUDITOR)
    for words in (f"cancel {thread_id}", f"retry {thread_id}", f"fork {thread_id} Again"):
        app.ask(words, user=AUDITOR)
        assert "Auditors can read other people's threads, but not act" in app.told(AUDITOR)
    app.click(AUDITOR, "Approve")
    assert (app.thread.row.id, app.thread.row.length) == (thread_id, length)
