"""`signoff audit`: who asked, what was proposed, edited and run, who decided, when and why."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import SecretStr

from signoff import Agent, Approval
from signoff.bot.views.text import units
from signoff.testing import Call
from tests.bot.slack.offers import deploy, gated, offer
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM


@pytest.fixture
def audit(signoff):
    return lambda *options: list(map(json.loads, signoff("audit", *options).text.splitlines()))


@pytest.fixture
def sheet(signoff):
    def sheet(**dialect):
        text = signoff("audit", "--format", "csv").text
        assert text.startswith("\ufeff"), "Without it, Excel guesses the encoding"
        return list(csv.reader(io.StringIO(text[1:], newline=""), **dialect))

    return sheet


def test_the_export_tells_the_whole_story_of_an_edited_call(lite, audit):
    offer(lite, approval=Approval(quorum=2))
    lite.click(MORGAN, "Approve")
    lite.edit(FRANKIE, amount="400")
    lite.click(MORGAN, "Approve")

    records = audit()

    assert [(each["event"], each["by"], each["arguments"]) for each in records] == [
        ("requested", RILEY, None),
        ("proposed", None, {"amount": 500}),
        ("voted", MORGAN, {"amount": 500}),
        ("edited and approved", FRANKIE, {"amount": 400}),
        ("proposed", None, {"amount": 400}),
        ("approved", MORGAN, {"amount": 400}),
        ("ran", None, {"amount": 400}),
        ("result", None, {"amount": 400}),
    ]
    wanted = {"requester": RILEY, "request": "Go", "tool": "act", "proposed": {"amount": 500}}
    assert wanted.items() <= records[-1].items()
    times = [datetime.fromisoformat(each["at"]) for each in records]
    assert times == sorted(set(times))


def test_rejections_expiries_and_cancellations_say_who_and_why(lite, audit):
    offer(lite, approval=Approval(expires_after=timedelta(hours=1)))
    lite.reject(MORGAN, "Too much")
    lite.ask()
    lite.ask(f"cancel {lite.thread.row.id} A duplicate", ADMIN)
    lite.ask()
    lite.wait(hours=2)

    told = [(each["event"], each["by"], each["detail"]) for each in audit()]

    assert ("rejected", MORGAN, "Too much") in told
    assert ("cancelled", ADMIN, "A duplicate") in told
    assert ("expired", None, "") in told


def test_a_call_that_scopes_refused_is_in_the_export(lite, audit):
    offer(lite, SIGNOFF_SCOPES="*=orders")

    refusal = audit("--tool", "act")[-1]

    assert (refusal["outcome"], refusal["proposed"]) == ("denied", {"amount": 500})


def test_the_export_is_narrowed_by_agent_tool_or_person(lite, audit):
    lite.deploy().ask("hr Onboard Dana Lee (dana@example.com) with admin access to GitHub")
    lite.click(MORGAN, "Approve")
    lite.ask("refunds Refund $20 on order A18", SAM)

    def found(field, *options):
        return {each[field] for each in audit(*options)}

    assert found("requester", "--agent", "refunds") == {SAM}
    assert found("agent", "--agent", "accounts") == {"hr/accounts"}
    assert found("tool", "--tool", "grant_access") == {"grant_access"}
    assert found("event", "--person", MORGAN) == {"approved"}
    assert found("event", "--person", "<@u0morgan>") == {"approved"}
    assert found("agent", "--person", SAM) == {"refunds"}
    assert found("agent", "--person", SAM, "--agent", "hr") == set()


def test_the_export_is_narrowed_by_date(world, cli):
    world.now = datetime(2026, 3, 1, 23, 30, tzinfo=UTC)
    offer(world)
    world.wait(hours=1)
    world.reject(MORGAN)

    def events(*options):
        lines = cli("audit", *options, **world.environment()).text.splitlines()
        return [json.loads(line)["event"] for line in lines]

    before, after = ["requested", "proposed"], ["rejected", "result"]
    assert events("--until", "2026-03-01") == before
    assert events("--since", "2026-03-02", "--until", "2026-03-02") == after
    assert events("--since", "2026-03-02T02:00+02:00") == after
    assert events("--until", "2026-03-01T19:00-05:00") == before
    assert events("--since", "0001-01-01T00:00+02:00", "--until", "9999-12-31") == before + after


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--since", "last week"], "2026-03-01"),
        (["--since", "2026-03-02", "--until", "2026-03-01"], "--since must be before --until"),
    ],
)
def test_wrong_dates_are_explained(signoff, options, remedy):
    assert remedy in signoff("audit", *options).refusal


def test_secrets_are_masked_in_both_formats(lite, audit, sheet):
    deploy(lite, {"password": "TELLTALE-1"}, {"password": SecretStr})
    lite.ask("Use TELLTALE-1")
    lite.edit(MORGAN, password="TELLTALE-2")

    assert audit()[-1]["arguments"] == {"password": "••••••"}
    assert "TELLTALE" not in str(audit()) + str(sheet())


def test_only_a_delegates_record_has_the_field_that_names_the_approver(lite, audit, sheet):
    offer(lite, approval=Approval(allow_delegation=True))
    lite.slack.command(MORGAN, "away @sam tomorrow")
    lite.click(SAM, "Approve")

    assert [(it["by"], it["on_behalf_of"]) for it in audit() if "on_behalf_of" in it] == [
        (SAM, MORGAN)
    ]
    assert [row[-1] for row in sheet() if "approved" in row] == [f"On behalf of {MORGAN}."]


def test_the_sheet_has_the_same_records(lite, audit, sheet):
    offer(lite)
    lite.reject(MORGAN, 'Zoë said "no",\nsorry')

    header, *rows = sheet()

    assert header == list(audit()[0])
    assert len(rows) == len(audit())
    rejection = dict(zip(header, rows[2], strict=True))
    assert rejection["detail"] == 'Zoë said "no",\nsorry'
    assert json.loads(rejection["arguments"]) == {"amount": 500}


def test_cells_stay_text_in_a_spreadsheet(lite, audit, sheet):
    reasons = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "＝1+1", "007", "2e345", "1-2", "12:30"]
    deploy(lite)
    for reason in reasons:
        lite.ask()
        lite.reject(MORGAN, reason)

    assert [row[-1] for row in sheet() if "rejected" in row[:9]] == [f"'{x}" for x in reasons]
    assert [each["detail"] for each in audit() if each["event"] == "rejected"] == reasons


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_no_formula_appears_where_a_spreadsheet_splits_on_something_else(lite, sheet, delimiter):
    offer(lite)
    lite.reject(MORGAN, "a;=1+1;b\t=2+2\n=3+3")

    cells = [cell for row in sheet(delimiter=delimiter) for cell in row]

    assert [cell for cell in cells if cell.startswith("=")] == []


def test_a_cell_too_long_for_a_spreadsheet_is_cut_there_only(lite, audit, sheet):
    offer(lite, {"note": "🙂" * 16_500})

    assert max(units(cell) for row in sheet() for cell in row) < 32_767
    assert audit()[-1]["arguments"] == {"note": "🙂" * 16_500}


def test_an_invalid_call_cannot_hide_what_a_later_one_ran_with(lite, audit):
    act = gated([], {"payee": str, "password": SecretStr})
    decoy = Call("act", {"password": "Mallory"})
    script = plays(decoy, Call("act", {"payee": "Mallory", "password": "TELLTALE"}))
    lite.deploy(Agent("clerk", "", [act]), script=script).ask()
    lite.click(MORGAN, "Approve")

    last = audit()[-1]

    assert last["proposed"] == last["arguments"] == {"payee": "Mallory", "password": "••••••"}


def test_the_secret_of_a_call_that_was_both_invalid_and_denied_is_masked(lite, audit):
    hints = {"payee": str, "password": SecretStr}
    offer(lite, {"password": "TELLTALE"}, hints, SIGNOFF_SCOPES="*=orders")

    assert audit()[-1]["proposed"] == {"password": "••••••"}
