"""What a screen works with: the deployment, and who is looking."""

from dataclasses import dataclass
from typing import Protocol

from flask import current_app, g

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.oversight.sign_in import Visitor
from signoff.bot.config.settings import Settings


class Names(Protocol):
    def of(self, who: str) -> str:
        """The name of a user, group or channel. Empty if Slack doesn't say."""

    def people_called(self, name: str) -> list[str]:
        """The ids of those with this name, or failing that with these words in theirs."""


@dataclass(frozen=True)
class Site:
    deployment: Deployment
    settings: Settings
    names: Names


def site() -> Site:
    found: Site = current_app.extensions["signoff"]
    return found


def visitor() -> Visitor:
    found: Visitor = g.visitor
    return found


def caller() -> tuple[Deployment, Actor]:
    """The first two arguments of every use case."""
    return site().deployment, visitor().actor
