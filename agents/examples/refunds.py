"""A refund agent that needs approval once the running total passes a threshold."""

from datetime import timedelta
from itertools import cycle
from typing import Annotated, Any

from pydantic import Field

from signoff import Agent, Approval, ToolContext, tool
from signoff.agents.examples import effects

THRESHOLD = 100
ORDERS: dict[str, dict[str, Any]] = {
    "A17": {"customer": "Kim Park", "item": "Standing desk", "total": 640},
    "A18": {"customer": "Jo Silva", "item": "Desk lamp", "total": 45},
    "A19": {"customer": "Noor Haddad", "item": "Office chair", "total": 1250.5},
}
_CUSTOMERS = ("Ada Okafor", "Bo Lindqvist", "Carmen Díaz", "Dev Patel", "Eun-ji Seo", "Finn Doyle")
_GOODS = {"Bookcase": 380, "Monitor arm": 260, "Sofa": 1490, "Rug": 315.5, "Filing cabinet": 425}
# The orders of `signoff demo --history`.
ORDERS |= {
    f"K{number}": {"customer": customer, "item": item, "total": total}
    for number, customer, (item, total) in zip(
        range(4400, 4700), cycle(_CUSTOMERS), cycle(_GOODS.items())
    )
}


@tool(scopes=["orders"], idempotent=True)
def find_order(order_id: str) -> dict[str, Any]:
    """Look an order up, with what has been refunded on it."""
    if order_id not in ORDERS:
        known = "A17, A18, A19, and K4400 to K4699"
        raise LookupError(f"There is no order {order_id}. The orders are {known}.")
    earlier = [each for each in effects.recorded() if each.get("order_id") == order_id]
    refunded = round(sum(each["amount"] for each in earlier), 2)
    return {"order_id": order_id, **ORDERS[order_id], "refunded": refunded}


def earlier_refunds(args: Any, ctx: ToolContext) -> list[float]:
    """On this order, in any thread. One that may have happened counts as one that did."""
    calls = ctx.earlier_calls(where={"order_id": args.order_id}, within=timedelta(days=90))
    return [call.arguments["amount"] for call in calls if call.outcome != "error"]


def passes_threshold(args: Any, ctx: ToolContext) -> bool:
    return bool(round(args.amount + sum(earlier_refunds(args, ctx)), 2) > THRESHOLD)


def facts(args: Any, ctx: ToolContext) -> dict[str, str]:
    order, earlier = find_order(args.order_id), earlier_refunds(args, ctx)
    return {
        "Order": f"{order['item']} for {order['customer']}",
        "Order total": f"${order['total']:,.2f}",
        "Earlier refunds": f"${sum(earlier):,.2f} in {len(earlier)}" if earlier else "none",
    }


def fits_the_order(args: Any, ctx: ToolContext) -> str | None:
    order = find_order(args.order_id)
    # The order doesn't show a refund that is running now. Signoff's own record does.
    left = round(order["total"] - max(order["refunded"], sum(earlier_refunds(args, ctx))), 2)
    return f"Only ${left:,.2f} of the order is left to refund." if args.amount > left else None


@tool(
    scopes=["refunds"],
    approval=Approval(
        when=passes_threshold,
        preview=facts,
        check=fits_the_order,
        editable=["amount", "reason", "notify_customer"],
    ),
)
def issue_refund(
    ctx: ToolContext,
    order_id: str,
    amount: Annotated[float, Field(gt=0)],
    reason: str = "",
    notify_customer: bool = True,
) -> str:
    """Refund money on an order.

    Args:
        amount: In dollars.
    """
    effects.record(
        "issue_refund",
        order_id=order_id,
        amount=amount,
        reason=reason,
        notify_customer=notify_customer,
        approvers=ctx.approvers,
    )
    return f"Refunded ${amount:,.2f} to {ORDERS[order_id]['customer']} on order {order_id}."


refunds = Agent(
    name="refunds",
    description="Refunds orders. Past $100 on one order, it needs approval.",
    instructions="You handle refunds. Look the order up, refund what was asked for, "
    "and say what was done.",
    tools=[find_order, issue_refund],
)
