"""Making, listing and revoking callers' tokens, which only an operator does."""

import re
from datetime import timedelta
from typing import NamedTuple

from signoff.agents.errors import Refused
from signoff.agents.journal.entries import Cancelled
from signoff.agents.journal.state import State
from signoff.bot.app.actor import Actor, Deployment
from signoff.store import tokens
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.threads import journals
from signoff.store.tokens import Rights, Token

_LIMITED_BY = {"--policy": ("approvals", "hooks"), "--agent": ("threads", "signals", "mcp")}


class Revoked(NamedTuple):
    withdrawn: list[str]  # Approvals and calls, whose outcome nobody could now collect.
    going_on: list[str]  # Agents' threads.


def create(
    deployment: Deployment, actor: Actor, name: str, rights: Rights, lifetime: timedelta | None
) -> str:
    actor.require("operator")
    # Cards show it among our own words. Lower case, so that no two look alike.
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", name := _as_name(name)):
        remedy = "Use up to 64 letters, digits, dots, underscores and dashes, as in riley-laptop."
        raise Refused(f"{name!r} can't name a token. {remedy}")
    for option, values in (("--policy", rights.policies), ("--agent", rights.agents)):
        if values and set(rights.can).isdisjoint(limited := _LIMITED_BY[option]):
            problem = f"{option} limits only {', '.join(limited)}, and this token can do none"
            raise Refused(f"{problem} of those. Leave it out, or change --can.")
    database = deployment.database
    expires_at = database.clock() + lifetime if lifetime else None
    return tokens.create(database, name, rights, actor.id, expires_at)


def list_tokens(deployment: Deployment, actor: Actor) -> list[Token]:
    actor.require("operator")
    return tokens.every(deployment.database)


def revoke(
    deployment: Deployment, actor: Actor, name: str, reason: str, skipped: Skipped
) -> Revoked:
    """Revoke a token, and withdraw what waits for it. Doing so again finishes an earlier try."""
    known, database = list_tokens(deployment, actor), deployment.database
    if (name := _as_name(name)) not in (each.name for each in known):
        raise Refused("There is no token of that name. `signoff tokens list` shows them.")
    tokens.revoke(database, name, actor.id, reason)
    revoked = Revoked([], [])
    for thread_id in tokens.open_threads(database, name):
        with (
            skip_if_unreadable(thread_id, skipped),
            journals.editing(database, thread_id) as (_, thread),
        ):
            if not (thread.state.info.asked or thread.state.info.client_call):
                revoked.going_on.append(thread_id)
            elif _has_yet_to_run(thread.state):
                thread.journal.record(Cancelled(by=actor.id, why="Its token was revoked."))
                revoked.withdrawn.append(thread_id)
    return revoked


def _has_yet_to_run(state: State) -> bool:
    """A call that has started is left, so that its result or its unknown outcome is recorded."""
    progress = [call.progress for call in state.calls.values()]
    return not (state.info.ending or any(each.attempts or each.result for each in progress))


def _as_name(text: str) -> str:
    return text.strip().lower()
