"""The agents of the recorded threads. They use only public names, so they test those too."""

import operator
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, SecretStr

from agents import (
    Agent,
    Approval,
    Handoff,
    OutcomeUnknown,
    Signal,
    Step,
    ToolContext,
    ask_requester,
    tool,
)
from agents.examples import effects
from bot.sandbox.model import Call
from tests.support.api import TOKEN
from tests.support.scripts import plays

SETTINGS = {"SIGNOFF_API_TOKEN": TOKEN}
KEY = "ZXhhbXBsZS1rZXktZm9yLXRoZS1zdG9yZWQtdGVzdHM="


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
AGENTS = [
    Agent("hr", "hr", [access.as_tool()]),
    Agent("bank", "bank", [wire]),
    Agent("clerk", "clerk", [ask_requester]),
    Agent("desk", "desk", handoffs=[Handoff(shipping)]),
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
}


def script(turn):
    return _SCRIPTS[turn.instructions.split()[0]](turn)
