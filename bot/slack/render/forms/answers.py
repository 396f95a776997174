"""The forms of the answers that come with words, and of Reassign."""

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.cards import choice_labels
from signoff.bot.slack.render.forms.inputs import TEXT_BOX, WORDS, form, input_block, state_of
from signoff.bot.views.cards import CardView
from signoff.bot.views.text import visible

_PEOPLE = "people"


def words_form(action: Action, card: CardView, metadata: str) -> Block:
    tool, box = card.wait.tool, TEXT_BOX
    if action == Action.REJECT:
        intro = b.section(f"`{tool}` won't run. The agent is told, with your reason.")
        reason = input_block(WORDS, "Reason", box, optional=True)
        return form("Reject", "Reject", action, metadata, [intro, reason])
    if action == Action.RESPOND:
        intro = b.section(f"`{tool}` won't run. The agent gets your words in place of its result.")
        return form(
            "Respond", "Send", action, metadata, [intro, input_block(WORDS, "Response", box)]
        )
    if labels := choice_labels(card):
        options = [{"text": b.plain(label), "value": str(at)} for at, label in enumerate(labels)]
        box = {"type": "static_select", "options": options}
    question = b.quote(visible(card.why), 2500)
    return form("Answer", "Send", action, metadata, [question, input_block(WORDS, "Answer", box)])


def read_words(view: Block) -> tuple[str, int | None]:
    """What was typed, and the index of any choice that was picked."""
    state = state_of(view, WORDS)
    picked = state.get("selected_option")
    return state.get("value") or "", int(picked["value"]) if picked else None


def reassignment_form(card: CardView, metadata: str) -> Block:
    tool = card.wait.tool
    intro = f"These people replace the approvers of this `{tool}` call, at this gate only."
    blocks = [
        b.section(intro),
        input_block(_PEOPLE, "Approvers", {"type": "multi_users_select"}),
        input_block(WORDS, "Reason", TEXT_BOX, optional=True),
    ]
    return form("Reassign", "Reassign", Action.REASSIGN, metadata, blocks)


def read_reassignment(view: Block) -> tuple[list[str], str]:
    return state_of(view, _PEOPLE).get("selected_users") or [], read_words(view)[0]
