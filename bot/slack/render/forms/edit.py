"""The Edit form."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.errors import InvalidArguments, Refused
from signoff.agents.journal.facts import Facts
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.cards.rendered import NOTHING, Rendered, joined, rich
from signoff.bot.slack.render.cards.values import value_rows
from signoff.bot.slack.render.forms.earlier_forms import OUT_OF_DATE, read_earlier
from signoff.bot.slack.render.forms.elements import element_of, shows_part, text_of
from signoff.bot.slack.render.forms.facts import facts_for_a_form
from signoff.bot.slack.render.forms.inputs import INPUT, TEXT_BOX, form, input_block, state_of
from signoff.bot.slack.render.forms.places import INITIAL, action_id, sent_for
from signoff.bot.views.calls.arguments import EditView
from signoff.bot.views.calls.values import Data, is_too_long_a_name, labelled
from signoff.bot.views.fields.fields import Field, Mistakes, input_label
from signoff.bot.views.fields.kinds import fields_for
from signoff.bot.views.text import one_line, units

REASON = " "  # A block id that no field has, since an argument with a blank name gets none.
_ABOUT = "  "  # Another such id, for the block that says which call this is.
_FIXED_BUDGET = 4000
_LONGEST_NAME = 255  # It is the block id of the argument's first input.
_VIEW_BLOCKS, _VIEW_BYTES = 100, 250_000
_FIELD_BLOCKS, _FIELD_BYTES = 95, 234_000  # The rest is for the words around them, and new facts.
_NOT_WHOLE = b.line(
    b.span("⚠️ This form doesn't show every argument whole, but Approve covers them all.", "bold"),
    b.span(" Read the rest first, on the card or under its View all."),
)


class _Layout(NamedTuple):
    """One way to show an argument."""

    blocks: list[Block]
    size: int
    is_cut: bool


class EditForm:
    def __init__(self, edit: EditView) -> None:
        self._edit = edit

    def view(self, metadata: str) -> Block:
        names = [name for name, argument in self._edit.arguments.items() if argument.editable]
        names = [name for name in names if name.strip() and units(name) <= _LONGEST_NAME]
        if not names:
            raise Refused("This call's policy allows no edits.")
        fixed = self._fixed_values(set(names))
        room = _FIELD_BYTES - len(json.dumps(fixed.blocks))
        layouts = _best_that_fit([self._layouts(name) for name in names[:_FIELD_BLOCKS]], room)
        left_out = b.cut_note(len(names) - len(layouts), "arguments have no room in this form")
        is_cut = fixed.is_cut or left_out or any(layout.is_cut for layout in layouts)
        top = rich(*([_NOT_WHOLE] if is_cut else []), self._intro(), *left_out)
        (about,) = joined([top, fixed]).blocks
        inputs = [block for layout in layouts for block in layout.blocks]
        if self._edit.require_reason:
            inputs.append(input_block(REASON, "Reason", TEXT_BOX))
        blocks = [{**about, "block_id": _ABOUT}, *inputs]
        return form("Edit and approve", "Approve", Action.EDIT, metadata, blocks)

    def _intro(self) -> Block:
        edit = self._edit
        which = f"call {edit.number} of the batch, " if edit.number else ""
        rest = ", with these values." if which else " with these values."
        if edit.quorum > 1:
            rest += " A change discards the approvals so far."
        return b.line(b.span(f"This approves {which}"), b.span(edit.tool, "code"), b.span(rest))

    def _fixed_values(self, editable: set[str]) -> Rendered:
        """The arguments that are sent, and can have no field."""
        edit = self._edit
        values = {name: it.value for name, it in edit.arguments.items()} | edit.undeclared
        fixed = {
            name: Data(value, name in edit.decimals)
            for name, value in values.items()
            if name not in editable and value is not LEFT_OUT
        }
        if not fixed:
            return NOTHING
        heading = b.line(b.span("These can't be changed here:", "italic"))
        rows = value_rows(labelled(fixed), _FIXED_BUDGET, "arguments")
        return joined([rich(heading, is_cut=any(map(is_too_long_a_name, fixed))), rows])

    def _layouts(self, name: str) -> list[_Layout]:
        layouts = []
        for field in fields_for(self._edit.arguments[name], self._edit):
            blocks, is_cut = list(self._blocks(name, field)), any(map(shows_part, field.inputs))
            layouts.append(_Layout(blocks, len(json.dumps(blocks)), is_cut))
        return layouts

    def _blocks(self, name: str, field: Field) -> Iterator[Block]:
        """The first has the argument's name as its id, and the others an id that no argument has.

        So an earlier release finds the argument, can't read it, and approves nothing.
        """
        about = str(self._edit.arguments[name].schema.get("description", ""))
        number, ids = list(self._edit.arguments).index(name), _action_ids(name, field)
        for index, each in enumerate(field.inputs):
            block_id = f"{number}.{index}"
            while block_id in self._edit.arguments:
                block_id += "+"
            label, optional = input_label(name, each), not each.required
            block = input_block(
                block_id if index else name, label, element_of(each), optional=optional
            )
            block["element"]["action_id"] = ids[index]
            described = each.description or ("" if index else about)
            if hint := f"{one_line(described, 300)} {one_line(each.hint, 500)}".strip():
                block["hint"] = b.plain(hint)
            yield block

    def read(self, view: Block) -> dict[str, Any]:
        """The value of each argument that the form had. Its problems are by block id."""
        states = view["state"]["values"]
        blocks = {block["block_id"]: block for block in view["blocks"] if block["type"] == "input"}
        by_action = {block["element"]["action_id"]: id for id, block in blocks.items()}
        values, problems = {}, dict[str, str]()
        for name, argument in self._edit.arguments.items():
            if name not in blocks or name == REASON:
                continue
            ids = [name]
            try:
                if INPUT in states[name]:
                    state = state_of(view, name)
                    values[name] = read_earlier(argument, self._edit, blocks[name], state)
                else:
                    field, actions = self._field_shown(name, by_action)
                    ids = [by_action[action] for action in actions]
                    values[name] = field.read(
                        [text_of(states[by_action[it]][it]) for it in actions]
                    )
            except Mistakes as error:
                problems |= {ids[index]: words for index, words in error.by_input.items()}
        if problems:
            raise InvalidArguments(problems)
        return values

    def _field_shown(self, name: str, by_action: dict[str, str]) -> tuple[Field, list[str]]:
        """The field that the form had room for. A deploy or a new secret may have changed it."""
        for field in fields_for(self._edit.arguments[name], self._edit):
            actions = _action_ids(name, field)
            if all(action in by_action for action in actions):
                return field, actions
        raise Refused(OUT_OF_DATE)


def _action_ids(name: str, field: Field) -> list[str]:
    count = len(field.inputs)
    return [
        action_id(name, it.path, it.kind, [index, count, element_of(it).get("initial_value")])
        for index, it in enumerate(field.inputs)
    ]


def _best_that_fit(choices: list[list[_Layout]], room: int) -> list[_Layout]:
    """A layout for each argument, from its choices. Those that nothing fits are left off the end.

    All values that can be are shown, the smallest first, before any gets an easier layout.
    """
    chosen = [min(each[-2:], key=lambda it: (len(it.blocks), it.size)) for each in choices]
    while not _fit(chosen, room):
        chosen.pop()
    by_size = sorted(range(len(chosen)), key=lambda at: choices[at][-2:][0].size)
    for wanted in (slice(-2, -1), slice(-1)):
        for at in by_size:
            for layout in choices[at][wanted]:
                if _fit([*chosen[:at], layout, *chosen[at + 1 :]], room):
                    chosen[at] = layout
                    break
    return chosen


def _fit(layouts: list[_Layout], room: int) -> bool:
    blocks, size = sum(len(it.blocks) for it in layouts), sum(it.size for it in layouts)
    return blocks <= _FIELD_BLOCKS and size <= room


def read_reason(view: Block) -> str:
    return state_of(view, REASON).get("value") or ""


def with_new_facts(view: Block, facts: Facts, metadata: str) -> Block:
    """The Edit form as it was submitted, under the facts for what was typed."""
    intro = b.section(
        "⚠️ *Your edit changes the facts, and nothing is approved yet.* "
        "Approve again if these are what you mean."
    )
    inputs = [_as_filled_in(block, view) for block in view["blocks"] if block["type"] == "input"]
    about = [block for block in view["blocks"] if block.get("block_id") == _ABOUT]
    blocks = [intro, *about, *facts_for_a_form(facts or {"Facts": "There are none."}), *inputs]
    again = form("Edit and approve", "Approve", Action.EDIT, metadata, blocks)
    if len(blocks) > _VIEW_BLOCKS or len(json.dumps(again)) > _VIEW_BYTES:
        problem = (
            "Your edit changes the facts, and this form is too full to show them, so nothing is "
            "approved. Shorten the edit, or reject the call and say what to change."
        )
        raise InvalidArguments({"": problem})
    return again


def _as_filled_in(block: Block, view: Block) -> Block:
    state = sent_for(block, view)
    element = {key: it for key, it in block["element"].items() if key not in INITIAL.values()}
    element |= {initial: state[key] for key, initial in INITIAL.items() if state.get(key)}
    return {**block, "element": element}
