"""App Home and `/signoff inbox`: what waits for me, with its filters, and what else is mine."""

from signoff.bot.slack.render.inbox.review import review_view
from signoff.bot.slack.render.inbox.sections import home_view, inbox_message

__all__ = ["home_view", "inbox_message", "review_view"]
