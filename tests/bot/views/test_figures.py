"""/metrics, the stats and the dashboard."""

import json
import re
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from signoff import Agent, Step, ToolContext, tool
from signoff.store.database.tables import Thread
from signoff.store.derived import counters, measures
from signoff.testing import Call, Raw
from tests.faults.kit import Bank, die, dies, together
from tests.support.api import TOKEN, signal
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, MORGAN, RILEY

DASHBOARD = Path(__file__).parents[3] / "docs" / "grafana.json"
REFUND = "refunds Refund $150 on order A19"


def scrape(world):
    reply = requests.get(f"{world.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return [
        each for family in text_string_to_metric_families(reply.text) for each in family.samples
    ]


def value(world, name, **labels):
    named = [each for each in scrape(world) if each.name == f"signoff_{name}"]
    found = [each.value for each in named if labels.items() <= each.labels.items()]
    assert found, (name, labels)
    return sum(found)


def figures(text):
    return dict(re.split(r"\s{2,}", line, maxsplit=1) for line in text.splitlines() if "  " in line)


def test_every_measure_is_exported_from_the_start_at_zero(world):
    samples = scrape(world.deploy())
    assert {each.value for each in samples} == {0}
    families = {re.sub(r"_(total|bucket|count|sum)$", "", each.name) for each in samples}
    others = ("cost", "threads", "stuck_threads")
    assert families == {f"signoff_{name}" for name in (*(m.name for m in measures.ALL), *others)}
    assert value(world, "stuck_threads", step="WELCOME_SENT") == 0


def test_decisions_times_and_tokens_are_counted_alike_before_and_after_the_tally(world):
    world.deploy(SIGNOFF_MODEL="big", SIGNOFF_PRICES="big=2,10")
    world.ask(REFUND)
    world.wait(hours=1)
    world.click(MORGAN, "Approve")
    world.ask(REFUND)
    world.reject(MORGAN, "No receipt")
    before = scrape(world)
    together(*[lambda: counters.roll_up(world.database)] * 3)
    assert scrape(world) == before
    with world.database.transaction() as connection:
        assert list(connection.scalars(select(Thread.untallied))) == ["", ""]

    world.ask(REFUND)
    world.edit(MORGAN, amount="120")
    counters.roll_up(world.database)
    world.deploy(SIGNOFF_MODEL="big", SIGNOFF_PRICES="big=2,10")  # Any process reports the same.
    assert value(world, "threads_ended_total", agent="refunds", outcome="done") == 3
    for verdict in ("approved", "edited", "rejected"):
        assert value(world, "approvals_total", tool="issue_refund", verdict=verdict) == 1
    assert value(world, "rejections_total", reason="explained") == 1
    assert value(world, "tool_calls_total", tool="issue_refund", outcome="ok") == 2
    assert value(world, "resume_latency_seconds_count") == 3
    assert value(world, "review_wait_seconds_bucket", le="1800") == 2
    assert value(world, "review_wait_seconds_bucket", le="7200") == 3
    for name in ("review_wait", "completion", "idle"):
        assert value(world, f"{name}_seconds_sum") == pytest.approx(3600, abs=1)
    used = [value(world, "tokens_total", model="big", direction=way) for way in ("input", "output")]
    assert min(used) > 0
    assert value(world, "cost_total") == pytest.approx((2 * used[0] + 10 * used[1]) / 1e6)


def test_resume_latency_is_from_the_decision_to_the_worker(lite):
    lite.deploy().ask(REFUND)
    lite.slack.click(MORGAN, lite.card, "Approve")
    lite.wait(3)
    assert value(lite, "resume_latency_seconds_sum") == pytest.approx(3, abs=0.01)


def test_signals_duplicates_and_stuck_steps_are_counted(lite):
    lite.deploy(SIGNOFF_API_TOKEN=TOKEN).ask("onboarding Onboard Dana Lee")
    lite.wait(days=3)
    assert value(lite, "stuck_threads") == 0
    lite.wait(days=2)
    assert value(lite, "stuck_threads", step="WELCOME_SENT") == 1
    for key in ("a", "a", "b"):
        signal(lite, "documents_signed", {"signed_by": "Dana"}, key=key)
    assert value(lite, "stuck_threads") == 0
    assert value(lite, "threads", status="waiting") == 1
    assert value(lite, "webhook_duplicates_total", source="signal") == 1
    assert [value(lite, "signals_total", outcome=each) for each in ("accepted", "refused")] == [
        1,
        1,
    ]


def test_violations_missteps_and_failures_are_counted(lite):
    @tool
    def jump(ctx: ToolContext) -> None:
        ctx.move("A")

    @tool
    def breaks() -> None:
        raise RuntimeError

    helper = Agent("helper", "helper", [breaks])
    steps = [Step("A", tools=[jump, helper.as_tool()], next=["B"]), Step("B", tools=[breaks])]
    calls = [Call("breaks", {}), Call("jump", {}), Call("helper", {"prompt": "Go"})]
    script = by_agent(helper=plays(Call("breaks", {})))

    def either(turn):
        return (script if turn.instructions == "helper" else plays(calls))(turn)

    lite.deploy(Agent("a", steps=steps), script=either).ask()
    assert value(lite, "gate_violations_total", kind="out_of_step") == 1
    assert value(lite, "transition_errors_total") == 1
    assert value(lite, "tool_calls_total", tool="breaks", outcome="error") == 1
    assert value(lite, "subagent_calls_total", agent="helper", outcome="error") == 1


def test_retries_and_interventions_are_counted(lite):
    bank = Bank()
    bank.deploy(lite).slack.fail("chat.postMessage")
    bank.then(die)
    lite.ask()
    with dies():
        lite.wait()
    lite.wait()
    lite.model.script = lambda turn: Raw({}, 503)
    lite.click(MORGAN, "Retry")
    lite.ask(f"cancel {lite.thread.row.id}")
    for name, label in [
        ("webhook_retries_total", {"to": "slack"}),
        ("tool_calls_total", {"outcome": "unknown"}),
        ("retries_total", {"kind": "tool"}),
        ("retries_total", {"kind": "model"}),
        ("manual_interventions_total", {"kind": "unknown_outcome"}),
        ("manual_interventions_total", {"kind": "cancelled"}),
    ]:
        assert value(lite, name, **label) == 1, (name, label)


def test_the_token_guards_the_metrics_once_it_is_set(lite):
    assert requests.get(f"{lite.deploy().url}/metrics").status_code == 200
    assert requests.get(f"{lite.deploy(SIGNOFF_API_TOKEN=TOKEN).url}/metrics").status_code == 401


def test_the_stats_are_the_same_in_slack_and_a_terminal_and_only_for_admins(lite, signoff):
    lite.deploy().ask(REFUND)
    lite.wait(minutes=30)
    lite.reject(MORGAN, "No receipt <!channel>")
    lite.ask(REFUND)
    lite.click(MORGAN, "Approve")
    lite.ask(REFUND)
    lite.ask(f"cancel {lite.thread.row.id}")

    shown = figures(lite.ask("Stats", ADMIN).text)
    assert shown == figures(signoff("stats").text)
    assert shown["Completion rate"] == "67% (2 of 3)"
    assert shown["Approval rate"] == "50% (1 of 2)"
    assert shown["Review wait"] == shown["Time to complete"] == "15.0 min on average"
    assert shown["Idle share"] == "100%"
    assert shown["Rejection reason 1"] == "issue_refund (1): No receipt <!channel>"
    assert "SIGNOFF_PRICES has no" in shown["Cost"]
    assert "Only admins" in lite.ask("stats", RILEY).text
    lite.wait(days=8)
    assert figures(lite.ask("stats 7 days", ADMIN).text)["Threads started"] == "0"


def test_a_thread_counts_once_in_the_completion_rate_however_often_it_ends(lite):
    lite.deploy(Agent("clerk"), script=lambda turn: Raw({}, 400)).ask()
    assert "Completion rate  0% (0 of 1)" in lite.ask("stats", ADMIN).text

    lite.model.script = lambda turn: "Done"
    lite.ask(f"retry {lite.thread.row.id}", ADMIN)
    lite.slack.say(RILEY, "@Signoff Thanks", thread=lite.root)
    lite.settle()

    assert "Completion rate  100% (1 of 1)" in lite.ask("stats", ADMIN).text


def test_wrong_prices_are_refused_with_an_example(signoff):
    assert "like big=2.50,10" in signoff("stats", SIGNOFF_PRICES="big=cheap").refusal


def test_the_dashboard_charts_every_metric_and_no_other(lite):
    panels = json.loads(DASHBOARD.read_text("utf-8"))["panels"]
    queries = " ".join(target["expr"] for panel in panels for target in panel["targets"])
    charted, exported = (
        set(re.findall(r"signoff_\w+", queries)),
        {each.name for each in scrape(lite.deploy())},
    )
    assert charted <= exported
    assert {
        name for name in exported if not name.endswith(("_bucket", "_count", "_sum"))
    } <= charted
    assert {f"signoff_{each.name}" for each in measures.ALL if each.buckets} <= {
        name.rpartition("_")[0] for name in charted
    }
