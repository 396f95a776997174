"""A field's inputs as Slack's elements, and their states as text."""

from typing import Any

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block
from signoff.bot.views.fields.fields import Input, option_label, option_value
from signoff.bot.views.text import CUT

_OPTION_CHARS = 75


def element_of(each: Input) -> Block:
    element: Block
    if each.control == "menu":
        element = {"type": "static_select", "options": list(map(option, each.choices))}
        return element | ({"initial_option": chosen} if (chosen := _chosen(each)) else {})
    if each.control == "date":
        return {"type": "datepicker"} | ({"initial_date": each.initial} if each.initial else {})
    if each.control in ("integer", "decimal"):
        element = {"type": "number_input", "is_decimal_allowed": each.control == "decimal"}
    else:
        element = {"type": "plain_text_input", "multiline": each.control == "lines"}
    return element | ({"initial_value": each.initial} if each.initial else {})


def option(choice: Any) -> Block:
    return {"text": b.plain(option_label(choice, _OPTION_CHARS)), "value": option_value(choice)}


def _chosen(menu: Input) -> Block | None:
    return next((option(it) for it in menu.choices if option_value(it) == menu.initial), None)


def shows_part(each: Input) -> bool:
    """Whether its element shows less than the whole of its value."""
    chosen = _chosen(each)
    return each.is_cut or bool(chosen and chosen["text"]["text"].endswith(CUT))


def text_of(state: Block) -> str:
    picked = state.get("selected_option") or state
    return picked.get("value") or state.get("selected_date") or ""
