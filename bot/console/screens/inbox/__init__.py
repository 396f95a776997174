"""The Inbox: what waits for a person, and each card with its decisions."""

from signoff.bot.console.screens.inbox import card, edit, waiting
from signoff.bot.console.screens.inbox.pages import routes

__all__ = ["card", "edit", "routes", "waiting"]
