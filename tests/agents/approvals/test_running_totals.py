"""Policies can read earlier calls across threads, so small calls can't slip under a limit."""

import threading
from datetime import timedelta
from functools import partial

import pytest
from cryptography.fernet import Fernet
from pydantic import BaseModel, SecretStr

from signoff import Agent, Approval, tool
from signoff.agents.examples import effects
from signoff.store.database.cipher import Cipher
from signoff.store.threads import leases
from signoff.testing import Call
from tests.bot.slack.offers import deploy, gated
from tests.faults.kit import together
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM


def refunded():
    return [each["amount"] for each in effects.recorded()]


def over_100(args, ctx):
    return args.amount + sum(call.arguments["amount"] for call in ctx.earlier_calls()) > 100


def over_100_where(args, ctx):
    calls = ctx.earlier_calls(where={"order_id": args.order_id})
    return args.amount + sum(call.arguments["amount"] for call in calls) > 100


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


@pytest.mark.parametrize("policy", [over_100, over_100_where])
def test_calls_that_read_the_total_at_the_same_moment_do_not_both_slip_under_it(world, policy):
    both_have_read, waited = threading.Barrier(2, timeout=30), set()

    def over_100_in_step(args, ctx):
        is_over = policy(args, ctx)
        if ctx.thread_id not in waited:
            waited.add(ctx.thread_id)
            both_have_read.wait()
        return is_over

    ran = deploy(world, {"order_id": "A17", "amount": 60}, approval=Approval(when=over_100_in_step))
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


def over_100_on_the_order(args, ctx):
    on_order = (each for each in ctx.earlier_calls() if each.arguments["order_id"] == args.order_id)
    return args.amount + sum(each.arguments["amount"] for each in on_order) > 100


def test_an_argument_that_equals_a_secret_still_adds_up(world):
    @tool
    def unlock(code: SecretStr) -> None: ...

    ran = []
    act = gated(ran, {"order_id": str, "amount": int}, Approval(when=over_100_on_the_order))
    refunds = [Call("act", {"order_id": "A17", "amount": 90})] * 10
    script = plays(Call("unlock", {"code": "A17"}), *refunds)

    world.deploy(Agent("clerk", "", [unlock, act]), script=script).ask()

    assert (len(ran), len(world.cards())) == (1, 1)


class Login(BaseModel):
    user: str
    password: SecretStr


def test_a_policy_sees_only_secret_arguments_masked(lite):
    seen = []
    written = {"login": {"user": "90210", "password": "90210"}, "zip": 90210, "note": "At 90210"}
    remember = Approval(when=lambda args, ctx: bool(seen.extend(ctx.earlier_calls())))
    deploy(lite, written, {"login": Login, "zip": int, "note": str}, approval=remember)

    lite.ask()
    lite.ask()

    assert seen[-1].arguments == {**written, "login": {"user": "90210", "password": "••••••"}}


def test_an_approved_call_waits_for_a_process_that_has_the_new_key(world):
    old, new = (Fernet.generate_key().decode() for _ in range(2))
    world.database.cipher = Cipher([old])
    ran = deploy(world, approval=Approval(when=over_100))
    world.ask()
    waiting = world.card
    world.database.cipher = Cipher([new, old])
    world.ask(channel="C0FINANCE")
    world.click(MORGAN, "Approve", *world.cards("C0FINANCE"))
    ran = deploy(world, approval=Approval(check=lambda args, ctx: bool(ctx.earlier_calls())))

    world.database.cipher = Cipher([old])
    world.slack.click(MORGAN, waiting, "Approve")
    world.advance()
    assert ran == []

    world.database.cipher = Cipher([new, old])
    world.settle()
    assert len(ran) == 1
