"""Slow, frozen and overtaken workers. What a tool does to the world here happens while it runs."""

import pytest

from signoff import Agent, OutcomeUnknown
from signoff.agents.journal.entries import ReturnedLate
from signoff.store.threads import actions
from signoff.testing import Call
from tests.faults.kit import (
    REFUND,
    Tripwire,
    connection_lost,
    entries,
    later,
    results,
    status,
    together,
)
from tests.support.scripts import plays
from tests.support.world import FRANKIE, LEASE, MORGAN, RILEY

LOOK_UP = Call("look_up", {"amount": 0})


def take_over(world, other):
    """The lease runs out, and another process does all that it can."""
    later(world)
    while world.advance(other) + world.drain(other):
        pass


def with_look_up(bank):
    return Agent("billing", "billing", [bank.tool(approval=True), bank.tool(name="look_up")])


def test_a_tool_that_outlasts_its_lease_is_not_started_again(world, bank):
    other = world.process(bank.agent(idempotent=True))

    def take_ten_leases():
        for _ in range(20):
            later(world, LEASE / 2)
            world.service.runtime.heartbeat.beat()
            assert world.advance(other) == []
            other.runtime.advancer.advance(world.thread.row.id)  # A doubled job.

    bank.then(take_ten_leases)
    bank.deploy(world, idempotent=True).ask()

    assert bank.paid == [250]
    assert results(world) == ["Receipt 1"]


def test_a_lease_that_ran_out_unnoticed_costs_nothing(world, bank):
    bank.then(lambda: later(world, 10 * LEASE))
    bank.deploy(world).ask()
    assert results(world) == ["Receipt 1"]
    assert entries(world, "doubted") == []


def test_a_frozen_workers_result_closes_the_unknown_outcome(world, bank):
    other, seen = world.process(bank.agent()), []
    bank.then(lambda: (take_over(world, other), seen.append(world.card)))

    bank.deploy(world).ask()

    assert "Retry" in seen[0].buttons
    assert "the result arrived after all" in world.slack.latest(seen[0]).text
    assert [late.attempt for late in entries(world, "returned_late")] == [1]
    assert (bank.paid, results(world), status(world)) == ([250], ["Receipt 1"], "done")


def test_a_frozen_worker_cannot_overwrite_the_retry_that_overtook_it(world, bank):
    """This is the window that remains: people retried while the first attempt was alive."""
    other = world.process(bank.agent())

    def freeze():
        take_over(world, other)
        world.slack.click(MORGAN, world.card, "Retry")
        take_over(world, other)

    bank.then(freeze)
    bank.deploy(world).ask()

    assert bank.paid == [250, 250]
    assert [each.content for each in entries(world, "returned")] == ["Receipt 2"]
    assert [(e.attempt, e.content) for e in entries(world, "returned_late")] == [(1, "Receipt 1")]
    assert len(world.model.requests) == 2
    assert "Attempt 1 of refund reported back late" in world.replies[-1].text


def test_an_old_attempts_error_does_not_settle_a_newer_attempt(lite, bank):
    other = lite.process(bank.agent())

    def freeze_then_fail():
        take_over(lite, other)
        lite.slack.click(MORGAN, lite.card, "Retry")
        take_over(lite, other)
        raise ValueError("Declined")

    def unsure():
        raise OutcomeUnknown

    bank.then(freeze_then_fail, unsure)
    bank.deploy(lite).ask()

    assert (bank.paid, status(lite)) == ([250, 250], "waiting")
    assert "Retry" in lite.card.buttons


def test_a_late_success_is_not_hidden_by_the_retrys_error(lite, bank):
    """The usual end of that window: the second attempt is refused because the first one worked."""

    def unsure():
        raise OutcomeUnknown

    def first_attempt_reports_back():
        (call,) = lite.thread.state.calls
        late = ReturnedLate(call=call, attempt=1, content="Receipt 1")
        actions.record_late(lite.database, lite.thread.row.id, late)
        raise ValueError("Declined")

    bank.then(unsure, first_attempt_reports_back)
    bank.deploy(lite).ask()
    lite.click(MORGAN, "Retry")

    (told,) = results(lite)
    assert "Receipt 1" in told


def test_a_worker_frozen_in_a_model_call_runs_none_of_its_calls(world, bank):
    other, script, frozen = world.process(bank.agent()), plays(REFUND), []

    def freeze_once(turn):
        if not frozen:
            frozen.append(True)
            take_over(world, other)
            return Call("refund", {"amount": 999})
        return script(turn)

    world.deploy(bank.agent(), script=freeze_once).ask()

    assert bank.paid == [250]
    assert [reply.text for reply in world.replies] == ["Receipt 1"]


def test_a_frozen_workers_heartbeat_does_not_renew_a_lease_that_it_lost(world, bank):
    other = world.process(bank.agent())

    def freeze():
        take_over(world, other)
        world.service.runtime.heartbeat.beat()
        assert (world.thread.row.due_at, world.thread.row.holder) == (None, None)

    bank.then(freeze)
    bank.deploy(world).ask()
    assert status(world) == "done"


def test_doubled_jobs_on_racing_workers_run_the_tool_once(world, bank):
    bank.deploy(world, approval=True).ask()
    world.slack.click(MORGAN, world.card, "Approve")
    thread_id = world.thread.row.id
    workers = [world.process(bank.agent(approval=True)).runtime.advancer for _ in range(2)]

    together(*[lambda worker=worker: worker.advance(thread_id) for worker in workers * 2])

    assert (bank.paid, status(world), len(world.model.requests)) == ([250], "done", 2)


@pytest.mark.parametrize(("verdict", "paid"), [("approve", [0, 250]), ("reject", [0])])
def test_a_decision_that_lands_while_the_lease_is_held_is_acted_on(world, bank, verdict, paid):
    def decide():
        world.drain()
        if verdict == "approve":
            world.click(MORGAN, "Approve")
        else:
            world.reject(MORGAN)

    bank.then(decide)
    world.deploy(with_look_up(bank), script=plays([REFUND, LOOK_UP])).ask()

    assert (bank.paid, status(world)) == (paid, "done")


def test_a_decision_that_lands_as_the_worker_stops_is_acted_on(world, bank):
    def decide_and_stop():
        world.drain()
        world.slack.click(MORGAN, world.card, "Approve")
        world.service.runtime.advancer.stopping.set()

    bank.then(decide_and_stop)
    world.deploy(with_look_up(bank), script=plays([REFUND, LOOK_UP]))
    world.slack.command(RILEY, "Go")
    world.drain()
    world.advance()
    assert bank.paid == [0]

    world.deploy(with_look_up(bank)).settle()
    assert (bank.paid, status(world)) == ([0, 250], "done")


def test_a_cancel_during_a_tool_keeps_its_result_and_starts_nothing_more(world, bank):
    acks = []
    bank.then(lambda: acks.append(world.slack.command(RILEY, f"cancel {world.thread.row.id}")))

    bank.deploy(world, [REFUND, Call("refund", {"amount": 5})]).ask()
    world.wait(days=1)

    assert "refund had already started, and may still take effect" in acks[0].text
    assert (bank.paid, status(world), len(world.model.requests)) == ([250], "cancelled", 1)
    assert "Receipt 1" in world.replies[-1].text


def test_a_cancel_during_a_model_call_runs_none_of_its_calls(world, bank):
    def cancelled_meanwhile(turn):
        world.slack.command(RILEY, f"cancel {world.thread.row.id}")
        return REFUND

    world.deploy(bank.agent(), script=cancelled_meanwhile).ask()
    assert (bank.paid, status(world), world.replies) == ([], "cancelled", [])


def test_a_cancel_after_the_approval_and_before_the_run_wins(world, bank):
    bank.deploy(world, approval=True).ask()
    world.slack.click(FRANKIE, world.card, "Approve")
    ack = world.ask(f"cancel {world.thread.row.id}")
    assert "may still take effect" not in ack.text
    assert (bank.paid, status(world)) == ([], "cancelled")


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_result_in_hand_outlasts_a_lost_connection(world, bank, side):
    wire = Tripwire().watch_commits(world.database)
    bank.then(lambda: wire.arm(f"{side} commit", 1, connection_lost(world)))

    bank.deploy(world).ask()

    assert not wire.is_armed
    assert [entry.kind for entry in world.thread.journal.entries] == [
        "requested",
        "replied",
        "attempted",
        "returned",
        "replied",
    ]
    assert (bank.paid, world.answer) == ([250], "Receipt 1")


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_worker_that_knows_it_has_not_run_the_tool_asks_nobody(world, bank, side):
    """The connection drops as the attempt is committed, and the worker lives on."""
    bank.deploy(world, approval=True).ask()
    world.slack.click(MORGAN, world.card, "Approve")
    wire = Tripwire().watch_commits(world.database)
    wire.arm(f"{side} commit", 1, connection_lost(world))  # It takes the lease too.

    world.advance()

    assert not wire.is_armed
    assert (bank.paid, status(world)) == ([250], "done")


def test_stopping_finishes_the_step_and_hands_the_thread_on(world, bank):
    bank.then(lambda: world.service.runtime.advancer.stopping.set())
    bank.deploy(world, [REFUND, Call("refund", {"amount": 5})])
    world.slack.command(RILEY, "Go")
    world.drain()
    world.advance()
    world.advance()
    assert bank.paid == [250]

    world.deploy(bank.agent()).settle()  # The clock has not moved: no lease had to run out.

    assert bank.paid == [250, 5]
    assert results(world) == ["Receipt 1", "Receipt 2"]
