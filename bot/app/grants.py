"""Listing and revoking grants. Admins see all, and others those that they gave or may use."""

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.grants import GrantList, GrantView
from signoff.store.threads import grants


def list_grants(deployment: Deployment, actor: Actor, page: int = 1, size: int = 10) -> GrantList:
    database = deployment.database
    whose = None if deployment.sees_all(actor) else _whose(deployment, actor)
    rows = grants.standing(database, whose, (page - 1) * size, size + 1)
    return GrantList([GrantView.of(database, row) for row in rows[:size]], page, len(rows) > size)


def revoke(deployment: Deployment, actor: Actor, grant_id: str) -> None:
    """End a grant. Calls that it has already approved stay approved."""
    grants.revoke(deployment.database, grant_id, _whose(deployment, actor), by=actor.id)


def _whose(deployment: Deployment, actor: Actor) -> str | None:
    if deployment.is_admin(actor):
        return None
    actor.require("person")
    return actor.id
