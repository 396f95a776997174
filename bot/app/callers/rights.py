"""What a program's token allows it."""

from collections.abc import Sequence
from dataclasses import replace

from signoff.agents.definitions.api_approvals import API
from signoff.agents.errors import InvalidArguments, Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.store.database.tables import ThreadRow
from signoff.store.threads import journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import NoSuchThread, Origin
from signoff.store.tokens import Right, Rights


class Forbidden(Refused):
    """The token is good, but not for this."""


def limits_of(actor: Actor) -> Rights:
    return actor.token.rights if actor.token else Rights(can=())


def require(actor: Actor, right: Right) -> None:
    actor.require("program")
    if actor.token and right not in actor.token.rights.can:
        raise Forbidden(f"The token {actor.token.name} was made without --can {right}.")


def choose(what: str, given: str | None, allowed: Sequence[str]) -> str | None:
    """What the caller named, if its token allows that, or else the only one that it allows."""
    if not allowed or given in allowed:
        return given
    if given is not None:
        raise Forbidden(f"This token can't use the {what} {given}. It can: {', '.join(allowed)}.")
    if len(allowed) > 1:
        raise InvalidArguments({what: f"Name one of {', '.join(allowed)}"})
    return allowed[0]


def choose_agent(deployment: Deployment, actor: Actor, given: str | None) -> str:
    """The entry agent that is named in any case, or else the only one that the token may use."""
    names = {agent.name.lower(): agent.name for agent in deployment.catalog.entry_agents}
    allowed = [each.lower() for each in limits_of(actor).agents]
    only = next(iter(names)) if len(names) == 1 else ""
    name = choose("agent", (given or "").strip().lower() or None, allowed) or only
    if name not in names:
        usable = [each for lower, each in names.items() if not allowed or lower in allowed]
        raise Refused(f"agent: name one of {', '.join(usable)}" if usable else "agent: none exists")
    return names[name]


def acting_for(actor: Actor, requester: str | None) -> Actor:
    return replace(actor, id=choose("requester", requester, limits_of(actor).requesters) or API)


def placed(actor: Actor, origin: Origin) -> Origin:
    """The origin in a channel that the token allows, with a key that no other token can send."""
    if not (channel := choose("channel", origin.channel, limits_of(actor).channels)):
        raise InvalidArguments({"channel": "Field required"})
    key = f"{actor.token.id}:{origin.key}" if actor.token else origin.key
    return replace(origin, channel=channel, key=key)


def require_within_limits(actor: Actor, row: ThreadRow) -> None:
    """Refuses a thread of an agent, channel or requester that the token is not for."""
    limits = limits_of(actor)
    for what, value, allowed in (
        ("agent", row.agent.lower(), [each.lower() for each in limits.agents]),
        ("channel", row.channel, limits.channels),
        ("requester", row.requester, limits.requesters),
    ):
        if allowed and value not in allowed:
            raise Forbidden(f"This token is only for threads of the {what} {' or '.join(allowed)}.")


def own_thread(deployment: Deployment, actor: Actor, thread_id: str) -> StoredThread:
    """Another caller's thread gets the same answer as one that doesn't exist."""
    thread = journals.load(deployment.database, thread_id)
    if actor.token and thread.row.token != actor.token.id:
        raise NoSuchThread(thread_id)
    return thread
