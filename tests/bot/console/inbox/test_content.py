"""A card's page shows all of a call, and the list shows what waits."""

import random
from datetime import timedelta

import pytest

from signoff import Agent, Approval, Diff, Table
from signoff.agents.journal.facts import DiffFact
from signoff.bot.views.calls.diffs import stretches
from signoff.store.operations.retention import erase
from signoff.store.threads import journals, lookup
from signoff.store.threads.requests import Filters
from signoff.testing import Call
from tests.bot.app import inboxes
from tests.bot.console.inbox.kit import card_page, send
from tests.bot.http import kit as api
from tests.bot.slack.offers import deploy, gated, offer
from tests.releases import company, integrations, kit
from tests.support import client_calls
from tests.support.console import Visitor
from tests.support.scripts import plays
from tests.support.world import ADMIN, MORGAN, RILEY, SAM


def test_large_arguments_diffs_and_tables_are_whole_and_stay_text(lite):
    before = "".join(f"setting_{number} = {number}\n" for number in range(1200))
    after = before.replace("= 600\n", "= <script>\u202e\n")
    rows = [{"host": f"web-{number}", "note": "x" * 400} for number in range(300)]
    facts = {"Change": Diff(before, after), "Zones": Table([[n] for n in range(300)])}
    written = {"content": after, "hosts": rows, "n" * 200: "<img src=x>"}
    offer(lite, written, approval=Approval(preview=lambda args: facts))

    page = card_page(lite)

    assert page.texts(".card-diff del") == ["setting_600 = 600"]
    assert page.texts(".card-diff ins") == ["setting_600 = <script><U+202E>"]
    assert [it.get("data-n") for it in page.html.select(".ins i")] == ["", "601"]
    assert len(page.html.select(".diff .line")) == 1201
    assert len(page.html.select(".block .line")) == 1200
    assert len(page.html.select("tbody tr")) == 600
    assert page.text.count("x" * 400) == 300
    assert f"{'n' * 200} <img src=x>" in page.text
    assert page.html.select("main script, main img") == []


def test_a_diffs_lines_add_up_to_both_texts():
    rng = random.Random(1)
    for _ in range(300):
        old = [rng.choice(["a b", "a c", "é", "b"]) + str(n % 7) for n in range(rng.randrange(40))]
        new = [each for each in old if rng.random() > 0.1]
        new.insert(rng.randint(0, len(new)), "a new")
        fact = DiffFact(before="\n".join(old), after="\n".join(new), first_line=5)
        parts = list(stretches(fact))
        lines = [line for each in parts for line in each.lines]
        assert [(it.old, "".join(it.parts)) for it in lines if it.old] == list(enumerate(old, 5))
        assert [(it.new, "".join(it.parts)) for it in lines if it.new] == list(enumerate(new, 5))
        assert {it.sign for each in parts if each.is_folded for it in each.lines} <= {" "}


def test_what_a_batchs_cells_cannot_hold_is_whole_below_them(lite):
    approval = Approval(preview=lambda args: {"Change": Diff("old", args.text[:3])})
    calls = [Call("act", {"text": f"{number}: {'x' * 900} end"}) for number in range(5)]
    agent = Agent("clerk", "clerk", [gated([], {"text": str}, approval)])
    lite.deploy(agent, script=plays(calls)).ask()

    page = card_page(lite)

    assert (page.text.count("x end"), len(page.texts("ins"))) == (5, 5)
    assert page.follow("#2").text.count("x end") == 1


def test_a_coding_agents_call_shows_its_client_and_its_diff(lite):
    client_calls.deploy(lite)
    client_calls.Laptop(lite).write("app.py", "a = 1\nb = 2\n", "a = 1\nb = 3\n")
    lite.settle()
    inbox = Visitor(lite, MORGAN).get("/inbox")
    assert inbox.texts(".excerpt") == ["app.py"]

    page = inbox.follow("edit")

    assert client_calls.FOLDER in page.text
    assert "Token laptop" in page.text
    assert (page.texts("del"), page.texts("ins")) == (["b = 2"], ["b = 3"])


def test_an_api_approval_is_edited_and_its_callers_facts_go_out_of_date(lite):
    api.ask(api.serve(lite), facts={"Cost": "3 hosts"})
    lite.settle()
    page = card_page(lite)
    assert "not checked Cost 3 hosts" in page.text

    after = send(page.follow("Edit"), {"replicas": "4"})
    lite.settle()

    assert "Out of date" in after.text
    assert api.read(lite)["arguments"] == {"service": "web", "replicas": 4}


def test_an_erased_threads_card_says_so(lite):
    offer(lite, {"note": "Private"})
    lite.click(MORGAN, "Approve")
    lite.wait(days=2)
    erase(lite.database, timedelta(days=1), "operator")
    page = card_page(lite)
    assert ("was erased" in page.text, "Private" in page.text) == (True, False)


def test_the_list_is_filtered_ordered_and_paged_and_deciding_keeps_the_place(lite):
    inboxes.deploy(lite)
    inboxes.refunds(lite, range(11))
    lite.ask("ops restart 50 5", SAM)
    morgan = Visitor(lite, MORGAN)
    page = morgan.get("/inbox")
    assert "12 waiting for you" in page.text
    assert page.texts(".excerpt")[0] == 'number=0, note=""'
    assert page.follow("Next").texts(".waiting .title-link") == [
        *["issue_refund", "5 calls of restart"]
    ]
    filters = {"tool": "*start", "agent": "ops", "requester": SAM, "risk": "low", "kind": "batch"}
    for name, value in filters.items():
        assert "1 of 12 match" in page.press("Filter", **{name: value}).text
    assert "Nothing matches" in morgan.get("/inbox", tool="\0").text

    newest = page.press("Filter", tool="issue_refund", order="newest")
    decided = newest.follow("issue_refund").press("Approve")
    assert "number 10" in decided.text
    assert "number 9" in decided.follow("Next in the inbox").text
    assert "10 of 11 match" in decided.follow("← Inbox").text
    for person in (RILEY, ADMIN):
        assert "Nothing waits for you" in Visitor(lite, person).get("/inbox/next").text


@pytest.mark.parametrize("query", ["page=0", "risk=dire", "kind=x", "order=up"])
def test_a_bad_filter_is_named(lite, query):
    page = Visitor(lite.deploy(), MORGAN).get(f"/inbox?{query}")
    assert (page.status, f"{query.partition('=')[0]}: Use" in page.text) == (400, True)


@pytest.mark.parametrize("record", kit.PLAIN, ids=kit.label)
def test_every_card_that_an_earlier_release_stored_opens(lite, record):
    with integrations.agents(lite.model) as more:
        kit.take_up(lite, record, more)
        lite.deploy(*company.AGENTS, *more, **{**company.SETTINGS, "SIGNOFF_ADMINS": ADMIN})
        admin, morgan, opened = Visitor(lite, ADMIN), Visitor(lite, MORGAN), 0
        assert (admin.get("/inbox").status, morgan.get("/inbox").status) == (200, 200)
        for row in lookup.list_threads(lite.database, Filters(), size=200).threads:
            waits = journals.load(lite.database, row.id).state.waits.values()
            for card in {wait.card for wait in waits if wait.is_for_people}:
                assert admin.get(f"/cards/{row.id}/{card}").status == 200
                opened += 1
    assert opened


def test_a_card_names_what_its_request_drew_on_but_not_those_words(lite):
    deploy(lite)
    parent = lite.say("Only for this channel", SAM)
    lite.say("@Signoff pay it", thread=parent)
    page = card_page(lite)
    assert "which decide nothing Sam" in page.text
    assert "Only for this channel" not in page.text
