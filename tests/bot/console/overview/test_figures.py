"""The overview's figures are true, and are those of the stats."""

import json
from datetime import timedelta
from hashlib import sha256

import pytest
import requests
from cryptography.fernet import Fernet
from pydantic import SecretStr
from sqlalchemy import select

from signoff import Agent, Approval, tool
from signoff.bot.config.settings import Price
from signoff.bot.views import stats
from signoff.store.database import schema
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import Table, Tally
from signoff.store.derived import breakdowns, counters, measures
from signoff.store.operations import retention
from signoff.testing import Call
from tests.bot.app.test_admins import reassign
from tests.bot.console.overview.kit import approve_after, figures, overview, rows
from tests.bot.deciding.kit import BY_SERVICE, HOSTS, HOUR, Ops
from tests.releases import company, records
from tests.support.api import TOKEN, call
from tests.support.console import Visitor
from tests.support.scripts import plays
from tests.support.world import ADMIN, AUDITOR, FRANKIE, MORGAN, RILEY, SAM

REFUND = "refunds Refund $150 on order A19"


def test_it_agrees_with_the_stats_before_and_after_the_tally(world):
    world.deploy(SIGNOFF_MODEL="big", SIGNOFF_PRICES="big=2000,10000").ask(REFUND)
    world.click(MORGAN, "Approve")
    world.wait(days=8)
    world.ask(REFUND)
    world.wait(minutes=4)
    world.edit(MORGAN, amount="120")
    world.ask(REFUND)
    world.reject(FRANKIE, "No receipt")
    before = overview(world).text
    counters.roll_up(world.database)
    assert overview(world).text == before

    for days, rate in ((7, "50% (1 of 2)"), (30, "67% (2 of 3)")):
        page = overview(world, days=days)
        ours = figures(page)
        theirs = stats.figures(world.database, {"big": Price(2000, 10000)}, days)
        assert theirs["Approval rate"] == rate
        assert ours["Approval rate"].startswith(rate.replace("(", "").replace(")", ""))
        assert ours["Threads started"].split()[0] == theirs["Threads started"]
        assert ours["Cost"].split()[0] == f"${theirs['Cost']}" != "$0.00"
        assert ours["Tool failures"] == theirs["Tool failures"].replace("(", "").replace(")", "")
        assert theirs["Rejections"] in page.text
        assert page.texts(".reasons li") == ["No receipt issue_refund 1"]
        assert len(page.texts("#volume tbody tr")) == days
    assert ours["Edit rate"] == "33% 1 of 3"
    assert page.texts("#volume tbody td")[:9] == ["2", *"0" * 7, "1"]
    assert page.texts("#rates tbody td")[:5] == ["0", "1 (50%)", "1 (50%)", "0", "0"]


def test_failures_retries_and_unpriced_models_are_shown(lite):
    @tool
    def look() -> str:
        raise ValueError("Down")

    agent = Agent("clerk", "clerk", [look])
    lite.deploy(agent, script=plays([Call("look", {})]), SIGNOFF_MODEL="big").ask()
    more = {("retries", "model"): 3, ("threads_ended", "clerk", "failed"): 2}
    more |= {("tool_calls", "look", "ok"): 999}
    thread_id = lite.thread.row.id
    with lite.database.transaction() as connection:
        counters.add(connection, thread_id, lite.now, more)

    page = overview(lite)

    legend = ["Failed threads 2", "Tool errors 1", "Unknown outcomes 0"]
    assert page.texts("#failures .legend li") == legend
    assert page.texts("#retries .legend li") == ["Tool 0", "Model 3", "Thread 0"]
    assert figures(page)["Tool failures"] == "<1% 1 of 1,000"
    assert figures(page)["Cost"].startswith("–")
    assert "Leaves out big: no price is set" in page.text


def test_the_median_and_the_slow_end_are_bounds_that_hold(lite):
    approve_after(Ops(lite).deploy(), *[4] * 5, *[100] * 4, 40 * 86400)
    assert rows(lite, "tool")["restart"] == ["1", "100%", "0%", "> 30 d", "> 30 d"]
    (row,) = overview(lite, days=90).texts(".breakdown tbody tr")
    assert row == "restart 10 100% 0% ≤ 5 s ≤ 2 min"


def test_no_bucket_is_wider_than_the_page_and_the_docs_say():
    steps = dict(zip(breakdowns.BOUNDS, breakdowns.BOUNDS[1:], strict=False))
    assert all(low < high <= low * (1.7 if low >= 120 else 2) for low, high in steps.items())


def test_a_quorum_is_timed_to_its_last_vote_and_each_voter_to_their_own(lite):
    Ops(lite).deploy(quorum=2, allow_delegation=True).ask("web")
    lite.ask("away @sam until 7 days", MORGAN)
    lite.wait(8)
    lite.click(SAM, "Approve")
    lite.wait(minutes=50)
    lite.click(FRANKIE, "Approve")

    assert rows(lite, "policy") == {"2 of Frankie, Morgan": ["1", "100%", "0%", "≤ 1 h", "≤ 1 h"]}
    medians = {name: cells[3] for name, cells in rows(lite, "approver").items()}
    assert medians == {"Sam": "≤ 10 s", "Frankie": "≤ 1 h"}


def test_a_gate_with_hundreds_of_approvers_does_not_stop_the_totals(world):
    others = [f"U{sha256(bytes(n)).hexdigest()[:10].upper()}" for n in range(300)]
    for each in others:
        world.slack.add_user(each, each)
    approve_after(Ops(world).deploy(approvers=[MORGAN, *others]), 1)
    counters.roll_up(world.database)

    ((policy, cells),) = rows(world, "policy").items()
    assert (policy.endswith(" and 295 more"), cells[0]) == (True, "1")


@pytest.mark.parametrize("how", ["reassigned", "escalated", "rota"])
def test_an_approver_is_timed_from_when_the_card_reached_them(lite, how):
    on_call = [MORGAN]
    approvers = (lambda args: on_call) if how == "rota" else [MORGAN]
    later = {"escalate_after": HOUR, "escalate_to": [SAM]} if how == "escalated" else {}
    Ops(lite).deploy(approvers=approvers, **later).ask("web")
    on_call[:] = [SAM]
    lite.wait(minutes=100)
    if how == "reassigned":
        reassign(lite, SAM)
    lite.wait(25)
    lite.click(SAM, "Approve")

    assert rows(lite, "approver")["Sam"][3] == "≤ 30 s"
    policy = "1 of those whom a function names" if how == "rota" else "1 of Morgan"
    assert rows(lite, "policy")[policy][3] == "≤ 2 h"


def test_a_batch_counts_each_call_and_is_timed_once(lite):
    ops = Ops(lite).deploy()
    ops.ask(*HOSTS)
    lite.click(MORGAN, "Approve all")
    approve_after(ops, 500, 500)
    expected = ["27", "100%", "0%", "≤ 10 min", "≤ 10 min"]
    assert rows(lite, "tool")["restart"] == rows(lite, "approver")["Morgan"] == expected


def test_a_grant_is_not_a_quick_person(lite):
    ops = Ops(lite).deploy(grants=BY_SERVICE)
    ops.ask("web")
    lite.wait(500)
    ops.allow()
    ops.ask("web")
    ops.ask("web!")

    expected = ["1", "100%", "0%", "≤ 10 min", "≤ 10 min"]
    assert rows(lite, "tool")["restart"] == rows(lite, "approver")["Morgan"] == expected
    assert "Leaves out 2 votes by grants" in overview(lite).text


def test_an_api_approval_is_under_its_policys_name_and_not_its_callers_words(lite):
    lite.deploy(SIGNOFF_API_TOKEN=TOKEN)
    lite.service.deployment.catalog.policies["big deploy"] = [Approval(approvers=[MORGAN])]
    body = {"action": "ship", "arguments": {}, "policy": "big deploy", "channel": "C0GENERAL"}
    assert call(lite, "POST", "/approvals", body).ok
    lite.click(MORGAN, "Approve")

    assert list(rows(lite, "policy")) == ["big deploy"]
    (link,) = overview(lite).html.select(".breakdown a")
    assert (link.text, "agent=api" in link["href"]) == ("API approvals and hooks", True)


def test_reasons_are_masked_stay_text_and_go_when_erased(lite):
    @tool(approval=True)
    def rotate(password: SecretStr) -> str:
        return "Done."

    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    script = plays([Call("rotate", {"password": "hunter2-hunter2"})])
    lite.deploy(Agent("keys", "keys", [rotate]), script=script).ask()
    lite.reject(MORGAN, "<b>Zebra</b> hunter2-hunter2\u202e is weak. " + "Very. " * 100)

    page = overview(lite)
    (reason,) = page.texts(".reasons bdi")
    assert reason.startswith("<b>Zebra</b> ")
    assert "…" in reason
    assert "hunter2" not in page.response.text
    assert "\u202e" not in page.response.text
    assert overview(lite, rows="all").text.count("Very.") == 100
    counters.roll_up(lite.database)
    with lite.database.transaction() as connection:
        stored = [connection.execute(select(each)).all() for each in Table.metadata.sorted_tables]
    assert "Zebra" not in str([tuple(row) for table in stored for row in table])

    lite.wait(days=2)
    retention.erase(lite.database, timedelta(days=1), "cli:root")
    assert "Zebra" not in overview(lite).text
    assert rows(lite, "approver")["Morgan"][:2] == ["1", "0%"]


def test_no_totals_and_no_metric_name_an_approver(world):
    approve_after(Ops(world).deploy(), 1)
    for _ in ("on the thread's row", "in the tallies"):
        assert MORGAN not in requests.get(f"{world.url}/metrics").text
        assert MORGAN not in str(counters.totals(world.database))
        counters.roll_up(world.database)
    # Earlier releases read every day from this one on.
    read_by_all = world.database.scalars(select(Tally.series).where(Tally.day >= "0001-01-01"))
    names = {json.loads(each)[0] for each in read_by_all}
    assert "approvals" in names
    assert names.isdisjoint(breakdowns.NAMES)
    assert list(rows(world, "approver")) == ["Morgan"]


def test_it_says_how_many_decisions_an_earlier_release_counted(lite):
    records.restore(lite, records.read(records.FOLDER / "format-1.jsonl"))
    schema.migrate(lite.database)
    lite.database.cipher = Cipher([company.KEY])
    lite.deploy(*company.AGENTS, script=company.script, **company.SETTINGS).settle()
    old = stats.total(counters.totals(lite.database), measures.APPROVALS)
    lite.reject(FRANKIE, "No", lite.cards("C0LEGAL")[0])

    assert f"An earlier release counted {old} of these {old + 1} decisions" in overview(lite).text
    assert [cells[0] for cells in rows(lite, "policy").values()] == ["1"]


def test_it_is_for_admins_and_auditors_and_explains_a_bad_address(lite):
    lite.deploy()
    statuses = [Visitor(lite, each).get("/overview").status for each in (AUDITOR, MORGAN, RILEY)]
    assert statuses == [200, 403, 403]
    admin = Visitor(lite, ADMIN)
    for query in ({"days": "8"}, {"days": "٧"}, {"by": "<b>"}, {"rows": "9" * 5000}):
        page = admin.get("/overview", **query)
        assert (page.status, f"“{next(iter(query))}” must be one of" in page.text) == (400, True)
