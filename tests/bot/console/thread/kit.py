"""Threads to look at."""

from datetime import timedelta

from pydantic import BaseModel, SecretStr

from signoff import Agent, ToolContext, tool
from signoff.agents.journal import entries as e
from signoff.agents.journal.messages import function_call
from signoff.store.operations import retention
from signoff.store.threads import journals
from signoff.testing import Call
from tests.support import api
from tests.support.scripts import plays

REFUND = "refunds Refund $250 on order A17, it arrived broken"
NESTED = "hr Onboard Dana Lee with admin access to GitHub"
HANDED = "support Kim wants to return order A17 for a refund"
PRICED = {"SIGNOFF_MODEL": "small", "SIGNOFF_PRICES": "small=2000/8000"}
SECRET = 'hunter2-Zq9"é'
ODD = "<script>alert(1)</script> שלום a\u202eb\u200b 🧑‍🚀 𝒳\r\nnext"


class Vault(BaseModel):
    note: str = ""


@tool(approval=True)
def store(ctx: ToolContext, key: SecretStr, text: str) -> str:
    """Store a key."""
    ctx.update(note=f"Holds {key.get_secret_value()} and {text}")
    return f"Stored {key.get_secret_value()} with {text}"


keeper = Agent(name="keeper", instructions="Keep it to yourself.", tools=[store], state=Vault)


def address(world):
    return f"/threads/{world.thread.row.id}"


def checkpoints(world, kind):
    numbered = enumerate(world.thread.journal.entries, start=1)
    return [number for number, entry in numbered if entry.kind == kind]


def odd_thread(world, text=ODD):
    world.deploy(keeper, script=plays(Call("store", {"key": SECRET, "text": text})))
    world.ask(f"Keep {ODD} {'long' * 60}")
    return address(world)


def onboarding(world, **settings):
    """It has been through three steps, and its sub-agent waits for an approval."""
    world.deploy(SIGNOFF_API_TOKEN=api.TOKEN, **settings).ask("onboarding Onboard Dana Lee")
    world.wait(days=2)
    api.signal(world, "documents_signed", {"signed_by": "Dana Lee"})
    return address(world)


def erase(world):
    world.wait(days=2)
    assert retention.erase(world.database, timedelta(days=1), "cli:root")


def lengthen(world, calls):
    """Adds four entries for each call to the newest thread, whose agent has no steps."""
    with journals.editing(world.database, world.thread.row.id) as (_, thread):
        for number in range(calls):
            call = f"c{len(thread.journal.entries)}"
            calls = [function_call(call, "find_order", "{}")]
            items = [{"role": "assistant", "content": None, "tool_calls": calls}]
            for entry in (
                e.Replied(items=items, calls=(call,), tokens=(10, 1), model="small"),
                e.Attempted(call=call),
                e.Returned(call=call, content=f"Order {number}"),
                e.Changed(values={"count": number}, actor="refunds/find_order", reason="It ran"),
            ):
                thread.journal.record(entry)
