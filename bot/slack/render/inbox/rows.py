"""One item of a long list. Only a row that shows all of its call can decide it."""

from dataclasses import replace
from typing import Any

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render import callers, cards
from signoff.bot.slack.render.batches import batch_blocks
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.cards.call import call_parts
from signoff.bot.slack.render.cards.rendered import quotation
from signoff.bot.views.calls.batches import BatchView
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.columns import call_lines
from signoff.bot.views.calls.hook_calls import diffed_files
from signoff.bot.views.calls.values import label_of
from signoff.bot.views.inbox import WaitingItem
from signoff.bot.views.text import counted, cut, has_lines, one_line, show_inline

_MOST_LINES = 14
_MOST_PARTS = 4  # Arguments, or a batch's calls.
_IN_PLACE = (Action.APPROVE, Action.REJECT, Action.ANSWER, Action.CHOOSE)
_TITLES = {
    "approval": "✋ {}",
    "unknown_outcome": "❓ Unknown outcome of {}",
    "suspension": "⏸️ Suspended: {}",
    "question": "💬 Question from {}",
}


def whole_card(card: CardView | BatchView) -> list[Block]:
    return batch_blocks(card) if isinstance(card, BatchView) else cards.card_blocks(card)


def standing_in(item: WaitingItem) -> list[str]:
    return [f"🌴 for {b.mention(item.on_behalf_of)}"] if item.on_behalf_of else []


def row(item: WaitingItem, room: int, *, is_spacious: bool) -> list[Block]:
    """Three blocks, or five if spacious. A call of over `room` characters is left to Review."""
    card = item.card
    first = card.open[0] if isinstance(card, BatchView) else card
    ref = card.ref if isinstance(card, BatchView) else card.thread.ref(card.wait)
    review = b.button("Review", Action.REVIEW, str(ref))
    if isinstance(card, CardView) and (lines := _whole_call(card)):
        offered = cards.card_blocks(card)[-1]["elements"]
        buttons = [it for it in offered if it["action_id"].partition(":")[0] in _IN_PLACE]
        body = [b.rich(*lines), *b.actions([*buttons, review])]
        is_cut = any("confirm" in each for each in buttons)
        if not is_cut and b.text_size(body) + len("".join(card.path)) <= room:
            return [*_heading(item, card, is_spacious), *body]
    lines = _excerpt(first, card, min(max(room // 3, 60), 200))
    heading = _heading(item, replace(first, path=first.path[-1:]), is_spacious)
    return [*heading, b.rich(*lines), *b.actions([review])]


def _heading(item: WaitingItem, card: CardView, is_spacious: bool) -> list[Block]:
    subject = f"`{card.wait.subject}`"
    if isinstance(item.card, BatchView):
        subject = f"*{counted(len(item.card.open), 'call')}* of {subject}"
    notes = [_TITLES[card.wait.kind].format(subject), *standing_in(item)]
    if card.gate[1] > 1:
        notes.append("gate {} of {}".format(*card.gate))
    if card.quorum > 1:
        notes.append(f"{len(card.voters)} of {card.quorum} approvals")
    notes.append(b.when(item.opened_at))
    if card.wait.expires_at:
        notes.append(f"expires {b.when(card.wait.expires_at)}")
    title, (about,) = "  ·  ".join(notes), cards.context_line(card).blocks
    if is_spacious:
        return [{"type": "divider"}, b.section(title), about]
    return [b.section(f"{title}\n{about['elements'][0]['text']}")]


def _whole_call(card: CardView) -> list[Block]:
    """All that the card shows of the call, as rich text. Nothing if it has more, or a warning."""
    parts = call_parts(card, 1, allow_table=False)
    if card.wait.kind == "question":
        question = quotation(card.why, 2500)
        parts = cards.joined([parts, question])
        if cards.choice_labels(card) != card.choices:
            return []
    elif card.wait.kind != "approval" or _has_more_to_tell(card):
        return []
    lines = []
    for block in parts.blocks[1:]:  # The first is in the heading.
        if block["type"] == "rich_text":
            lines += block["elements"]
        elif block["type"] == "context":  # Our own words, which no value can put in italics.
            lines.append(b.line(b.span(block["elements"][0]["text"].replace("*", ""), "italic")))
        elif block["type"] != "divider":
            return []
    is_tall = len(lines) + _line_breaks(lines) > _MOST_LINES
    return [] if parts.is_cut or parts.has_more or is_tall else lines


def _has_more_to_tell(card: CardView) -> bool:
    votes = [*card.votes, *(vote for each in card.earlier_votes.values() for vote in each)]
    has_reasons = any(vote.reason for vote in votes)
    return bool(card.why or card.is_edited or card.is_unmeetable or card.grants or has_reasons)


def _line_breaks(part: Any) -> int:
    if isinstance(part, dict):
        return _line_breaks(part.get("elements", [])) + int(part.get("text", "").count("\n"))
    return sum(map(_line_breaks, part))


def _excerpt(first: CardView, card: CardView | BatchView, limit: int) -> list[Block]:
    """Enough to tell the item from its neighbours."""
    lines, who = callers.client_lines(first.thread, limit // 2), b.person(first.thread.requester)
    if not lines and (request := one_line(first.thread.request, limit)):
        lines += [b.line(who, b.span(" asked:")), b.quoted(request)]
    if isinstance(card, BatchView):
        parts = call_lines(card.open)
    elif files := diffed_files(card):
        parts = [one_line(each, limit) for each in files[: _MOST_PARTS + 1]]
    else:
        parts = [_argument(card, name) for name in list(card.arguments)[: _MOST_PARTS + 1]]
    if first.wait.kind == "question":
        lines.append(b.line(b.span(one_line(first.why, limit) or " ")))
    elif parts:
        shown = ", ".join(parts[:_MOST_PARTS]) + (", …" if parts[_MOST_PARTS:] else "")
        lines.append(b.line(b.span(cut(shown, limit), "code")))
    return [*lines, b.line(b.span("Not all is shown. Review it to decide.", "italic"))]


def _argument(card: CardView, name: str) -> str:
    value = card.arguments[name]
    if has_lines(value):
        return f"{label_of(name)}=({counted(len(value.splitlines()), 'line')})"
    return f"{label_of(name)}={show_inline(value, 50, is_decimal=name in card.decimals)}"
