"""Policies can read earlier calls across threads, so small calls can't slip under a limit."""

import threading
from datetime import timedelta
from functools import partial

from agents import Agent, Approval, tool
from agents.examples import effects
from bot.sandbox.model import Call
from store import leases
from tests.faults.kit import together
from tests.slack.offers import deploy, gated
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM


def refunded():
    return [each["amount"] for each in effects.recorded()]


def over_100(args, ctx):
    return args.amount + sum(call.arguments["amount"] for call in ctx.earlier_calls()) > 100


def test_small_refunds_are_gated_once_they_add_up_whoever_asks(lite):
    lite.deploy()
    for requester in (RILEY, SAM, RILEY):
        lite.ask("refunds Refund $40 on order A17", requester)

    assert refunded() == [40, 40]
    assert "Order total  $640.00" in lite.card.text
    assert "Earlier refunds  $80.00 in 2" in lite.card.text

    lite.ask("refunds Refund $40 on order A18")
    assert refunded() == [40, 40, 40]


def test_a_refund_is_refused_if_another_used_the_order_up_while_it_waited(lite):
    lite.deploy()
    for _ in range(2):
        lite.ask("refunds Refund $400 on order A17")

    for card in lite.cards():
        lite.click(MORGAN, "Approve", card)

    assert refunded() == [400]
    assert "Only $240.00 of the order is left" in lite.answer


def test_a_refund_that_is_still_running_counts_against_the_order(lite, monkeypatch):
    lite.deploy()
    for _ in range(2):
        lite.ask("refunds Refund $400 on order A17")
    first, second = lite.cards()
    record = effects.record

    def approve_the_other_first(*call, **details):
        monkeypatch.setattr(effects, "record", record)
        lite.slack.click(FRANKIE, second, "Approve")
        lite.advance(lite.process())
        record(*call, **details)

    monkeypatch.setattr(effects, "record", approve_the_other_first)
    lite.click(MORGAN, "Approve", first)

    assert refunded() == [400]


def test_calls_in_one_reply_add_up(lite):
    ran = []
    act = gated(ran, {"amount": int}, Approval(when=over_100))

    lite.deploy(Agent("clerk", "", [act]), script=plays([Call("act", {"amount": 40})] * 4)).ask()

    assert (len(ran), len(lite.cards())) == (2, 2)


def test_calls_that_read_the_total_at_the_same_moment_do_not_both_slip_under_it(world):
    both_have_read, waited = threading.Barrier(2, timeout=30), set()

    def over_100_in_step(args, ctx):
        is_over = over_100(args, ctx)
        if ctx.thread_id not in waited:
            waited.add(ctx.thread_id)
            both_have_read.wait()
        return is_over

    ran = deploy(world, {"amount": 60}, approval=Approval(when=over_100_in_step))
    for requester in (RILEY, SAM):
        world.slack.command(requester, "Go")
    world.drain()

    advance = world.service.runtime.advancer.advance
    together(*[partial(advance, each) for each in leases.due(world.database, 2)])
    world.settle()

    assert (len(ran), len(world.cards())) == (1, 1)


def test_a_policy_sees_what_ran_with_its_outcome_and_not_what_was_rejected(world):
    seen = []

    def remember(args, ctx):
        seen[:] = ctx.earlier_calls(within=timedelta(days=1))
        return True

    @tool(approval=Approval(when=remember))
    def pay(amount: int):
        return 1 / amount

    world.deploy(Agent("clerk", "", [pay]), script=plays(Call("pay", {"amount": 500})))
    for amount, hours in [("1", 25), ("2", 1), ("0", 1)]:
        world.ask(user=SAM)
        world.edit(MORGAN, amount=amount)
        world.wait(hours=hours)
    world.ask()
    world.reject(MORGAN)
    world.ask()

    assert [(call.requester, call.arguments, call.outcome) for call in seen] == [
        (SAM, {"amount": 2}, "ok"),
        (SAM, {"amount": 0}, "error"),
    ]
