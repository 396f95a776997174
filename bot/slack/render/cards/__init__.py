"""The card of a wait, open or decided, and the parts that other messages share with it."""

from signoff.bot.slack.render.cards.call import context_line
from signoff.bot.slack.render.cards.card import (
    card_blocks,
    card_message,
    choice_labels,
    confirmed_if_cut,
    cut_warning,
)
from signoff.bot.slack.render.cards.notification import main_arguments
from signoff.bot.slack.render.cards.rendered import Rendered, joined
from signoff.bot.slack.render.cards.tables import table
from signoff.bot.slack.render.cards.votes import earlier_votes, prompt, unmeetable

__all__ = [
    "Rendered",
    "card_blocks",
    "card_message",
    "choice_labels",
    "confirmed_if_cut",
    "context_line",
    "cut_warning",
    "earlier_votes",
    "joined",
    "main_arguments",
    "prompt",
    "table",
    "unmeetable",
]
