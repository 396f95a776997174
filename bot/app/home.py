"""App Home, and keeping track of who is looking at it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from signoff.agents.errors import LookupFailed
from signoff.agents.journal.journal import new_id
from signoff.bot.app import away, grants
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.inbox import read_inbox, stored_rows
from signoff.bot.views.grants import Delegations, GrantList
from signoff.bot.views.inbox import Home, InboxQuery
from signoff.store.threads import viewers

_MOST_GRANTS = 5


class Viewer(NamedTuple):
    actor: Actor
    query: InboxQuery
    digest: str  # Of what they were last shown.


@dataclass
class Turn:
    """A process's turn to bring Homes up to date. No other has one until `pause` after it."""

    viewers: list[Viewer] = field(default_factory=list)
    pause: timedelta = timedelta(0)


def read_home(deployment: Deployment, actor: Actor, query: InboxQuery) -> Home:
    return Home(read_inbox(deployment, actor, query), *_standing(deployment, actor))


def fingerprint(deployment: Deployment, actor: Actor) -> int:
    """A cheap sign of change in a Home. It misses only what a policy's functions would say."""
    return hash(repr([stored_rows(deployment, actor), _standing(deployment, actor)]))


def _standing(deployment: Deployment, actor: Actor) -> tuple[GrantList | None, Delegations]:
    found = None
    with suppress(LookupFailed):
        found = grants.list_grants(deployment, actor, size=_MOST_GRANTS)
    return found, away.delegations(deployment, actor)


def look(deployment: Deployment, actor: Actor, query: InboxQuery | None) -> InboxQuery:
    """Note that a person is looking at Home. With no query, they keep the last one."""
    actor.require("person")
    return InboxQuery.parse(viewers.look(deployment.database, actor.id, query and str(query)))


def record_check(deployment: Deployment, actor: Actor, published: str | None) -> None:
    viewers.record_check(deployment.database, actor.id, published)


def is_anyone_looking(deployment: Deployment) -> bool:
    return bool(viewers.recent(deployment.database, 1))


@contextmanager
def taking_turn(deployment: Deployment, most: int) -> Iterator[Turn]:
    """The viewers who were checked longest ago, or none if it isn't this process's turn."""
    database, holder, turn = deployment.database, new_id(), Turn()
    if not viewers.take_turn(database, holder):
        yield turn
        return
    try:
        for each in viewers.recent(database, most):
            query = InboxQuery.parse(each.query)
            turn.viewers.append(Viewer(Actor(each.person), query, each.digest))
        yield turn
    finally:
        viewers.end_turn(database, holder, turn.pause)
