"""What only a program does: ask for an approval and run the action itself, read, and signal."""

from datetime import datetime
from typing import Any

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.api_approvals import API, api_call_entry, status_of
from signoff.agents.journal.entries import Asked, Cancelled
from signoff.agents.journal.journal import Journal
from signoff.agents.limits import accept_request
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.api import approval_view, thread_view
from signoff.store.threads import actions, journals, signals
from signoff.store.threads.requests import Origin


def ask_for_approval(
    deployment: Deployment,
    actor: Actor,
    asked: Asked,
    arguments: JsonObject,
    text: str,
    origin: Origin,
) -> str:
    """Commit an approval and return its id."""
    actor.require("program")
    database, tool = deployment.database, deployment.catalog.api_tool(asked)
    call = api_call_entry(tool, arguments)
    journal = Journal.begin(API, text, actor.id, database.clock, via_api=True, asked=asked)
    journal.record(call)
    return actions.create(database, journal, origin, deployment.requests_per_hour)


def read_approval(deployment: Deployment, actor: Actor, approval_id: str) -> dict[str, Any]:
    actor.require("program")
    return approval_view(journals.load(deployment.database, approval_id))


def cancel_approval(
    deployment: Deployment, actor: Actor, approval_id: str, reason: str
) -> dict[str, Any]:
    """Withdraw it if it is pending, and return it as it then stands."""
    read_approval(deployment, actor, approval_id)  # It refuses an agent's thread.
    with journals.editing(deployment.database, approval_id) as (_, thread):
        if status_of(thread.state) == "pending":
            thread.journal.record(Cancelled(by=actor.id, why=reason and accept_request(reason)))
    return approval_view(thread)


def read_thread(deployment: Deployment, actor: Actor, thread_id: str) -> dict[str, Any]:
    actor.require("program")
    return thread_view(journals.load(deployment.database, thread_id))


def send_signal(
    deployment: Deployment,
    actor: Actor,
    address: str,
    name: str,
    data: JsonObject,
    key: str,
    happened_at: datetime | None,
) -> signals.Receipt:
    actor.require("program")
    database, catalog = deployment.database, deployment.catalog
    receipt = signals.signal(database, catalog, address, name, data, key, happened_at)
    if receipt.status == "accepted":
        deployment.wake(receipt.thread_id)
    return receipt
