"""A whole card: its headline, its parts within Slack's limits, and its buttons."""

from signoff.agents.journal.entries import Verdict, WaitKind
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.slack.render.cards import votes
from signoff.bot.slack.render.cards.call import call_parts
from signoff.bot.slack.render.cards.notification import main_arguments
from signoff.bot.slack.render.cards.rendered import NOTHING, Rendered, joined, quotation
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.text import one_line, units

_ROOM = 10_500  # Slack refuses a message somewhere past 11,000 characters.
_MOST_BLOCKS = 48
_SCALES = (1, 0.8, 0.6, 0.4, 0.2, 0.1)
_RUN_THE_CALL = (Action.APPROVE, Action.ALLOW, Action.RETRY)
_MOST_CHOICE_BUTTONS = 10
_BUTTON_CHARS = 75

_HEADLINES: dict[WaitKind, str] = {
    "approval": "✋ *Approval needed*",
    "unknown_outcome": "❓ *Unknown outcome*",
    "suspension": "⏸️ *Suspended*",
    "question": "💬 *Question*",
}
_ICONS: dict[Verdict, str] = {
    "approve": "✅",
    "reject": "⛔",
    "respond": "💬",
    "retry": "🔁",
    "done": "✅",
    "failed": "⛔",
    "resume": "▶️",
    "answer": "💬",
    "expired": "⌛",
    "withdrawn": "🚫",
}
_BUTTONS: dict[WaitKind, list[tuple[str, Action, str | None]]] = {
    "approval": [
        ("Approve", Action.APPROVE, "primary"),
        ("Allow…", Action.ALLOW, None),
        ("Edit", Action.EDIT, None),
        ("Reject", Action.REJECT, "danger"),
        ("Respond", Action.RESPOND, None),
    ],
    "unknown_outcome": [
        ("Retry", Action.RETRY, "danger"),
        ("Mark done", Action.MARK_DONE, None),
        ("Mark failed", Action.MARK_FAILED, None),
    ],
    "suspension": [("Resume", Action.RESUME, "primary")],
    "question": [("Answer", Action.ANSWER, "primary")],
}


def card_message(card: CardView) -> Message:
    deciders = "" if card.decision else b.mentions(card.wait.deciders)
    text = " ".join(filter(None, [_headline(card), main_arguments(card), deciders]))
    return Message(text, card_blocks(card, allow_table=True))


def card_blocks(card: CardView, *, allow_table: bool = False, room: int = _ROOM) -> list[Block]:
    """A card with its buttons. Its parts shrink together until it fits in `room` characters.

    Without `allow_table` it has no table block, so it suits a modal, or a message of several cards.
    """
    for scale in _SCALES:
        blocks = _drawn(card, scale, allow_table)
        if b.text_size(blocks) <= room and len(blocks) <= _MOST_BLOCKS:
            break
    return blocks


def _drawn(card: CardView, scale: float, allow_table: bool) -> list[Block]:
    parts = [call_parts(card, scale, allow_table), _why(card, scale)]
    parts.append(votes.earlier_votes(card, scale))
    if card.decision:
        parts.append(votes.decision_parts(card, card.decision, scale))
    else:
        parts += [Rendered(votes.prompt(card)), votes.votes_so_far(card, scale)]
    body = joined([*parts, votes.grant_notes(card, scale)])
    ref = str(card.thread.ref(card.wait))
    buttons = [] if card.decision else _buttons(card, ref, body.is_cut)
    warning = [cut_warning()] if any("confirm" in each for each in buttons) else []
    if body.is_cut or body.has_more:
        buttons.append(b.button("View all", Action.VIEW, f"{ref}#1"))
    if card.has_trail and not card.decision:
        buttons.append(b.button("What led here", Action.TRAIL, f"{ref}#1"))
    return [b.section(_headline(card)), *body.blocks, *warning, *b.actions(buttons)]


def _headline(card: CardView) -> str:
    gate = " (gate {} of {})".format(*card.gate) if card.gate[1] > 1 else ""
    title = _HEADLINES[card.wait.kind]
    if decision := card.decision:
        title = f"{_ICONS[decision.verdict]} *{decision.verb.capitalize()}*"
    return f"{title}: `{card.wait.subject}`{gate}"


def cut_warning() -> Block:
    """The line that goes by the buttons of a card that is cut."""
    return b.context("⚠️ *Part of this card is cut.* Read it in *View all* before you decide.")


def confirmed_if_cut(button: Block, is_cut: bool) -> Block:
    """A button that lets a call run. It asks first if the card doesn't show everything."""
    if not is_cut:
        return button
    text = "Part of this card is cut, and your decision covers that part too. View all shows it."
    yes = f"{button['text']['text'].removesuffix('…')} anyway"
    return b.confirmed(button, "You may not have seen it all", text, yes)


def choice_labels(card: CardView) -> list[str]:
    return [one_line(each, _BUTTON_CHARS) for each in card.choices]


def _buttons(card: CardView, ref: str, is_cut: bool) -> list[Block]:
    if 0 < len(card.choices) <= _MOST_CHOICE_BUTTONS:
        labels = enumerate(choice_labels(card))
        return [b.button(label, f"{Action.CHOOSE}:{index}", ref) for index, label in labels]
    offered = {Action.EDIT: card.can_edit, Action.ALLOW: card.offers_grant}
    return [
        confirmed_if_cut(b.button(label, action, ref, style), is_cut and action in _RUN_THE_CALL)
        for label, action, style in _BUTTONS[card.wait.kind]
        if offered.get(action, True)
    ]


def _why(card: CardView, scale: float) -> Rendered:
    if not card.why:
        return NOTHING
    why = quotation(card.why, int((2500 if card.wait.kind == "question" else 600) * scale))
    is_cut = why.is_cut or any(units(each) > _BUTTON_CHARS for each in card.choices)
    return why._replace(is_cut=is_cut)
