"""Policies hold for what was stored: masked totals, cards of several gates, facts and forks."""

import pytest

from signoff import Agent, Approval
from signoff.testing import Call
from tests.bot.slack.offers import gated
from tests.releases import company
from tests.releases.conftest import run, thread  # noqa: F401
from tests.releases.kit import exported, runs_of, stored
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN

# ruff: noqa: F811


@stored("masked_refund")
def test_a_refund_that_was_stored_masked_adds_up(world, thread):
    world.ask("masked_refunds Once more")

    assert runs_of("refund") == []
    assert [wait.terms.tool for wait in world.thread.state.open_waits] == ["refund"]


@stored("masked_refund")
@pytest.mark.parametrize(
    ("tool", "seen"),
    [("refund", {"order_id": "A17", "amount": 90}), ("unlock", {"code": "••••••"})],
)
def test_the_calls_of_a_tool_that_is_gone_hide_only_their_own_secrets(world, thread, tool, seen):
    found = []
    approval = Approval(when=lambda args, ctx: found.extend(ctx.earlier_calls(tool)))
    agent = Agent("clerk", "", [gated([], {}, approval)])

    world.deploy(agent, script=plays(Call("act", {}))).ask()

    assert found[0].arguments == seen


@exported("masked_refund")
def test_a_refund_that_was_exported_masked_adds_up(run):
    run.advance().send("Once more").advance()

    assert (runs_of("refund"), run.end_reason) == ([], "approval_required")


@stored("first_of_two_gates", release="baf7e80")
def test_a_removed_gate_whose_approvers_were_not_stored_refuses_the_call(world, thread):
    world.deploy(company._payer("two_gates", Approval([MORGAN])))

    thread.click(MORGAN, "Approve")

    assert thread.payments == 0
    assert "a gate that it needs was removed" in thread.answer


@stored("first_of_two_gates", release="format-1-seals")
def test_a_removed_gate_whose_approvers_were_stored_is_still_asked(world, thread):
    world.deploy(company._payer("two_gates", Approval([MORGAN])))

    thread.click(MORGAN, "Approve")
    assert thread.payments == 0

    thread.click(FRANKIE, "Approve")
    assert (thread.payments, thread.answer) == (1, "Paid.")
