"""What the HTTP API does: ask for an approval, and start, find, read and signal threads."""

from datetime import datetime
from typing import Any

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.api_approvals import API, api_call_entry, recorded_as, status_of
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.entries import Asked, Cancelled
from signoff.agents.journal.journal import Journal
from signoff.agents.limits import accept_request
from signoff.bot.app import start
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.callers import rights
from signoff.bot.app.lookup import list_in
from signoff.bot.app.references import checked_filters
from signoff.bot.views.api import approval_view, list_view, thread_view
from signoff.store.threads import actions, journals, lookup, signals
from signoff.store.threads.lookup import Scope
from signoff.store.threads.requests import Filters, Origin


def ask_for_approval(
    deployment: Deployment,
    actor: Actor,
    asked: Asked,
    arguments: JsonObject,
    text: str,
    origin: Origin,
) -> str:
    """Commit an approval and return its id."""
    rights.require(actor, "approvals")
    policy = rights.choose("policy", asked.policy, rights.limits_of(actor).policies)
    asked, origin = asked.model_copy(update={"policy": policy}), rights.placed(actor, origin)
    database, tool = deployment.database, deployment.catalog.api_tool(asked)
    call = api_call_entry(tool, arguments)
    about = {"via_api": True, "asked": asked, "token": actor.token_name}
    journal = Journal.begin(API, text, actor.id, database.clock, **about)
    journal.record(call)
    return actions.create(database, journal, origin, deployment.requests_per_hour)


def read_approval(deployment: Deployment, actor: Actor, approval_id: str) -> dict[str, Any]:
    rights.require(actor, "approvals")
    return approval_view(rights.own_thread(deployment, actor, approval_id))


def cancel_approval(
    deployment: Deployment, actor: Actor, approval_id: str, reason: str
) -> dict[str, Any]:
    """Withdraw it if it is pending, and return it as it then stands."""
    read_approval(deployment, actor, approval_id)  # It refuses an agent's thread.
    with journals.editing(deployment.database, approval_id) as (_, thread):
        if status_of(thread.state) == "pending":
            by = recorded_as(actor.token_name)
            thread.journal.record(Cancelled(by=by, why=reason and accept_request(reason)))
    return approval_view(thread)


def start_thread(
    deployment: Deployment, actor: Actor, agent: str | None, text: str, origin: Origin
) -> str:
    rights.require(actor, "threads")
    agent, origin = rights.choose_agent(deployment, actor, agent), rights.placed(actor, origin)
    return start.start(deployment, actor, agent, text, origin).thread_id


def read_thread(deployment: Deployment, actor: Actor, thread_id: str) -> dict[str, Any]:
    rights.require(actor, "threads")
    return thread_view(rights.own_thread(deployment, actor, thread_id))


def list_threads(
    deployment: Deployment, actor: Actor, filters: Filters, after: str | None, size: int
) -> dict[str, Any]:
    """A page of the token's own threads. It begins after a thread, so new ones don't shift it."""
    rights.require(actor, "threads")
    database, token = deployment.database, actor.token.id if actor.token else None
    filters, position = checked_filters(filters, actor), None
    if after:
        rows = lookup.rows_of(database, [after])
        if not rows or (token and rows[0].token != token):
            raise InvalidArguments({"after": "It must be the `next` of an earlier page"})
        position = rows[0].created_at, rows[0].id
    return list_view(list_in(database, filters, Scope.of(filters, token, position), 1, size))


def send_signal(
    deployment: Deployment,
    actor: Actor,
    address: str,
    name: str,
    data: JsonObject,
    key: str,
    happened_at: datetime | None,
) -> signals.Receipt:
    """A signal is news for a thread that someone else started, so any in the token's limits."""
    rights.require(actor, "signals")
    database, catalog = deployment.database, deployment.catalog
    thread_id = signals.resolve(database, address)
    by = recorded_as(actor.token_name) if actor.token else None
    for row in lookup.rows_of(database, [thread_id]) if actor.token else ():
        rights.require_within_limits(actor, row)
    receipt = signals.signal(database, catalog, thread_id, name, data, key, happened_at, by)
    if receipt.status == "accepted":
        deployment.wake(receipt.thread_id)
    return receipt
