"""The forms that pick some of a batch's calls to decide, or one to edit."""

from itertools import chain

from signoff.agents.journal.entries import Verdict
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms.answers import reason_input
from signoff.bot.slack.render.forms.inputs import INPUT, form, input_block, state_of
from signoff.bot.views.calls.answers import AnswerView
from signoff.bot.views.calls.columns import call_lines
from signoff.bot.views.text import cut

_CALLS = "calls "
_BOXES_PER_INPUT = 10
_OPTION_CHARS = 75
_VERDICTS: dict[str, Verdict] = {"Approve them": "approve", "Reject them": "reject"}


def pick_form(answer: AnswerView, metadata: str, is_cut: bool) -> Block:
    tool = answer.calls[0].wait.tool
    intro = f"These calls of `{tool}` are numbered as on the card. Those you don't pick stay open."
    if is_cut:
        intro += "\n⚠️ *Some of the card is cut.* Its *View all* shows each call whole."
    blocks, lines = [b.section(intro)], call_lines(answer.calls)
    for start in range(0, len(lines), _BOXES_PER_INPUT):
        end = start + _BOXES_PER_INPUT
        calls = answer.calls[start:end]
        options = [
            {"text": b.plain(cut(line, _OPTION_CHARS)), "value": call.wait.id}
            for call, line in zip(calls, lines[start:end], strict=True)
        ]
        label = f"Calls {calls[0].wait.number} to {calls[-1].wait.number}"
        boxes = {"type": "checkboxes", "options": options}
        blocks.append(input_block(f"{_CALLS}{start}", label, boxes, optional=True))
    verdicts = [{"text": b.plain(label), "value": label} for label in _VERDICTS]
    choice = {"type": "radio_buttons", "options": verdicts}
    blocks += [input_block("verdict", "Decision", choice), reason_input(answer)]
    return form("Pick some", "Decide", Action.PICK, metadata, blocks)


def read_picks(view: Block) -> tuple[Verdict, set[str]]:
    """The verdict, and the ids of the waits that it is for."""
    groups = (it[INPUT] for name, it in view["state"]["values"].items() if name.startswith(_CALLS))
    picked = chain.from_iterable(each.get("selected_options") or () for each in groups)
    verdict = _VERDICTS[state_of(view, "verdict")["selected_option"]["value"]]
    return verdict, {option["value"] for option in picked}


def edit_one_view(answer: AnswerView, metadata: str) -> Block:
    rows = [
        {
            "type": "section",
            "text": b.plain(cut(line, 300)),
            "accessory": b.button("Edit", Action.EDIT, str(call.thread.ref(call.wait))),
        }
        for call, line in zip(answer.calls, call_lines(answer.calls), strict=True)
    ]
    intro = b.section(f"Choose a call of `{answer.calls[0].wait.tool}`. The others stay open.")
    return b.modal("Edit one", [intro, *rows], private_metadata=metadata)
