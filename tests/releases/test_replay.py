"""A replay reads what earlier releases stored, whose cards recorded less."""

import pytest

from signoff import Agent, Approval, tool
from tests.agents.frameworks.kit import WRAPPED
from tests.releases import company, integrations, kit
from tests.support.replay import replayed
from tests.support.world import FRANKIE, MORGAN


@pytest.mark.parametrize("file", kit.PLAIN, ids=kit.label)
def test_the_agents_that_made_a_record_find_no_change_in_it(lite, file):
    with integrations.agents(lite.model) as more:
        kit.take_up(lite, file, more)
        report = replayed(lite, *company.AGENTS, *more, days=365, **company.SETTINGS)

    assert report.calls["unchanged"]
    assert report.unreadable_threads == 0
    # The list that `rotating` names had other people in it when the record was made.
    others = {group.outcome for group in report.groups if group.agent != "rotating"}
    assert others <= {"erased", "approvers_unknown"}


def test_changes_show_in_the_first_releases_threads_and_in_wrapped_agents(lite):
    kit.take_up(lite, kit.records.FOLDER / "baf7e80" / "plain.jsonl", [])
    one_gate = Agent("two_gates", "payer", [tool(approval=Approval([MORGAN]))(company.pay)])
    payer = Agent("payer", "payer", [tool(approval=Approval([FRANKIE]))(company.pay)])
    tools = [integrations.find, integrations.pay]
    wrapped = [
        wrap(lite.model, tools, name, approvals={"find": True}) for name, wrap in WRAPPED.items()
    ]

    report = replayed(lite, one_gate, payer, *wrapped, days=365)

    assert {(group.agent, group.tool, group.outcome) for group in report.groups} >= {
        ("two_gates", "pay", "loses_gate"),
        ("payer", "pay", "tighter_approvers"),
        *((name, "pay", "loses_gate") for name in ("pydantic-ai", "strands", "langgraph")),
        *((name, "find", "gains_gate") for name in ("pydantic-ai", "strands", "langgraph")),
    }
    assert any("framework's own approval functions" in each for each in report.caveats)
