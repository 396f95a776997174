"""A modal's inputs: their initial values, the checks of Slack's client, and `view.state`."""

import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from signoff.bot.sandbox.slack.limits import DATE, INPUT_CHARACTERS, NUMBER, initial_options
from signoff.bot.sandbox.slack.model import Json

Value = str | list[str] | None

_MULTIPLE = ("multi_users_select", "checkboxes")
_USER_PICKERS = ("users_select", "multi_users_select")
_SINGLE_KEYS = {"datepicker": "selected_date", "users_select": "selected_user"}


class FormError(ValueError):
    """Slack's client would not send this form. `errors` maps block ids to messages."""

    def __init__(self, view: Json, errors: dict[str, str]) -> None:
        problems = "; ".join(f"{name}: {text}" for name, text in by_label(view, errors).items())
        super().__init__(f"Slack would not submit this form. {problems}")
        self.errors = errors


def inputs(view: Json) -> dict[str, Json]:
    return {block["block_id"]: block for block in view["blocks"] if block["type"] == "input"}


def by_label(view: Json, errors: dict[str, str]) -> dict[str, str]:
    return {inputs(view)[id]["label"]["text"]: text for id, text in errors.items()}


def initial_texts(view: Json) -> dict[str, str | None]:
    texts = {}
    for block in inputs(view).values():
        element = block["element"]
        chosen = ", ".join(option["text"]["text"] for option in initial_options(element))
        texts[block["label"]["text"]] = chosen or ", ".join(_initial(element)) or None
    return texts


def picked_users(view: Json, entered: Mapping[str, Value]) -> list[str]:
    pickers = [id for id, each in inputs(view).items() if each["element"]["type"] in _USER_PICKERS]
    return [user for id in pickers for user in _listed(entered.get(id))]


def by_block(view: Json, values: Mapping[str, Value]) -> dict[str, Value]:
    """Turn the labels of fields and options into block ids and option values."""
    blocks = {block["label"]["text"]: block for block in inputs(view).values()}
    entered: dict[str, Value] = {}
    for label, value in values.items():
        if label not in blocks:
            raise LookupError(f"The form has no field {label!r}, only {list(blocks)}.")
        element = blocks[label]["element"]
        if "options" in element:
            options = {option["text"]["text"]: option["value"] for option in element["options"]}
            if unknown := [each for each in _listed(value) if each not in options]:
                raise LookupError(f"{label} has no option {unknown[0]!r}, only {list(options)}.")
            value = [options[each] for each in _listed(value)]
        entered[blocks[label]["block_id"]] = value
    return entered


def state(view: Json, entered: Mapping[str, Value], submitting: bool = True) -> Json:
    """The `view.state` for these values by block id. Other fields keep their initial ones."""
    values, errors = {}, {}
    for id, block in inputs(view).items():
        element = block["element"]
        given = _listed(entered[id]) if id in entered else _initial(element)
        if problem := _problem(element, given, block.get("optional", False)):
            errors[id] = problem
        values[id] = {element["action_id"]: {"type": element["type"]} | _sent(element, given)}
    if errors and submitting:
        raise FormError(view, errors)
    return {"values": values}


def _listed(value: Value) -> list[str]:
    if not value:
        return []
    return [value] if isinstance(value, str) else value


def _initial(element: Json) -> list[str]:
    chosen = [option["value"] for option in initial_options(element)]
    keys = ("initial_value", "initial_date", "initial_user", "initial_users")
    return chosen or [value for key in keys for value in _listed(element.get(key))]


def _sent(element: Json, given: list[str]) -> Json:
    if element["type"] == "multi_users_select":
        return {"selected_users": given}
    options = [option for option in element.get("options", []) if option["value"] in given]
    if element["type"] in _MULTIPLE:
        return {"selected_options": options}
    if "options" in element:
        return {"selected_option": options[0] if options else None}
    return {_SINGLE_KEYS.get(element["type"], "value"): given[0] if given else None}


def _problem(element: Json, given: list[str], optional: bool) -> str | None:
    if not given:
        return None if optional else "Please complete this required field."
    most = element.get("max_selected_items", 100) if element["type"] in _MULTIPLE else 1
    if len(given) > most:
        return f"Choose no more than {most}."
    match element["type"]:
        case "plain_text_input":
            return _length_problem(element, given[0])
        case "number_input":
            return _number_problem(element, given[0])
        case "datepicker" if not _is_date(given[0]):
            return "Enter a date as YYYY-MM-DD."
    return None


def _length_problem(element: Json, text: str) -> str | None:
    if len(text) > (most := element.get("max_length", INPUT_CHARACTERS)):
        return f"Enter no more than {most} characters."
    if len(text) < (least := element.get("min_length", 0)):
        return f"Enter at least {least} characters."
    return None


def _number_problem(element: Json, text: str) -> str | None:
    if not re.fullmatch(NUMBER, text):
        return "Enter a number."
    if "." in text and not element["is_decimal_allowed"]:
        return "Enter a whole number."
    if Decimal(text) < Decimal(element.get("min_value", text)):
        return f"Enter a number no less than {element['min_value']}."
    if Decimal(text) > Decimal(element.get("max_value", text)):
        return f"Enter a number no greater than {element['max_value']}."
    return None


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return bool(re.fullmatch(DATE, text))
