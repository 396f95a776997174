"""Getting into the console, which only Slack can vouch for."""

from typing import Literal, NamedTuple

from signoff.agents.people import PersonKind
from signoff.bot.app.actor import Actor, Deployment
from signoff.store import console_keys
from signoff.store.threads.requests import Unauthenticated

LINK_MINUTES = console_keys.LIFETIME["link"].seconds // 60
_LINK_IS_GONE = f"This link has been used, or is over {LINK_MINUTES} minutes old."
Role = Literal["admin", "auditor", "member"]


class Visitor(NamedTuple):
    actor: Actor
    role: Role  # It shapes the menu. Use cases check for themselves.
    is_guest: bool


def new_link(deployment: Deployment, actor: Actor) -> str:
    actor.require("person")
    return console_keys.issue_link(deployment.database, actor.id)


def link_holder(deployment: Deployment, link: str) -> str:
    """Whom a link would sign in. Asking doesn't spend it."""
    if not (person := console_keys.holder(deployment.database, "link", link)):
        raise Unauthenticated(_LINK_IS_GONE)
    _require_colleague(deployment, person)
    return person


def spend_link(deployment: Deployment, link: str) -> str:
    """Returns a session's secret."""
    link_holder(deployment, link)  # First, so that the link survives an outage of Slack.
    if not (session := console_keys.spend_link(deployment.database, link)):
        raise Unauthenticated(_LINK_IS_GONE)
    return session


def visitor(deployment: Deployment, session: str) -> Visitor:
    """Whose session it is. It holds no rights: those are Slack's, and are looked up each time."""
    if not (person := console_keys.holder(deployment.database, "session", session)):
        raise Unauthenticated("")
    is_guest = _require_colleague(deployment, person) == "guest"
    if deployment.is_admin(actor := Actor(person)):
        return Visitor(actor, "admin", is_guest)
    return Visitor(actor, "auditor" if deployment.sees_all(actor) else "member", is_guest)


def sign_out(deployment: Deployment, session: str) -> None:
    console_keys.end_session(deployment.database, session)


def _require_colleague(deployment: Deployment, person: str) -> PersonKind:
    if (kind := deployment.catalog.directory.kind_of(person)) not in ("member", "guest"):
        console_keys.end_all(deployment.database, person)
        raise Unauthenticated("Your Slack account is no longer active in this workspace.")
    return kind
