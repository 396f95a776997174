"""Straight after a decision, a worker plans before it holds the thread."""

from contextlib import suppress

import pytest
from cryptography.fernet import Fernet

from signoff import Agent, Approval, Suspend
from signoff.agents.loop.planner import Planner
from signoff.store.operations import pauses
from signoff.store.threads import leases
from signoff.testing import Call
from tests.faults.kit import REFUND, Tripwire, connection_lost, die, entries, later, status
from tests.store.operations.seals import kit as seals
from tests.support.scripts import plays
from tests.support.world import ADMIN, MORGAN, RILEY, Crash


@pytest.fixture
def planning(monkeypatch):
    """Actions, of which each plan does the next once it is made."""
    plan, actions = Planner.plan, []

    def plan_then_act(planner):
        work = plan(planner)
        if actions:
            actions.pop(0)()
        return work

    monkeypatch.setattr(Planner, "plan", plan_then_act)
    return actions


def approved(world, bank):
    bank.deploy(world, approval=True).ask()
    world.slack.click(MORGAN, world.card, "Approve")
    return world.thread.row.id


def test_one_commit_takes_the_lease_and_makes_the_attempt(world, bank):
    approved(world, bank)
    wire, seen = Tripwire().watch_commits(world.database), []
    bank.then(lambda: seen.append((wire.passed.count("after commit"), world.thread.row.holder)))

    world.advance()

    assert seen == [(1, world.service.runtime.heartbeat.id)]


def test_a_model_call_has_the_lease_though_its_plan_recorded_nothing(lite, bank):
    agent, holders = Agent("billing", "billing", [bank.tool()], suspend=Suspend(turns=1)), []
    lite.deploy(agent, script=plays(REFUND)).ask()
    lite.model.script = lambda turn: holders.append(lite.thread.row.holder) or "Sorry."

    lite.click(RILEY, "Resume")

    assert holders == [lite.service.runtime.heartbeat.id]


@pytest.mark.parametrize("is_in_doubt", [False, True])
def test_a_worker_that_is_overtaken_while_it_plans_runs_nothing(world, bank, planning, is_in_doubt):
    """The other makes an attempt that equals the one that this worker would make."""
    thread_id, other = approved(world, bank), world.process(bank.agent(approval=True))

    def overtake():
        bank.then(die)
        with suppress(Crash):
            other.runtime.advancer.advance(thread_id)

    if is_in_doubt:
        Tripwire().watch_commits(world.database).arm("before commit", 1, connection_lost(world))
        planning.append(lambda: None)
    planning.append(overtake)
    world.advance()

    assert (bank.paid, len(entries(world, "attempted"))) == ([250], 1)
    assert world.thread.row.holder == other.runtime.heartbeat.id


def test_a_cancel_while_it_plans_wins(world, bank, planning):
    thread_id = approved(world, bank)
    planning.append(lambda: world.slack.command(RILEY, f"cancel {thread_id}"))
    world.settle()
    assert (bank.paid, status(world)) == ([], "cancelled")


def test_a_pause_while_it_plans_holds_the_call(world, bank, planning):
    approved(world, bank)
    planning.append(lambda: pauses.pause(world.database, "tool refund", ADMIN))
    world.settle()
    assert (bank.paid, status(world), world.thread.row.holder) == ([], "held", None)


def test_a_plan_that_kills_workers_is_still_stopped(lite, bank, planning):
    approved(lite, bank)
    planning += [die] * 10
    for _ in range(leases.MAX_DEATHS + 2):
        with suppress(Crash):
            lite.advance()
        later(lite)
    assert (status(lite), len(planning)) == ("failed", 10 - leases.MAX_DEATHS - 1)


def test_a_slow_plan_is_made_by_two_workers_at_most(lite, bank, planning):
    thread_id, holders = approved(lite, bank), []

    def outlast_a_sweep():
        holders.append(lite.thread.row.holder)
        later(lite, 1)
        lite.process(bank.agent(approval=True)).runtime.advancer.advance(thread_id)

    planning += [outlast_a_sweep] * 2
    lite.advance()

    assert ([bool(each) for each in holders], bank.paid) == ([False, True], [250])


@pytest.mark.parametrize("due_for", ["sealing", "a key"])
def test_a_seal_that_others_may_change_is_leased_first(lite, bank, planning, due_for):
    thread_id, holders = approved(lite, bank), []
    if due_for == "sealing":
        seals.strip(lite, thread_id)
    else:
        seals.use(lite, Fernet.generate_key().decode())
    planning.append(lambda: holders.append(lite.thread.row.holder))

    lite.advance()

    assert holders == [lite.service.runtime.heartbeat.id]


def test_with_another_card_open_the_lease_comes_first(lite, bank, planning):
    calls, holders = [REFUND, Call("refund", {"amount": 5})], []
    bank.deploy(lite, calls, approval=Approval(batch=False)).ask()
    lite.slack.click(MORGAN, lite.cards()[0], "Approve")
    planning.append(lambda: holders.append(lite.thread.row.holder))

    lite.advance()

    assert holders == [lite.service.runtime.heartbeat.id]
