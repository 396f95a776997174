"""The agents of the recorded threads. They use only public names, so they test those too."""

import operator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, SecretStr

from signoff import (
    Agent,
    Approval,
    Diff,
    Grants,
    Handoff,
    OutcomeUnknown,
    Signal,
    Step,
    Suspend,
    Table,
    ToolContext,
    ask_requester,
    memory_tools,
    sleep_until,
    tool,
)
from signoff.agents.examples import effects
from signoff.testing import Call
from tests.support.api import TOKEN
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, SAM

SETTINGS = {
    "SIGNOFF_API_TOKEN": TOKEN,
    "SIGNOFF_HOOKS": str(Path(__file__).with_name("hooks.toml")),
}
KEY = "ZXhhbXBsZS1rZXktZm9yLXRoZS1zdG9yZWQtdGVzdHM="
WAKING_TIME = datetime(2100, 1, 1, tzinfo=UTC)


@tool
def look_up(name: str) -> str:
    effects.record("look_up")
    return f"{name} exists."


@tool(approval=Approval(quorum=2, expires_after=timedelta(days=7)))
def grant(role: str, password: SecretStr, days: int = 30) -> str:
    effects.record("grant", role=role, password=password.get_secret_value(), days=days)
    return "Granted."


@tool
def wire(amount: int) -> str:
    raise OutcomeUnknown("The bank timed out.")


class Parcel(BaseModel):
    notes: Annotated[list[str], operator.add] = []
    weight: int = 0


class Weighed(BaseModel):
    weight: int


@tool(moves_to="PACKED")
def pack(ctx: ToolContext) -> str:
    ctx.update(notes=["Fragile"])
    ctx.add_reference("parcel-1")
    return "Packed."


def pay(invoice: str) -> str:
    effects.record("pay", invoice=invoice)
    return "Paid."


def _payer(name, approval=True, **options):
    """It pays the invoice that the request names, so each effect shows which thread had it."""
    return Agent(name, "payer", [tool(approval=approval)(pay)], **options)


@tool(approval=Approval(preview=lambda args: {"Balance": "2,500,000"}))
def transfer(amount: Decimal) -> str:
    effects.record("transfer", amount=str(amount))
    return "Transferred."


@tool
def weigh(ctx: ToolContext) -> str:
    ctx.update(weight="heavy")  # Not a number, so the change is refused.
    return "Weighed."


@tool
def unlock(code: SecretStr) -> str:
    return "Unlocked."


def _over_100_on_the_order(args, ctx):
    on_order = [call for call in ctx.earlier_calls() if call.arguments["order_id"] == args.order_id]
    return args.amount + sum(call.arguments["amount"] for call in on_order) > 100


@tool(approval=Approval(when=_over_100_on_the_order))
def refund(order_id: str, amount: int) -> str:
    effects.record("refund", order_id=order_id, amount=amount)
    return "Refunded."


# Asked to UNLOCK_THEN_REFUND, it takes the secret "A17" and then refunds 90 on the order "A17",
# which baf7e80 stored masked. Asked anything else, it only refunds 90 on that order.
masked_refunds = Agent("masked_refunds", "masked_refunds", [unlock, refund])
UNLOCK_THEN_REFUND = "Unlock, then refund"


def _masked_refunds(turn):
    first = [Call("unlock", {"code": "A17"})] if turn.request == UNLOCK_THEN_REFUND else []
    return plays(*first, Call("refund", {"order_id": "A17", "amount": 90}))(turn)


def _allowing(name):
    """A grant covers any invoice, but only for the agent on whose card it was given."""
    return _payer(name, Approval(quorum=2, grants=Grants(timedelta(days=30), same=[])))


def _changes(args):
    return {
        "Terms": Diff("Net 30\nIn euros\n", "Net 60\nIn euros\n"),
        "Lines": Table([{"item": "Mug", "price": 4}, {"item": "Plate", "price": 7}]),
    }


ON_CALL = [FRANKIE]  # It was Morgan when the card was first posted.
access = Agent("access", "access", [look_up, grant])
shipping = Agent(
    "shipping",
    "shipping",
    entry=False,
    state=Parcel,
    steps=[
        Step("NEW", tools=[pack], next=["PACKED"]),
        Step("PACKED", signals=[Signal("collected", to="COLLECTED")]),
        Step("COLLECTED", signals=[Signal("weighed", to="WEIGHED", payload=Weighed)]),
        Step("WEIGHED"),
    ],
)


@tool
def copy_files(context: ToolContext):
    text = context.files[0].read_text()
    context.post_file("copy.csv", text)
    return text


@tool
def post_invoice(context: ToolContext):
    context.post_file("invoice.txt", "Zoë owes 12,50 €")


@tool
def read_ledger(page: int):
    return f"Page {page} is in order.\n" * 100


def _read_then_pay(turn):
    last = turn.results[-1] if turn.results else None
    if last and last.name == "pay":
        return last.content
    page = last.arguments["page"] + 1 if last else 1
    return (
        Call("read_ledger", {"page": page}) if page < 8 else Call("pay", {"invoice": "compacted"})
    )


AGENTS = [
    Agent("hr", "hr", [access.as_tool()]),
    Agent("bank", "bank", [wire]),
    Agent("clerk", "clerk", [ask_requester]),
    Agent("desk", "desk", handoffs=[Handoff(shipping)]),
    _payer("payer"),
    _payer("two_gates", [Approval([MORGAN]), Approval([FRANKIE])]),
    _payer(
        "escalating",
        Approval(
            remind_after=timedelta(hours=1), escalate_after=timedelta(hours=2), escalate_to=[SAM]
        ),
    ),
    _payer("misdirected", Approval([MORGAN], channel="C0PRIVATE")),
    _payer("payroll", private=True),
    _payer("ungated", approval=False),
    _payer("suspending", approval=False, suspend=Suspend(turns=1)),
    Agent("sleeper", "sleeper", [sleep_until]),
    Agent("treasury", "treasury", [transfer]),
    Agent("scales", "scales", [weigh], state=Parcel),
    masked_refunds,
    Agent("batching", "batching", [tool(approval=True)(pay)]),
    _allowing("allowing"),
    _allowing("revoking"),
    _payer("delegating", Approval(quorum=2, allow_delegation=True)),
    _payer("rotating", Approval(lambda args: ON_CALL)),
    _payer("previewing", Approval(preview=_changes)),
    Agent("filer", "filer", [copy_files, tool(approval=True)(pay)]),
    Agent("reader", "reader", [read_ledger, tool(approval=True)(pay)]),
    Agent("poster", "poster", [post_invoice, tool(approval=True)(pay)]),
    Agent("noter", "noter", memory_tools()),
]
_SCRIPTS = {
    "hr": plays(Call("access", {"prompt": "Give Dana access"})),
    "access": plays(
        [Call("look_up", {"name": "Dana"}), Call("grant", {"role": "admin", "password": "hunter2"})]
    ),
    "bank": plays(Call("wire", {"amount": 5})),
    "clerk": plays(Call("ask_requester", {"question": "Which?", "choices": ["Red", "Blue"]})),
    "desk": plays(Call("handoff_to_shipping", {"context": "Send it"})),
    "shipping": lambda turn: Call("pack", {}) if "pack" in turn.tools else "Under way.",
    "payer": lambda turn: plays(Call("pay", {"invoice": turn.request}))(turn),
    "sleeper": plays(Call("sleep_until", {"time": WAKING_TIME.isoformat()})),
    "treasury": plays(Call("transfer", {"amount": "1.00E+6"})),
    "scales": plays(Call("weigh", {})),
    "masked_refunds": _masked_refunds,
    "batching": plays([Call("pay", {"invoice": f"batch-{number}"}) for number in range(1, 6)]),
    "filer": plays(
        Call("copy_files", {}), Call("pay", {"invoice": "with_material"}), Call("copy_files", {})
    ),
    "poster": plays(Call("post_invoice", {}), Call("pay", {"invoice": "posted_file"})),
    "reader": _read_then_pay,
    "You": lambda turn: "The ledger is in order.",  # Asked for a summary.
    "noter": lambda turn: plays(
        Call("recall_notes", {})
        if turn.request == "Recall"
        else Call("keep_note", {"note": turn.request})
    )(turn),
    # The agents in `integrations`.
    "wiki": plays(Call("update_page", {"id": "p-1"})),
    **dict.fromkeys(
        ["pydantic-ai", "strands", "langgraph"],
        lambda turn: plays(
            Call("find", {"invoice": turn.request}), Call("pay", {"invoice": turn.request})
        )(turn),
    ),
}


def script(turn):
    return _SCRIPTS[turn.instructions.split()[0]](turn)
