"""The agents under test. Their tools append to a file, which is the outside world."""

import os
import random
import time
from datetime import timedelta

from signoff import Agent, Approval, Grants, ToolContext, tool
from signoff.agents.examples import effects

FREE_UP_TO = 100
WIRE_QUORUM = 2
OFFER_SECONDS = 6
GRANT_SECONDS = {"top_up": 300, "boost": 8}
CAP = 100  # On the refunds of one order.


def _record(name, ctx, ref, amount):
    whose = {"key": ctx.idempotency_key, "thread": ctx.thread_id, "pid": os.getpid()}
    effects.record(name, ref=ref, amount=amount, at=time.monotonic(), **whose)
    return f"{ref} took effect."


def _take_effect(name, ctx, ref, amount):
    # Slow on both sides of the effect, so that faults land on both.
    time.sleep(random.uniform(0, 0.2))
    result = _record(name, ctx, ref, amount)
    time.sleep(random.uniform(0, 0.3))
    return result


def _with_grants(name):
    return Approval(grants=Grants(timedelta(seconds=GRANT_SECONDS[name]), same=["amount"]))


def _passes_cap(args, ctx):
    earlier = ctx.earlier_calls(where={"order": args.order})
    time.sleep(random.uniform(0.1, 0.4))  # So that other refunds start in the meantime.
    return args.amount + sum(each.arguments["amount"] for each in earlier) > CAP


@tool(approval=Approval(when=lambda args: args.amount > FREE_UP_TO))
def pay(ctx: ToolContext, ref: str, amount: int) -> str:
    """Pay an amount."""
    return _take_effect("pay", ctx, ref, amount)


@tool(approval=True, idempotent=True)
def sync(ctx: ToolContext, ref: str, amount: int) -> str:
    """Set a balance."""
    return _take_effect("sync", ctx, ref, amount)


@tool(approval=Approval(quorum=WIRE_QUORUM, allow_delegation=True))
def wire(ctx: ToolContext, ref: str, amount: int) -> str:
    """Send an amount abroad."""
    return _take_effect("wire", ctx, ref, amount)


@tool(approval=Approval(expires_after=timedelta(seconds=OFFER_SECONDS)))
def offer(ctx: ToolContext, ref: str, amount: int) -> str:
    """Offer a price that doesn't hold for long."""
    return _take_effect("offer", ctx, ref, amount)


@tool(approval=_with_grants("top_up"))
def top_up(ctx: ToolContext, ref: str, amount: int) -> str:
    """Add an amount to a prepaid card."""
    return _take_effect("top_up", ctx, ref, amount)


@tool(approval=_with_grants("boost"))
def boost(ctx: ToolContext, ref: str, amount: int) -> str:
    """Raise a card's limit."""
    return _take_effect("boost", ctx, ref, amount)


@tool(approval=Approval(when=_passes_cap))
def refund(ctx: ToolContext, ref: str, amount: int, order: str) -> str:
    """Pay back part of an order."""
    return _take_effect("refund", ctx, ref, amount)


@tool
def tally(ctx: ToolContext, ref: str, amount: int) -> str:
    """Count an item. It is quick, since a long thread has many of these calls."""
    return _record("tally", ctx, ref, amount)


TOOLS = [pay, sync, wire, offer, top_up, boost, refund, tally]
ledger = Agent(name="ledger", instructions="ledger", tools=TOOLS)
desk = Agent(name="desk", instructions="desk", tools=[*TOOLS, ledger.as_tool()])
