"""One form field for each kind of argument. A field that is left alone changes nothing."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.arguments.parameters import read_json
from signoff.agents.errors import InvalidArguments
from signoff.agents.schemas.masking import MASK
from signoff.agents.schemas.subschemas import REFERENCES, Schema, Subschemas
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block
from signoff.bot.slack.typed_text import straighten_quotes
from signoff.bot.views.arguments import ArgumentView
from signoff.bot.views.text import show_fact, show_inline, show_json, units

_LONGEST_INPUT = 3000
_MOST_OPTIONS = 100
_ANYTHING: Schema = {}


@dataclass
class Field(ABC):
    value: Any  # Masked. LEFT_OUT if the call has no such argument.
    nullable: bool
    optional: bool  # The call may go without it.

    has_room = True  # The form says whether the value can be shown.

    @property
    def hint(self) -> str:
        return ""

    @property
    def required(self) -> bool:
        return not (self.nullable or self.optional)

    @abstractmethod
    def element(self) -> Block: ...

    @abstractmethod
    def read(self, state: Block) -> Any:
        """The argument's value after the form. Raises ValueError with words for the person."""


@dataclass
class Choice(Field):
    choices: list[Any]

    @property
    def required(self) -> bool:
        return True  # None and LEFT_OUT are among the choices.

    def element(self) -> Block:
        options = [
            {"text": b.plain(_option_label(choice)), "value": _option_value(choice)}
            for choice in self.choices
        ]
        element = {"type": "static_select", "options": options}
        chosen = [each for each in options if each["value"] == _option_value(self.value)]
        return {**element, "initial_option": chosen[0]} if chosen else element

    def read(self, state: Block) -> Any:
        picked = (state.get("selected_option") or {}).get("value")
        for choice in self.choices:
            if _option_value(choice) == picked:
                return choice
        raise ValueError("Choose one of the options.")


def _option_label(choice: Any) -> str:
    return "(leave it out)" if choice is LEFT_OUT else show_inline(choice, 75)


def _option_value(choice: Any) -> str:
    """A digest of the choice. Its position could change in a deploy while the form is open."""
    if choice is LEFT_OUT:
        return "left out"
    return hashlib.sha256(show_json(choice).encode()).hexdigest()[:16]


class Date(Field):
    def element(self) -> Block:
        initial = {"initial_date": self.value} if isinstance(self.value, str) else {}
        return {"type": "datepicker", **initial}

    def read(self, state: Block) -> Any:
        return state.get("selected_date") or (LEFT_OUT if self.optional else None)


class Typed(Field):
    """A field that is typed in. One too long to show, or secret, starts empty."""

    def initial(self) -> str:
        if self.value is None:
            return "null" if self.optional else ""
        return "" if self.value is LEFT_OUT else self._as_text(self.value)

    def _as_text(self, value: Any) -> str:
        return show_json(value)

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    def _starts_empty(self) -> bool:
        text = self.initial()
        fits = self.has_room and units(text) <= _LONGEST_INPUT and "\0" not in text
        return self.value == MASK or not fits

    @property
    def hint(self) -> str:
        if self.value == MASK:
            return "Secret. Leave it empty to keep it."
        if self._starts_empty():
            return "It doesn't fit here. Leave it empty to keep it."
        # The box must hold it exactly, so it can't spell out what the card does.
        if (text := self.initial()).strip() and (spelled := show_fact(text)) != text:
            return f"It began as: {spelled}"
        if self.optional and self.nullable:
            return "If empty, it is not sent. Type null to send null."
        return "If empty, it is not sent." if self.optional else ""

    @property
    def required(self) -> bool:
        return super().required and bool(self.initial().strip()) and not self._starts_empty()

    def element(self) -> Block:
        text = self.initial()
        element = {"type": "plain_text_input", "multiline": "\n" in text or len(text) > 60}
        return {**element, "initial_value": text} if text and not self._starts_empty() else element

    def read(self, state: Block) -> Any:
        text = state.get("value") or ""
        if _as_sent(text) == _as_sent("" if self._starts_empty() else self.initial()):
            return self.value
        if self.optional and not text.strip():
            return LEFT_OUT
        if self.nullable and text.strip() == ("null" if self.optional else ""):
            return None
        return self._parse(text)


def _as_sent(text: str) -> str:
    """The text as Slack's clients may send it untouched: trimmed, and with other line ends."""
    return re.sub(r"\r\n?", "\n", text).strip()


@dataclass
class Text(Typed):
    has_default: bool

    @property
    def required(self) -> bool:
        return super().required and not self.has_default

    def _as_text(self, value: Any) -> str:
        return str(value)

    def _parse(self, text: str) -> Any:
        return text


@dataclass
class Number(Typed):
    whole: bool

    def element(self) -> Block:
        # A number input would round what a float can't hold, and takes no exponent.
        is_plain = re.fullmatch(r"(-?\d{1,15}(\.\d{1,20})?)?", text := self.initial())
        if not is_plain or (self.optional and self.nullable):  # Nor does it take "null".
            return super().element()
        element = {"type": "number_input", "is_decimal_allowed": not self.whole}
        return {**element, "initial_value": text} if text else element

    def _parse(self, text: str) -> Any:
        try:
            number = Decimal(text)
        except InvalidOperation:
            number = Decimal("NaN")
        if not number.is_finite() or number.adjusted() > 308:
            raise ValueError("Enter a number, such as 12 or 12.5.")
        parsed = int(number) if number == number.to_integral_value() else float(number)
        return self.value if parsed == self.value else parsed


class Json(Typed):
    def _as_text(self, value: Any) -> str:
        indented = json.dumps(value, ensure_ascii=False, indent=2)
        return indented if units(indented) <= _LONGEST_INPUT else show_json(value)

    @property
    def hint(self) -> str:
        return f"JSON. {super().hint}".strip()

    def _parse(self, text: str) -> Any:
        try:
            return read_json(text)
        except InvalidArguments as error:
            with suppress(InvalidArguments):  # macOS curls quotes as they are typed.
                return read_json(straighten_quotes(text))
            raise ValueError(str(error)) from None


def field_for(argument: ArgumentView, root: Subschemas) -> Field:
    schema, value, optional = argument.schema, argument.value, argument.optional
    options = _alternatives(schema, root)
    nullable = any(option.get("type") == "null" for option in options)
    options = [option for option in options if option.get("type") != "null"]
    types = {str(option.get("type")) for option in options}
    common = (value, nullable, optional)
    choices = [_choices(option) for option in options]
    if all(choices) and not argument.has_secret:
        flat = [choice for group in choices for choice in group]
        if nullable and None not in flat:
            flat.append(None)
        if optional:
            flat.append(LEFT_OUT)
        if len(flat) <= _MOST_OPTIONS:
            return Choice(*common, flat)
    is_date = {option.get("format") for option in options} == {"date"}
    has_two_blanks = optional and nullable  # A date picker has only one way to be empty.
    if is_date and not argument.has_secret and not has_two_blanks:
        return Date(*common)
    if types <= {"integer", "number"}:
        return Number(*common, whole=types == {"integer"})
    if optional and value == "":  # As text, it would look as if it were left out.
        return Json(*common)
    # A Decimal is a number or a string, and is kept as a string so that no digit is lost.
    if types == {"string"} or (types == {"number", "string"} and not argument.is_number):
        return Text(*common, has_default="default" in schema)
    return Json(*common)


def _alternatives(schema: Schema, root: Subschemas) -> list[Schema]:
    """The kinds of value that it allows. A part that is reached twice counts once."""
    found: list[Schema] = []
    pending, seen = [schema], set()
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen.add(id(part))
        if any(keyword in part for keyword in REFERENCES):
            pending += reversed(root.targets(part) or [_ANYTHING])
        elif isinstance(types := part.get("type"), list):
            found += [{**part, "type": each} for each in types]
        elif listed := part.get("anyOf") or part.get("oneOf"):
            pending += [each if isinstance(each, dict) else _ANYTHING for each in reversed(listed)]
        else:
            found.append(part)
    return found or [_ANYTHING]


def _choices(schema: Schema) -> list[Any]:
    if "const" in schema:
        return [schema["const"]]
    return [True, False] if schema.get("type") == "boolean" else list(schema.get("enum", ()))
