"""What a screen works with: the deployment, and who is looking."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import current_app, g

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.oversight.sign_in import Visitor
from signoff.bot.config.settings import Settings


@dataclass(frozen=True)
class Site:
    deployment: Deployment
    settings: Settings
    name_of: Callable[[str], str]  # Of a user, group or channel. Empty if Slack doesn't say.


def site() -> Site:
    found: Site = current_app.extensions["signoff"]
    return found


def visitor() -> Visitor:
    found: Visitor = g.visitor
    return found


def caller() -> tuple[Deployment, Actor]:
    """The first two arguments of every use case."""
    return site().deployment, visitor().actor
