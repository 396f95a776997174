"""Threads of a made-up agent, on the real engine and a scratch store, for `samples` to draw."""

from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from signoff.agents import (
    Agent,
    Approval,
    Diff,
    Grants,
    OutcomeUnknown,
    Suspend,
    Table,
    ToolContext,
    tool,
)
from signoff.agents.definitions.api_approvals import API, api_call_entry, schema_like
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.journal.entries import Asked, ClientCall, TokenName
from signoff.agents.journal.facts import Facts
from signoff.agents.journal.journal import Journal, new_id
from signoff.bot.app import start
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.scenarios.format import Call, ModelReply
from signoff.bot.scenarios.stand_ins import RecordingModel
from signoff.bot.views.threads import ThreadView
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.telemetry.observer import Observer
from signoff.jobs.threads.advance import Advancer
from signoff.store.database import schema
from signoff.store.database.database import Database
from signoff.store.threads import actions, journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import Origin, WaitRef

REQUESTER, APPROVER, COLLEAGUE = Actor("U0000000001"), Actor("U0000000002"), Actor("U0000000003")
_HOUR = timedelta(hours=1)


class _Address(BaseModel):
    street: str
    city: str


@tool
def find_order() -> str:
    return "Order K80 was billed twice."


@tool(approval=Approval(grants=Grants(_HOUR), expires_after=_HOUR), risk="high")
def refund(order: str, amount: int) -> str:
    return "Refunded."


def _preview(arguments: Any) -> dict[str, Any]:
    return {
        "Customer": "Zoë",
        "Change": Diff("Leave it at the door.\nRing twice.", "Leave it next door.\nRing twice."),
        "Parcels": Table([{"Item": "Teapot", "Count": 2}, {"Item": "Cup", "Count": 12}]),
    }


@tool(approval=Approval(preview=_preview, quorum=2, require_reason=True))
def ship(
    note: str,
    weight: float,
    is_fragile: bool,
    speed: Literal["slow", "fast"],
    day: date,
    tags: list[str],
    to: _Address,
    parcels: list[dict[str, int]],
) -> None:
    """It has an argument for each kind of field that the Edit form has."""


@tool(idempotent=True)
def ask(choices: list[str], ctx: ToolContext) -> str:
    return ctx.ask("Which one?", choices)


@tool
def charge() -> None:
    raise OutcomeUnknown("The bank didn't answer.")


def call(name: str, **arguments: Any) -> Call:
    return Call.model_validate({"call": name, "with": arguments})


class SampleThreads:
    def __init__(self, folder: Path) -> None:
        self._database = Database(f"sqlite:///{folder / 'samples.db'}")
        schema.migrate(self._database)
        agents = [
            Agent("shop", tools=[find_order, refund, ship, ask, charge]),
            Agent("careful", tools=[find_order], suspend=Suspend(turns=1)),
        ]
        catalog = Catalog(agents, approvers=[APPROVER.id, COLLEAGUE.id], admins=[APPROVER.id])
        self.deployment = Deployment(self._database, catalog)
        self._model = RecordingModel(None)
        heartbeat = Heartbeat(self._database, catalog, _HOUR, is_worker=True)
        self._advancer = Advancer(heartbeat, catalog, self._model, lambda _: None, Observer())

    def run(self, *replies: ModelReply, agent: str = "shop") -> StoredThread:
        """A new thread, as it stands after these replies. It fails if it needs another."""
        self._model.script.extend(replies)
        request = agent, "See to order K80.", Origin(new_id())
        self._advancer.advance(thread_id := start.start(self.deployment, REQUESTER, *request)[0])
        return self.load(thread_id)

    def wait(self, *replies: ModelReply, agent: str = "shop") -> WaitRef:
        """The card at which a new thread stops."""
        (ref,) = ThreadView.of(self.run(*replies, agent=agent)).cards()
        return ref

    def hook_call(self, action: str, arguments: dict[str, Any], facts: Facts) -> WaitRef:
        """The card of a coding agent's call."""
        asked = Asked(action=action, parameters=schema_like(arguments), facts=facts)
        client = ClientCall(way="hook", client="Claude Code", folder="/home/zoe/shop", user="zoe")
        about = {"asked": asked, "client_call": client, "token": TokenName(id="k-1", name="laptop")}
        journal = Journal.begin(API, action, REQUESTER.id, self._database.clock, **about)
        journal.record(api_call_entry(self.deployment.catalog.api_tool(asked), arguments))
        actions.create(self._database, journal, Origin(new_id()), actions.REQUESTS_PER_HOUR)
        self._advancer.advance(journal.thread_id)
        (ref,) = ThreadView.of(self.load(journal.thread_id)).cards()
        return ref

    def load(self, thread_id: str) -> StoredThread:
        return journals.load(self._database, thread_id)

    def close(self) -> None:
        self._database.close()
