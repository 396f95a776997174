"""Simpler forms of a message, for when Slack refuses its blocks."""

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.batches import batch_blocks
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.slack.render.callers import token_label
from signoff.bot.slack.render.cards import card_blocks
from signoff.bot.slack.render.cards.votes import voter_names
from signoff.bot.views.calls.batches import BatchView
from signoff.bot.views.calls.cards import CardView

_SMALL_CARD = 4000
_SECTION_UNITS = 3000


def smaller_card(card: CardView | BatchView, whole: Message) -> Message:
    """The card with its buttons, but with no table block, and less of a single call."""
    if isinstance(card, BatchView):
        return whole._replace(blocks=batch_blocks(card))
    return whole._replace(blocks=card_blocks(card, room=_SMALL_CARD))


def bare_card(card: CardView | BatchView, whole: Message) -> Message:
    """How the card stands. It doesn't show the call, so its one button leads to what does."""
    calls = card.calls if isinstance(card, BatchView) else [card]
    ref = card.ref if isinstance(card, BatchView) else card.thread.ref(card.wait)
    headline = whole.blocks[0]["text"]["text"]
    lines = list(filter(None, [headline, token_label(calls[0].thread)]))
    if votes := [vote for call in calls if call.decision for vote in call.decision.votes]:
        lines.append(f"Decided by {voter_names(votes)}.")
    deciders = [each for call in calls if not call.decision for each in call.wait.deciders]
    if deciders:
        lines.append(f"{b.mentions(deciders)} can decide.")
    message = bare("\n".join(lines))
    if all(call.decision for call in calls):
        return message
    review = b.button("Review", Action.REVIEW, str(ref), "primary")
    return message._replace(blocks=[*message.blocks, *b.actions([review])])


def bare(text: str) -> Message:
    """Only our own words. The note is rich text, since an edit may not take all of that away."""
    note = b.span("The rest is left out, because Slack refused to show it.", "italic")
    return Message(text, [b.section(text), b.rich(b.line(note))])


def unformatted(message: Message) -> Message:
    """The same words, with plain text in place of rich text."""
    blocks: list[Block] = []
    for block in message.blocks:
        if block["type"] != "rich_text":
            blocks.append(block)
            continue
        pieces = b.pieces(_words(block).rstrip("\n"), _SECTION_UNITS, breaks="\n ")
        blocks += [{"type": "section", "text": b.plain(each)} for each in pieces if each.strip()]
    return message._replace(blocks=blocks or [b.section(message.text)])


def _words(element: Block) -> str:
    if "elements" not in element:
        return next((element[key] for key in ("text", "fallback", "user_id") if key in element), "")
    parts = [_words(each) for each in element["elements"]]
    if element["type"] != "rich_text_list":
        return "".join(parts).removesuffix("\n") + "\n"
    indent, is_ordered = "  " * element.get("indent", 0), element["style"] == "ordered"
    numbered = enumerate(parts, start=element.get("offset", 0) + 1)
    return "".join(f"{indent}{f'{n}.' if is_ordered else '•'} {part}" for n, part in numbered)
