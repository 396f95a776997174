"""A coding agent's call: match it to the rules, ask for its approval, and collect that once."""

from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from signoff.agents.approvals.gates import needs_nobody
from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.api_approvals import API, api_call_entry, schema_like, status_of
from signoff.agents.definitions.hook_rules import rules_for
from signoff.agents.errors import Refused, Unavailable
from signoff.agents.journal.entries import Asked, Cancelled, ClientCall, Decided
from signoff.agents.journal.facts import Facts
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.kinds.conversation import Hooked
from signoff.agents.schemas.masking import Masker
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.callers import rights
from signoff.bot.app.callers.client_calls import origin_of, own_call
from signoff.bot.views.api import approval_view
from signoff.client.hooks.rules import absolute_path
from signoff.store.database.database import Database
from signoff.store.operations import operator_log, pauses
from signoff.store.threads import client_calls, drafts, holds
from signoff.store.threads.journals import StoredThread

FRESH_FOR = timedelta(hours=1)  # After the decision. The same call later is a new matter.
_LONGEST_TITLE = 120


class HookCall(NamedTuple):
    client: ClientCall
    hooked: Hooked
    arguments: JsonObject
    facts: Facts
    secrets: tuple[str, ...]  # Text in its arguments or facts that people must not be shown.


def read_rules(deployment: Deployment, actor: Actor) -> list[JsonObject]:
    rights.require(actor, "hooks")
    return [rule.for_clients for rule in deployment.catalog.hooks]


def ask(deployment: Deployment, actor: Actor, call: HookCall) -> dict[str, Any] | None:
    """The call's approval, which it may have had already, or None if nobody need be asked."""
    rights.require(actor, "hooks")
    database, catalog = deployment.database, deployment.catalog
    if not (rules := rules_for(catalog.hooks, call.hooked, call.arguments)):
        return None
    policies = tuple(name for rule in rules for name in rule.policies)
    for policy in policies:
        rights.choose("policy", policy, rights.limits_of(actor).policies)
    if len(rights.limits_of(actor).requesters) > 1:
        raise Refused("A hook can't say whose call it is. Use a token with only one --requester.")
    actor = rights.acting_for(actor, None)
    ids = tuple(rule.id for rule in rules)
    found = {"rules": ids, "policies": policies, "editable": _editable(call)}
    asked = Asked(
        action=call.hooked.tool,
        parameters=schema_like(call.arguments),
        facts=call.facts,
        hook=call.hooked.model_copy(update=found),
    )
    about = {"asked": asked, "token": actor.token_name, "client_call": call.client}
    journal = Journal.begin(
        API, _title(call), actor.id, database.clock, via_api=True, secrets=call.secrets, **about
    )
    journal.record(api_call_entry(tool := catalog.api_tool(asked), call.arguments))
    drafts.give_history(database, journal)
    if needs_nobody(journal, catalog.for_thread(journal.state), tool):
        return None
    same = [call.client.client, call.client.session, call.hooked.model_dump(), call.arguments]
    origin = origin_of(actor, call.client, [*same, asked.model_dump(include={"facts"})])
    limit, is_stale = deployment.requests_per_hour, partial(_is_stale, database)
    return approval_view(client_calls.join_or_create(database, journal, origin, limit, is_stale))


def read(deployment: Deployment, actor: Actor, call_id: str) -> dict[str, Any]:
    rights.require(actor, "hooks")
    return approval_view(own_call(deployment, actor, call_id, "hook"))


def collect(deployment: Deployment, actor: Actor, call_id: str, claim: str) -> dict[str, Any]:
    """Take a call's outcome. The client may act on an approval only after this."""
    rights.require(actor, "hooks")
    database = deployment.database
    thread = own_call(deployment, actor, call_id, "hook")
    is_stale = _is_stale(database, thread)
    state = thread.state
    if not (is_stale or state.info.erased or state.info.collected_by):
        if (status := status_of(state)) == "pending":
            raise Refused("This call has no outcome yet. Wait for one, and then collect it.")
        scopes = {holds.EVERYTHING, *(holds.scope(tool=it.name) for it in state.calls.values())}
        if status == "approved" and not scopes.isdisjoint(pauses.current(database)):
            raise Unavailable("It is approved, but an operator has paused Signoff. Try it later.")
    return approval_view(client_calls.collect(database, call_id, claim, lambda _: is_stale))


def _is_stale(database: Database, thread: StoredThread) -> bool:
    if thread.state.info.erased or status_of(thread.state) == "pending":
        return False
    entries = thread.journal.entries
    decided = [entries[-1], *(it for it in entries if isinstance(it, Decided | Cancelled))][-1].at
    if database.clock() >= decided + FRESH_FOR:
        return True
    # It may have been collected after the backup was made.
    return operator_log.was_done_since(database, pauses.RESTORED, decided)


def _editable(call: HookCall) -> tuple[str, ...]:
    """An edit's files are matched as the client sent them, so nobody may name others."""
    hooked = call.hooked
    paths = {absolute_path(each, hooked.folder) for each in hooked.paths}

    def names_a_file(value: Any) -> bool:
        if not isinstance(value, str):
            return False
        return (
            value.lstrip().startswith("*** Begin Patch")
            or absolute_path(value, hooked.folder) in paths
        )

    given = [name for name in hooked.editable if name in call.arguments]
    return tuple(name for name in given if not (paths and names_a_file(call.arguments[name])))


def _title(call: HookCall) -> str:
    """The command or the files, in one short line."""
    hooked = call.hooked
    if hooked.tool == "shell":
        text = call.arguments["command"]
    elif hooked.paths:
        folder = absolute_path(hooked.folder, "/").rstrip("/")
        paths = (absolute_path(each, hooked.folder) for each in hooked.paths)
        text = "Edit " + ", ".join(each.removeprefix(f"{folder}/") for each in paths)
    else:
        text = hooked.tool
    text = Masker(call.secrets).text(text)  # Once it is cut, a secret can't be found.
    line = " ".join(text.replace("\\\n", " ").strip().replace("\n", " ⏎ ").split()) or hooked.tool
    return line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
