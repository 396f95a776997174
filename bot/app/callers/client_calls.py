"""What hooks and MCP calls share: where one goes, and when two are the same call."""

import hashlib
import json
from typing import Any

from signoff.agents.definitions.api_approvals import API
from signoff.agents.errors import Refused
from signoff.agents.journal.entries import ClientCall
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.callers import rights
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import NoSuchThread, Origin


def origin_of(actor: Actor, call: ClientCall, same: Any, *, private: bool = False) -> Origin:
    """`same` is JSON that makes two calls one. Without a channel, it is the requester's DMs."""
    channels, token = rights.limits_of(actor).channels, actor.token.id if actor.token else API
    if (private or not channels) and actor.id == API:
        wanted = "--requester, since the agent is private" if private else "--channel"
        raise Refused(f"This call has no place in Slack. Use a token that was made with {wanted}.")
    channel = channels[0] if channels and not private else actor.id
    session = _digest([token, actor.id, channel, call.way, call.client, call.session])
    key = f"{token}:{call.way}:{_digest([actor.id, same])}"
    return Origin(key, channel, via_api=True, session=session)


def own_call(deployment: Deployment, actor: Actor, thread_id: str, way: str) -> StoredThread:
    thread = rights.own_thread(deployment, actor, thread_id)
    if (call := thread.state.info.client_call) is None or call.way != way:
        raise NoSuchThread(thread_id)
    return thread


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
