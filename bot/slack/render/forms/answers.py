"""The forms of the answers that come with words, and of Reassign."""

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.cards import choice_labels
from signoff.bot.slack.render.forms.inputs import TEXT_BOX, WORDS, form, input_block, state_of
from signoff.bot.views.calls.answers import AnswerView
from signoff.bot.views.text import visible

_PEOPLE = "people"
_NEEDS_A_REASON = {  # These buttons open a form only if the policy asks for that.
    Action.APPROVE: "Approve",
    Action.RETRY: "Retry",
    Action.MARK_DONE: "Mark done",
    Action.MARK_FAILED: "Mark failed",
}


def words_form(action: Action, answer: AnswerView, metadata: str) -> Block:
    card, box, what = answer.calls[0], TEXT_BOX, _calls(answer)
    if action == Action.REJECT:
        intro = b.section(f"{what} won't run. The agent is told, with your reason.")
        return form("Reject", "Reject", action, metadata, [intro, reason_input(answer)])
    if action == Action.RESPOND:
        intro = b.section(f"{what} won't run. The agent gets your words in place of its result.")
        response = input_block(WORDS, "Response", box)
        return form("Respond", "Send", action, metadata, [intro, response])
    if verb := _NEEDS_A_REASON.get(action):
        intro = b.section(f"The policy of {what} asks for your reason, which goes on the record.")
        return form(verb, verb, action, metadata, [intro, reason_input(answer)])
    if labels := choice_labels(card):
        options = [{"text": b.plain(label), "value": str(at)} for at, label in enumerate(labels)]
        box = {"type": "static_select", "options": options}
    question = b.quote(visible(card.why), 2500)
    return form("Answer", "Send", action, metadata, [question, input_block(WORDS, "Answer", box)])


def _calls(answer: AnswerView) -> str:
    tool = f"`{answer.calls[0].wait.tool}`"
    return tool if len(answer.calls) == 1 else f"{len(answer.calls)} calls of {tool}"


def reason_input(answer: AnswerView) -> Block:
    return input_block(WORDS, "Reason", TEXT_BOX, optional=not answer.require_reason)


def read_words(view: Block) -> tuple[str, int | None]:
    """What was typed, and the index of any choice that was picked."""
    state = state_of(view, WORDS)
    picked = state.get("selected_option")
    return state.get("value") or "", int(picked["value"]) if picked else None


def reassignment_form(answer: AnswerView, metadata: str) -> Block:
    intro = f"These people replace the approvers of {_calls(answer)}, on this card only."
    blocks = [
        b.section(intro),
        input_block(_PEOPLE, "Approvers", {"type": "multi_users_select"}),
        reason_input(answer),
    ]
    return form("Reassign", "Reassign", Action.REASSIGN, metadata, blocks)


def read_reassignment(view: Block) -> tuple[list[str], str]:
    return state_of(view, _PEOPLE).get("selected_users") or [], read_words(view)[0]
