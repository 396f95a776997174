"""The parts that every form has."""

from functools import partial

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms.places import boxes_in, is_changed
from signoff.bot.views.fields.problems import locate
from signoff.bot.views.text import one_line

INPUT = "value"  # The action id of every input but the Edit form's fields.
WORDS = "words"
TEXT_BOX = {"type": "plain_text_input", "multiline": True}


def state_of(view: Block, block_id: str) -> Block:
    return dict(view["state"]["values"].get(block_id, {}).get(INPUT, {}))


def input_block(block_id: str, label: str, element: Block, *, optional: bool = False) -> Block:
    return {
        "type": "input",
        "block_id": block_id,
        "label": b.plain(label),
        "element": {**element, "action_id": INPUT},
        "optional": optional,
    }


def form(title: str, submit: str, action: Action, metadata: str, blocks: list[Block]) -> Block:
    buttons = {"submit": b.plain(submit), "close": b.plain("Cancel")}
    return b.modal(title, blocks, **buttons, callback_id=action, private_metadata=metadata)


def errors_at_fields(problems: dict[str, str], view: Block) -> dict[str, str]:
    """Each problem at its field, or else at the first: in an edit, the first that was changed."""
    inputs = [block for block in view["blocks"] if block["type"] == "input"]
    if view["callback_id"] == Action.EDIT:
        inputs.sort(key=lambda block: not is_changed(block, view))
    present = [block["block_id"] for block in inputs]
    errors: dict[str, str] = {}
    for name, problem in problems.items():
        if name in present:
            block_id, text = locate(name, problem, partial(boxes_in, view, name))
        else:
            block_id, text = present[0], f"{name}: {problem}" if name else problem
        errors.setdefault(block_id, one_line(text, 500))
    return errors
