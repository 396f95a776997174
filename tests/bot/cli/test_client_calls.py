"""What the audit, a terminal, an export and retention keep of tokens and their clients' calls."""

import csv
import json
from datetime import timedelta
from io import StringIO
from pathlib import Path

import pytest
from sqlalchemy import select

from signoff.store.database.tables import JournalEntry
from signoff.store.operations import retention
from tests.support.client_calls import FOLDER, Laptop, deploy
from tests.support.world import ADMIN, MORGAN, RILEY


@pytest.fixture
def run(lite, cli):
    return lambda *arguments: cli(*arguments, **lite.environment())


@pytest.fixture
def laptop(lite, bank):
    return Laptop(deploy(lite, bank.agent(approval=True)))


def approved(laptop, way):
    thread_id = laptop.shell() if way == "hooks" else laptop.mcp("billing", "refund", amount=5)
    laptop.world.click(MORGAN, "Approve")
    laptop.collect(way, thread_id)
    return thread_id


def audit(run, *filters):
    records = map(json.loads, run("audit", "--format", "jsonl", *filters).text.splitlines())
    return [each for each in records if each["thread"]]


@pytest.mark.parametrize(("way", "client"), [("hooks", "Claude Code"), ("mcp", "Zed")])
def test_the_audit_names_the_token_on_each_record_and_the_client_on_the_request(
    run, laptop, way, client
):
    approved(laptop, way)

    request, *rest = audit(run)

    assert (request["client"], request["folder"], request["login"]) == (client, FOLDER, "riley")
    assert {each["token"] for each in [request, *rest]} == {"laptop"}
    assert (rest[-1]["event"], rest[-1]["tool"]) == ("collected", rest[0]["tool"])


def test_the_csv_keeps_its_columns_and_has_the_token_in_every_detail(run, laptop):
    approved(laptop, "hooks")

    rows = csv.DictReader(StringIO(run("audit", "--format", "csv").text))
    details = [row["detail"] for row in rows if row["thread"]]

    assert rows.fieldnames[-2:] == ["outcome", "detail"]
    assert {each.partition(".")[0] for each in details} == {"Started with the token laptop"}
    assert all(said in details[0] for said in ("Claude Code", FOLDER, "riley"))


def test_a_thread_that_no_token_started_has_no_new_field(lite, run):
    lite.deploy().ask("refunds Refund order A17 for $250")

    assert not {"token", "client", "folder", "login"} & set(audit(run)[0])


def test_a_cancellation_says_which_token_made_it(run, laptop):
    asked = laptop.post("/approvals", {"action": "deploy"}, key="first")
    laptop.post(f"/approvals/{asked['id']}/cancel", {"reason": "Interrupted"})

    assert (audit(run)[-1]["event"], audit(run)[-1]["by"]) == ("cancelled", "token:laptop")


def test_a_terminal_shows_the_token_and_the_client_and_no_control_character(lite, run, laptop):
    thread_id = laptop.shell(folder="/home/\x1b[2Japp", user="riley\nStatus     done")
    lite.click(MORGAN, "Approve")
    laptop.collect("hooks", thread_id)

    shown = run("threads", "show", thread_id).text

    for named in ("Token      laptop", "Claude Code", "gave the client the outcome"):
        assert named in shown
    assert ("cleared shell for the client" in shown, "answered" in shown) == (True, False)
    assert ("\x1b" in shown, shown.count("\nStatus")) == (False, 1)
    assert json.loads(run("threads", "export", thread_id).text)["token"] == "laptop"


def test_an_mcp_call_makes_a_scenario_that_plays_and_a_hooks_call_says_why_not(lite, run):
    laptop = Laptop(deploy(lite))
    thread_id = laptop.mcp("refunds", "issue_refund", order_id="A17", amount=250)
    lite.click(MORGAN, "Approve")
    laptop.collect("mcp", thread_id)
    Path("call.yaml").write_text(run("threads", "scenario", thread_id).text)

    assert "1 passed" in run("eval", "call.yaml").text
    assert "no agent here" in run("threads", "scenario", approved(laptop, "hooks")).refusal


@pytest.mark.parametrize(("way", "client"), [("hooks", "Claude Code"), ("mcp", "Zed")])
def test_retention_keeps_the_token_and_the_client_and_erases_the_rest(
    lite, run, laptop, way, client
):
    thread_id = approved(laptop, way)
    lite.wait(days=2)

    assert retention.erase(lite.database, timedelta(days=1), "alex") == 1

    stored = str(lite.database.scalars(select(JournalEntry.data)))
    assert not [each for each in (FOLDER, "riley", '"first"', "git push", "mine") if each in stored]
    assert (audit(run)[0]["token"], audit(run)[0]["client"]) == ("laptop", client)
    assert "laptop" in run("threads", "export", thread_id).text
    lite.ask(f"thread {thread_id}", ADMIN)
    assert client in lite.told(ADMIN)
    assert approved(laptop, way) != thread_id
    assert len(lite.replies) == 2


def test_no_list_gives_a_hooks_call_an_agent(lite, run, laptop):
    thread_id = laptop.shell()
    laptop.mcp("billing", "refund", amount=5)

    rows = run("threads", "list").text.splitlines()[1:]
    assert {row.split()[2] for row in rows} == {"(hook)", "billing"}
    assert "Agent      (hook)" in run("threads", "show", thread_id).text
    listed = lite.ask("threads").text or lite.told(RILEY)
    assert ("A coding agent's call" in listed, "`api`" in listed) == (True, False)
