"""Grants and batches under races, crashes and lost confirmations."""

import re
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

import pytest

from signoff import Agent, Approval, Grants
from signoff.agents.loop.planner import Planner
from signoff.store.database.database import StoreUnavailable
from signoff.store.threads import actions, grants, leases
from signoff.testing import Call
from tests.faults.kit import (
    Tripwire,
    connection_lost,
    entries,
    later,
    serve_inline,
    status,
    together,
)
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM, Crash

OFFERS = Approval([MORGAN, FRANKIE, SAM], grants=Grants(timedelta(hours=1), same=[]))
FIVE = [1, 2, 3, 4, 5]


def refunds(turn):
    """One turn, with a call for each number in the request."""
    amounts = re.findall(r"\d+", turn.request)
    return plays([Call("refund", {"amount": int(each)}) for each in amounts])(turn)


def deploy(world, bank, **options):
    tool = bank.tool(approval=OFFERS, **options)
    return world.deploy(Agent("billing", "billing", [tool]), script=refunds)


def allow(world, bank, uses):
    """Returns the id of a new grant. The call on which it was given is forgotten."""
    world.ask("Refund 999")
    world.click(MORGAN, "Allow…")
    world.submit(MORGAN, **{"Later calls": uses})
    bank.payments.clear()
    return entries(world, "granted")[0].id


def start(world, text):
    """Returns the id of a thread that no worker has looked at."""
    world.slack.command(RILEY, text)
    world.drain()
    return world.thread.row.id


def uses(world):
    return [grant.uses for grant in grants.standing(world.database, None, 0, 10)]


@pytest.fixture
def before_the_commit(monkeypatch):
    """Has something happen once a plan has used a grant, and before that is committed."""
    plan, pending = Planner.plan, []

    def plan_and_wait(planner):
        work = plan(planner)
        if pending and getattr(planner._journal.entries[-1], "grant", None):
            pending.pop()()
        return work

    monkeypatch.setattr(Planner, "plan", plan_and_wait)
    yield pending.append
    assert pending == []


def test_a_last_use_that_another_worker_took_since_the_plan_becomes_a_card(
    world, bank, before_the_commit
):
    allow(deploy(world, bank), bank, "1 call")
    advance = world.service.runtime.advancer.advance
    slow, quick = start(world, "Refund 1"), start(world, "Refund 2")
    before_the_commit(partial(together, partial(advance, quick)))

    advance(slow)
    world.settle()

    assert (bank.paid, uses(world)) == ([2], [])
    assert slow in world.card.text
    world.click(FRANKIE, "Approve")
    assert bank.payments[-1].approvers == (FRANKIE,)


def test_a_plan_for_more_uses_than_are_left_by_now_takes_only_those(world, bank, before_the_commit):
    allow(deploy(world, bank), bank, "3 calls")
    advance = world.service.runtime.advancer.advance
    slow, quick = start(world, "Refund 1, 2 and 3"), start(world, "Refund 4")
    before_the_commit(partial(together, partial(advance, quick)))

    advance(slow)
    world.settle()

    assert (bank.paid, uses(world)) == ([4, 1, 2], [])
    assert "amount  3" in world.card.text


def test_workers_that_race_for_a_grant_use_it_exactly_as_often_as_it_allows(world, bank):
    allow(deploy(world, bank), bank, "3 calls")
    threads = [start(world, f"Refund {amount}") for amount in range(8)]

    together(*[partial(world.service.runtime.advancer.advance, each) for each in threads])
    world.settle()

    assert (len(set(bank.paid)), len(bank.paid), len(world.cards())) == (3, 3, 5)


@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_a_grant_that_ends_between_a_plan_and_its_commit_approves_nothing(
    world, bank, before_the_commit, ending
):
    grant = allow(deploy(world, bank), bank, "No limit")
    later(world, 3590)
    revoke = partial(world.slack.command, MORGAN, f"grants revoke {grant}")
    before_the_commit(revoke if ending == "revoked" else partial(later, world, 11))

    world.ask("Refund 1")

    assert (bank.paid, entries(world, "decided"), status(world)) == ([], [], "waiting")
    assert not any(grant in each.text for each in world.replies)
    world.click(FRANKIE, "Approve")
    assert bank.paid == [1]


def test_approve_all_and_reject_all_have_one_winner_for_the_whole_batch(world, bank):
    deploy(world, bank)
    for _ in range(4):
        bank.payments.clear()
        world.ask(f"Refund {FIVE}")
        card, heard = world.card, len(world.slack.private(MORGAN))
        world.slack.click(FRANKIE, card, "Reject all")

        _, rejecting = together(
            partial(world.slack.click, MORGAN, card, "Approve all"),
            partial(world.slack.submit, FRANKIE),
        )
        world.settle()

        winner = MORGAN if rejecting.text else FRANKIE
        assert [each.by for each in entries(world, "decided")] == [winner] * 5
        assert bank.paid == (FIVE if winner == MORGAN else [])
        assert len(world.slack.private(MORGAN)) - heard == (winner == FRANKIE)


@pytest.mark.parametrize("rival", ["an edit", "a rejection"])
def test_approve_all_leaves_what_was_decided_after_it_was_judged(world, bank, monkeypatch, rival):
    deploy(world, bank).ask(f"Refund {FIVE}")
    card, slack = world.card, world.slack
    slack.click(FRANKIE, card, "Edit one" if rival == "an edit" else "Reject all")
    if rival == "an edit":
        slack.click(FRANKIE, slack.modal(FRANKIE), "Edit", nth=2)
    record = actions.record_on_waits

    def overtaken(*arguments):
        monkeypatch.setattr(actions, "record_on_waits", record)
        slack.submit(FRANKIE, {"amount": "30"} if rival == "an edit" else {})
        return record(*arguments)

    monkeypatch.setattr(actions, "record_on_waits", overtaken)
    world.click(MORGAN, "Approve all", card)

    paid = [(each.amount, *each.approvers) for each in bank.payments]
    edited = [(1, MORGAN), (2, MORGAN), (30, FRANKIE), (4, MORGAN), (5, MORGAN)]
    assert paid == (edited if rival == "an edit" else [])
    assert (len(entries(world, "decided")), status(world)) == (5, "done")


def test_approve_all_that_races_an_edit_runs_the_call_as_its_winner_saw_it(world, bank):
    deploy(world, bank)
    for _ in range(4):
        bank.payments.clear()
        world.ask(f"Refund {FIVE}")
        card, slack = world.card, world.slack
        slack.click(FRANKIE, card, "Edit one")
        slack.click(FRANKIE, slack.modal(FRANKIE), "Edit", nth=2)

        _, editing = together(
            partial(slack.click, MORGAN, card, "Approve all"),
            partial(slack.submit, FRANKIE, {"amount": "30"}),
        )
        world.settle()

        assert bank.paid == [1, 2, 3 if "already" in editing.text else 30, 4, 5]


class OccasionalTripwire(Tripwire):
    is_watching = False

    @contextmanager
    def watching(self):
        self.is_watching = True
        try:
            yield
        finally:
            self.is_watching = False

    def reach(self, point):
        if self.is_watching:
            super().reach(point)


class BatchThenGrant:
    """A batch is approved with a grant of three uses, and a later turn of two takes two of them."""

    def __init__(self, world, bank):
        self.world, self.bank = world, bank
        tool = bank.tool(approval=OFFERS, idempotent=True)
        serve_inline(world, world.process(Agent("billing", "billing", [tool])))
        world.model.script = plays(
            *([Call("refund", {"amount": each}) for each in turn] for turn in (FIVE, [6, 7]))
        )
        self.wire = OccasionalTripwire().watch_commits(world.database)

    def survive(self, action):
        """Only the work and the decision are broken. Other tests break what sends messages."""
        with suppress(Crash, StoreUnavailable), self.wire.watching():
            action()
        later(self.world)

    def run(self):
        world = self.world
        later(world, 3600)  # The last run's grant ends.
        self.bank.payments.clear()
        start(world, "Go")
        for _ in range(8):
            self.survive(world.advance)
            world.drain()
            if world.cards():
                world.slack.click(MORGAN, world.card, "Allow…")
                self.survive(partial(world.slack.submit, MORGAN, {"Later calls": "3 calls"}))
            elif status(world) == "done":
                break
        assert not self.wire.is_armed
        assert [amount for amount, _, _ in dict.fromkeys(self.bank.payments)] == [*FIVE, 6, 7]
        (grant,), (_,) = entries(world, "granted"), entries(world, "batched")
        assert [each.grant for each in entries(world, "decided")] == [None] * 5 + [grant.id] * 2
        assert (uses(world), status(world), leases.due(world.database, 1)) == ([2], "done", [])
        assert sum("approved 2 calls" in each.text for each in world.replies) == 1


@pytest.mark.parametrize(
    ("side", "fault"), [("before", "crash"), ("after", "crash"), ("after", "lost confirmation")]
)
def test_a_fault_at_any_commit_splits_no_batch_and_counts_no_use_twice(world, bank, side, fault):
    story, point = BatchThenGrant(world, bank), f"{side} commit"
    story.run()
    commits = story.wire.passed.count(point)
    assert commits >= 10

    for number in range(1, commits + 1):
        story.wire.arm(point, number, Crash() if fault == "crash" else connection_lost(world))
        story.run()
