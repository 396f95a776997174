"""The Edit form."""

import json
from typing import Any

from signoff.agents.errors import InvalidArguments, Refused
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.call_blocks import facts_for_a_form
from signoff.bot.slack.render.forms.fields import Field, field_for
from signoff.bot.slack.render.forms.inputs import INPUT, TEXT_BOX, form, input_block, state_of
from signoff.bot.views.arguments import EditView
from signoff.bot.views.text import one_line, units

REASON = " "  # A block id that no field has, since an argument with a blank name gets none.
_MOST_FIELDS = 95
_LONGEST_NAME = 255  # It is the field's block id.
_VALUES_BYTES = 120_000  # Of a view's 250 kB. Past it, long values start empty.
_INITIAL = {
    "value": "initial_value",
    "selected_option": "initial_option",
    "selected_date": "initial_date",
}


class EditForm:
    def __init__(self, edit: EditView) -> None:
        self._edit = edit
        self._fields: dict[str, Field] = {}
        room = _VALUES_BYTES
        for name, argument in edit.arguments.items():
            self._fields[name] = field = field_for(argument, edit.subschemas)
            size = len(json.dumps([field.element(), one_line(field.hint, 500)]))
            field.has_room = size <= max(room, 300)
            if field.has_room:
                room -= size

    def view(self, metadata: str) -> Block:
        names = [name for name, argument in self._edit.arguments.items() if argument.editable]
        names = [name for name in names if name.strip() and units(name) <= _LONGEST_NAME]
        if not names:
            raise Refused("This call's policy allows no edits.")
        intro = f"This approves `{self._edit.tool}` with these values."
        if self._edit.quorum > 1:
            intro += " A change discards the approvals so far."
        inputs = [self._input(name, self._fields[name]) for name in names[:_MOST_FIELDS]]
        if left_out := len(self._fields) - len(inputs):
            inputs.append(b.context(f"{left_out} more argument(s) can't be changed here."))
        if self._edit.require_reason:
            inputs.append(input_block(REASON, "Reason", TEXT_BOX))
        blocks = [b.section(intro), *inputs]
        return form("Edit and approve", "Approve", Action.EDIT, metadata, blocks)

    def _input(self, name: str, field: Field) -> Block:
        hint = f"{self._edit.arguments[name].schema.get('description', '')} {field.hint}"
        block = input_block(name, name, field.element(), optional=not field.required)
        return {**block, "hint": b.plain(one_line(hint, 500))} if hint.strip() else block

    def read(self, view: Block) -> dict[str, Any]:
        """The value of each field that the form had."""
        values, problems = {}, {}
        for name, inputs in view["state"]["values"].items():
            if field := self._fields.get(name):
                try:
                    values[name] = field.read(inputs[INPUT])
                except ValueError as error:
                    problems[name] = str(error)
        if problems:
            raise InvalidArguments(problems)
        return values


def read_reason(view: Block) -> str:
    return state_of(view, REASON).get("value") or ""


def with_new_facts(view: Block, facts: dict[str, str], metadata: str) -> Block:
    """The Edit form as it was submitted, under the facts for what was typed."""
    intro = b.section(
        "⚠️ *Your edit changes the facts, and nothing is approved yet.* "
        "Approve again if these are what you mean."
    )
    inputs = [_as_filled_in(block, view) for block in view["blocks"] if block["type"] == "input"]
    blocks = [intro, *facts_for_a_form(facts or {"Facts": "There are none."}), *inputs]
    return form("Edit and approve", "Approve", Action.EDIT, metadata, blocks)


def _as_filled_in(block: Block, view: Block) -> Block:
    state = state_of(view, block["block_id"])
    element = {key: it for key, it in block["element"].items() if key not in _INITIAL.values()}
    element |= {initial: state[key] for key, initial in _INITIAL.items() if state.get(key)}
    return {**block, "element": element}
