"""The modal behind a row: its whole card, from which it can be decided."""

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.inbox.rows import whole_card
from signoff.bot.views.inbox import Review

_ONLY_SHOW = (Action.VIEW, Action.VIEW_BATCH, Action.TRAIL)


def review_view(review: Review, metadata: str) -> Block:
    blocks = whole_card(review.card)
    if review.has_voted:
        buttons = [each for each in blocks.pop()["elements"] if each["action_id"] in _ONLY_SHOW]
        blocks += [b.section("☑️ *Your vote is in.* It needs others' too."), *b.actions(buttons)]
    return b.modal("Review", blocks, callback_id=Action.REVIEW, private_metadata=metadata)
