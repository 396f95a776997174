"""Reads the fields of an Edit form that an earlier release opened: one input for each argument."""

from dataclasses import replace
from typing import Any

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.errors import Refused
from signoff.bot.slack.render.blocks import Block
from signoff.bot.slack.render.forms.elements import text_of
from signoff.bot.views.calls.arguments import ArgumentView, EditView
from signoff.bot.views.fields.boxes import LONGEST_INPUT
from signoff.bot.views.fields.fields import (
    KEPT_IF_EMPTY,
    NOT_SENT_IF_EMPTY,
    Choice,
    Date,
    Json,
    Typed,
    option_value,
)
from signoff.bot.views.fields.kinds import plain_field
from signoff.bot.views.text import CUT, units

OUT_OF_DATE = "This form is out of date. Click Edit again."


def read_earlier(argument: ArgumentView, edit: EditView, block: Block, state: Block) -> Any:
    element, hint = block["element"], block.get("hint", {}).get("text", "")
    offered = [option["value"] for option in element.get("options", ())]
    # The first release had one blank, for both null and an argument that isn't sent.
    has_one_blank = argument.optional and not (
        NOT_SENT_IF_EMPTY in hint or option_value(LEFT_OUT) in offered
    )
    field = plain_field(replace(argument, optional=False) if has_one_blank else argument, edit)
    if has_one_blank:
        field = replace(field, nullable=True)
        if isinstance(field, Choice):
            field = replace(field, choices=[*field.choices, None])
    kinds = {"static_select": Choice, "datepicker": Date}
    if not isinstance(field, kinds.get(element["type"], Typed)):
        raise Refused(OUT_OF_DATE)
    if isinstance(field, Json) and units(field.initial) > LONGEST_INPUT:
        field = replace(field, indent=None)
    if isinstance(field, Typed):
        may_have_said_so = hint.endswith(CUT) and not element.get("initial_value")
        is_too_long = units(field.initial) > LONGEST_INPUT
        if KEPT_IF_EMPTY in hint or is_too_long or (may_have_said_so and field.initial):
            field = replace(field, has_room=False)
    value = field.read([text_of(state)])
    return (
        argument.value if has_one_blank and value is None and argument.value is LEFT_OUT else value
    )
