"""Starting a thread or a fork, and writing to one. A private agent's go to direct messages."""

from dataclasses import replace
from typing import NamedTuple

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog, is_private
from signoff.agents.errors import Refused
from signoff.agents.journal.entries import TokenName, Wrote
from signoff.agents.journal.journal import Journal, new_id
from signoff.agents.workflows.forks import fork_point
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.lookup import find_thread
from signoff.bot.config.ids import is_bot, is_direct
from signoff.bot.views.calls.cards import CardView
from signoff.store.threads import actions, journals
from signoff.store.threads.requests import Origin


class Started(NamedTuple):
    thread_id: str
    agent: str
    was_moved: bool  # To the requester's direct messages.


class Kept(NamedTuple):
    questions: list[CardView]  # The open ones, which the words didn't answer.


def start(deployment: Deployment, actor: Actor, agent: str, text: str, origin: Origin) -> Started:
    private = _is_private(deployment.catalog, agent)
    if private and actor.id == API:
        raise Refused(f"requester: {agent} is private, so its thread needs someone's DMs")
    if private and actor.kind == "bot":
        raise Refused(f"{agent} is private, and a bot has no direct messages for its thread.")
    journal = _begin(deployment, actor.id, agent, text, origin, actor.token_name)
    return _create(deployment, journal, origin, private)


def fork(
    deployment: Deployment,
    actor: Actor,
    reference: str,
    checkpoint: int | None,
    text: str,
    origin: Origin | None = None,
) -> Started:
    """Start a thread from another's checkpoint. An operator does so for that one's requester."""
    source, catalog = find_thread(deployment, actor, reference), deployment.catalog
    row, via_api = source.row, source.state.info.via_api
    requester = row.requester if actor.kind == "operator" else actor.id
    origin = origin or Origin(f"fork:{new_id(16)}", row.channel, via_api=via_api)
    agent, forked = fork_point(source.journal, checkpoint, actor.id)
    # It holds its source's history, so it is private if that was.
    private = is_direct(row.channel) or _is_private(catalog, row.agent, agent)
    if private and (requester == API or is_bot(requester)):
        raise Refused("That agent is private, and a program has no direct messages for its thread.")
    journal = _begin(deployment, requester, agent, text, origin)
    journal.record(forked)
    return _create(deployment, journal, origin, private)


def fork_in_place(
    deployment: Deployment, actor: Actor, reference: str, checkpoint: int, text: str, key: str
) -> Started:
    """A person's fork from outside Slack. The same `key` again changes nothing.

    It goes to its source's channel, or to their direct messages if they aren't in that.
    """
    actor.require("person")
    channel = find_thread(deployment, actor, reference).row.channel
    is_beside = False
    if channel and not is_direct(channel):
        members = deployment.catalog.directory.in_channel(channel)
        is_beside = members is None or actor.id in members
    origin = Origin(f"fork:{actor.id}:{key}", channel if is_beside else actor.id)
    started = fork(deployment, actor, reference, checkpoint, text, origin)
    return started._replace(was_moved=started.was_moved or not is_beside)


def write(
    deployment: Deployment,
    actor: Actor,
    thread_id: str,
    text: str,
    key: str,
    source: JsonObject | None = None,
) -> Kept | None:
    """Give the agent its requester's words. Returns `Kept` if a wait must end first."""
    if actor.kind != "bot":
        actor.require("person")
    loaded = journals.load(deployment.database, thread_id, live=True)
    loaded.journal.require_agent()
    if actor.id != loaded.row.requester:
        raise Refused(
            "Only the person who started this thread can talk to its agent, since it acts with "
            "their rights. Start your own with a new message. Decisions are made on the cards."
        )
    scopes = _scopes(deployment.catalog, loaded.row.agent, actor.id)
    if source := _with_rights(deployment.catalog, actor.id, source):
        source = {**source, "continues": thread_id}
    thread = actions.write(deployment.database, loaded, text, scopes, key, source)
    deployment.wake(thread_id)
    if thread is None or not isinstance(thread.journal.entries[-2 if source else -1], Wrote):
        return None
    if not (waits := thread.state.open_waits) or thread.state.root.idle:
        return None
    return Kept([CardView.of(thread, wait) for wait in waits if wait.terms.kind == "question"])


def startable(deployment: Deployment, actor: Actor) -> list[str]:
    """The names of the agents that the actor may start."""
    catalog = deployment.catalog
    return [agent.name for agent in catalog.entry_agents if catalog.may_start(agent, actor.id)]


def _begin(
    deployment: Deployment,
    person: str,
    agent: str,
    text: str,
    origin: Origin,
    token: TokenName | None = None,
) -> Journal:
    clock, scopes = deployment.database.clock, _scopes(deployment.catalog, agent, person)
    return Journal.begin(
        agent, text, person, clock, scopes=scopes, via_api=origin.via_api, token=token
    )


def _create(deployment: Deployment, journal: Journal, origin: Origin, private: bool) -> Started:
    info = journal.state.info
    # Without a channel, as in a scenario, nothing is posted at all.
    must_move = private and origin.channel and not (origin.root and is_direct(origin.channel))
    place = replace(origin, channel=info.requester, root=None) if must_move else origin
    was_moved = place != origin
    place = replace(place, source=_with_rights(deployment.catalog, info.requester, origin.source))
    thread_id = actions.create(deployment.database, journal, place, deployment.requests_per_hour)
    return Started(thread_id, info.first_owner, was_moved)


def _with_rights(catalog: Catalog, requester: str, source: JsonObject | None) -> JsonObject | None:
    """Marks a guest's or a bot's message. The bot's token opens more than they may see."""
    if source and catalog.directory.kind_of(requester) != "member":
        return {**source, "is_restricted": True}
    return source


def _scopes(catalog: Catalog, agent: str, person: str) -> list[str]:
    """The person's scopes. Refuses if they may not use the agent at all."""
    if agent not in catalog.agents:
        raise Refused(f"The agent {agent} no longer exists.")
    if catalog.may_start(catalog.agents[agent], person):
        return catalog.scopes_of(person)
    if is_bot(person):
        raise Refused(f"{agent} doesn't list this bot. To let it in, add {person} to requesters.")
    raise Refused(f"You aren't among the people who may use {agent}. An admin can tell you more.")


def _is_private(catalog: Catalog, *agents: str) -> bool:
    return any(is_private(catalog.agents[name]) for name in agents if name in catalog.agents)
