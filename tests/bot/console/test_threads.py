"""The Threads screen."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_presentable
from tests.support.console import Visitor
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY, SAM

K4471, A17 = "Refund $250 on order K4471", "Refund $300 on order A17"
RELEASE = "Release billing 1.4.2"
RETURN = "Kim wants to return order A18 for a refund"
ODD = "Refund $5 on order C3 <img src=x onerror=alert(1)> \u202eמחר 🎁 " + "W" * 300


@pytest.fixture
def team(lite):
    lite.deploy().ask(f"refunds {K4471}")
    lite.click(MORGAN, "Approve")
    lite.wait(days=2)
    lite.ask(f"refunds {A17}", user=SAM)
    lite.ask(f"releases {RELEASE}")
    lite.ask(f"support {RETURN}")
    return lite


def requests_in(page):
    return page.texts("tbody .title-link")


def test_each_filter_narrows_the_list(team):
    page, today = Visitor(team, ADMIN).get("/threads"), f"{team.now:%F}"
    handed = team.thread.state.root.agent
    assert requests_in(page) == [RETURN, RELEASE, A17, K4471]
    for filters, expected in [
        ({"q": "k4471"}, [K4471]),
        ({"q": team.thread.row.id}, [RETURN]),
        ({"agent": "releases"}, [RELEASE]),
        ({"owner": handed, "handed_from": "support"}, [RETURN]),
        ({"tool": "issue_refund", "approval": "approved"}, [K4471]),
        ({"requester": "sam"}, [A17]),
        ({"approver": "@Morgan", "approval": "approved"}, [K4471]),
        ({"since": today}, [RETURN, RELEASE, A17]),
        ({"until": "2020-01-01"}, []),
    ]:
        assert requests_in(page.press("Apply", **filters)) == expected, filters
    assert (
        requests_in(page.follow("Done").press("Search", q="refund", agent="refunds"))[-1] == K4471
    )


def test_a_step_can_be_filtered_by(team):
    team.ask("onboarding Hire Dana Lee, who wants a Linux laptop")
    step = team.thread.row.step
    page = Visitor(team, ADMIN).get("/threads", step=step)
    assert page.texts("tbody td:nth-child(3)") == [f"onboarding at {step}"]


def test_the_address_holds_just_what_was_asked_and_gives_a_colleague_the_same_list(team):
    page = Visitor(team, ADMIN).get("/threads").press("Apply", q="refund", requester="Sam")
    assert page.url == f"{team.url}/console/threads?requester=U0SAM&q=refund"
    shared = Visitor(team, AUDITOR).get(page.url)
    assert requests_in(shared) == requests_in(shared.press("Search")) == [A17]
    assert shared.html.select_one("[name=requester]")["value"] == "Sam (U0SAM)"


def test_a_member_finds_only_their_own(team):
    sam, morgan = Visitor(team, SAM), Visitor(team, MORGAN)
    assert requests_in(sam.get("/threads")) == [A17]
    for query in ({"q": "K4471"}, {"q": team.thread.row.id}, {"approver": "me"}, {}):
        assert requests_in(morgan.get("/threads", **query)) == []
    refused = sam.get("/threads", requester=RILEY)
    assert refused.texts("[role=alert]") == ["Only admins can see other people's threads."]
    assert "issue_refund" not in refused.response.text


def test_a_bad_filter_is_explained_and_kept(team):
    team.slack.add_user("U0SAM2", "Sam Ito")
    team.slack.add_user("U0SAM3", "Jo Ito")
    admin = Visitor(team, ADMIN)
    for query, cause in [
        ({"since": "last week"}, "must be a date"),
        ({"status": "lost"}, "not a status"),
        ({"requester": "Nobody Much"}, "Nobody called “Nobody Much”"),
        ({"approver": "ito"}, "Several people are called “ito”"),
        ({"q": "x" * 501}, "up to 500 characters"),
        ({"page": "²"}, "page: Use a whole number"),
        ({"page": "0"}, "page: Use a whole number"),
    ]:
        page = admin.get("/threads", **query)
        assert (page.status, cause in page.texts("[role=alert]")[0]) == (400, True), query
        for name in query.keys() - {"page"}:
            assert page.html.select_one(f"[name={name}]")["value"] == query[name]


def test_a_filter_for_a_program_can_be_sent_again_as_its_box_shows_it(lite):
    admin = Visitor(lite.deploy(), ADMIN)
    for who in ("api", "token:billing"):
        first = admin.get("/threads", requester=who)
        shown = first.html.select_one("[name=requester]")["value"]
        again = admin.get("/threads", requester=shown)
        assert (shown == who, again.status, again.url.partition("=")[2]) == (False, 200, who)


def test_pages_keep_the_filters(lite):
    lite.deploy()
    for number in range(27):
        lite.slack.command(RILEY, f"refunds Ticket {number}")
    first = Visitor(lite, RILEY).get("/threads", q="ticket")
    second = first.follow("Next")
    assert requests_in(first) + requests_in(second) == [f"Ticket {it}" for it in range(26, -1, -1)]
    assert (second.url, second.follow("Previous").url) == (f"{first.url}&page=2", first.url)


def test_in_a_browser_a_thread_is_found_and_opened_by_keyboard(team, console_tab):
    team.ask(f"refunds {ODD}")
    tab = console_tab(team, ADMIN, "/threads")
    expect(tab.locator("tbody tr").first).to_contain_text("<img src=x onerror=alert(1)> <U+202E>")
    assert_presentable(tab, "threads")

    for key in ("Tab", "Enter", "Tab"):  # Past the menu.
        tab.keyboard.press(key)
    tab.keyboard.type("K4471\n")
    expect(tab.locator("tbody .title-link")).to_have_text([K4471])
    tab.get_by_text("Filters").press("Enter")
    tab.get_by_label("Requester").fill("Sam")
    tab.keyboard.press("Enter")
    expect(tab.locator(".empty")).to_contain_text("No threads match")
    tab.get_by_text("Filters").press("Enter")
    assert_presentable(tab, "threads-filters")
    tab.get_by_role("link", name="Remove the filter Requester").press("Enter")
    tab.get_by_role("link", name=K4471).press("Enter")
    tab.wait_for_url("**/console/threads/t-*")


def test_in_a_browser_a_member_starts_with_none_and_is_told_how_to_ask(team, console_tab):
    tab = console_tab(team, MORGAN, "/threads")
    expect(tab.locator(".empty")).to_contain_text("No threads yet")
    expect(tab.locator("[name=requester]")).to_have_count(0)
    assert_presentable(tab, "threads-empty")
