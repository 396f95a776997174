"""The fields for single values and for JSON. A field that is left alone changes nothing."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.arguments.parameters import read_json
from signoff.agents.errors import InvalidArguments
from signoff.agents.schemas.masking import MASK
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block
from signoff.bot.slack.render.forms.boxes import Box, has_blank_edges, split
from signoff.bot.slack.render.forms.places import at_line
from signoff.bot.views.text import CUT, show_fact, show_inline, show_json, visible

KEPT_IF_EMPTY = "Leave it empty to keep it."
NOT_SENT_IF_EMPTY = "If empty, it is not sent."
_LONGEST_IN_A_HINT = 300
# The quotes and apostrophes inside a whole string are its text, and stay as they are.
_STRING_OR_CURLED_QUOTE = re.compile(r'("(?:[^"\\\n]|\\.)*+")|[“”„‟]')
_JSON_POSITION = re.compile(r": line \d+ column \d+ \(char (\d+)\)$")


@dataclass(frozen=True)
class Input:
    """One input block of a field."""

    kind: str
    element: Block
    required: bool
    hint: str = ""
    place: str = ""  # Follows the label, in brackets.
    path: tuple[str, ...] = ()  # The keys that lead to it, inside the argument.
    description: str = ""
    is_cut: bool = False  # It shows less than the whole of its value.


class Mistakes(ValueError):
    """Words for the person, by the index of the input that they are about."""

    def __init__(self, by_input: dict[int, str]) -> None:
        self.by_input = by_input


class Unreadable(ValueError):
    """Typed text isn't a value. `offset` is where in it, if that is known."""

    def __init__(self, problem: str, offset: int | None = None) -> None:
        super().__init__(problem)
        self.offset = offset


@dataclass
class Field(ABC):
    value: Any  # Masked. LEFT_OUT if the call has no such argument.
    nullable: bool
    optional: bool  # The call may go without it.

    @property
    def required(self) -> bool:
        return not (self.nullable or self.optional)

    @cached_property
    def inputs(self) -> list[Input]:
        return self._inputs()

    @abstractmethod
    def _inputs(self) -> list[Input]: ...

    @abstractmethod
    def read(self, states: Sequence[Block]) -> Any:
        """The value after the form, given the state of each input. Raises Mistakes."""


@dataclass
class Choice(Field):
    choices: list[Any]

    def _inputs(self) -> list[Input]:
        options = [option(choice) for choice in self.choices]
        element: Block = {"type": "static_select", "options": options}
        if (chosen := option(self.value)) in options:
            element["initial_option"] = chosen
        is_cut = chosen["text"]["text"].endswith(CUT)
        # It is required, since None and LEFT_OUT are among the choices.
        return [Input("choice", element, required=True, is_cut=is_cut)]

    def read(self, states: Sequence[Block]) -> Any:
        picked = (states[0].get("selected_option") or {}).get("value")
        for choice in self.choices:
            if option_value(choice) == picked:
                return choice
        raise Mistakes({0: "Choose one of the options."})


def option(choice: Any) -> Block:
    label = "(leave it out)" if choice is LEFT_OUT else show_inline(choice, 75)
    return {"text": b.plain(label), "value": option_value(choice)}


def option_value(choice: Any) -> str:
    """A digest of the choice. Its position could change in a deploy while the form is open."""
    if choice is LEFT_OUT:
        return "left out"
    return hashlib.sha256(show_json(choice).encode()).hexdigest()[:16]


class Date(Field):
    def _inputs(self) -> list[Input]:
        initial = {"initial_date": self.value} if isinstance(self.value, str) else {}
        return [Input("date", {"type": "datepicker", **initial}, self.required)]

    def read(self, states: Sequence[Block]) -> Any:
        return states[0].get("selected_date") or (LEFT_OUT if self.optional else None)


@dataclass
class Typed(Field):
    """A field that is typed in, over as many boxes as it needs. A secret starts empty."""

    has_room: bool = field(default=True, kw_only=True)  # Without, it starts empty too.

    @cached_property
    def initial(self) -> str:
        if self.value is None:
            return "null" if self.optional else ""
        return "" if self.value is LEFT_OUT else self._as_text(self.value)

    def _as_text(self, value: Any) -> str:
        return show_json(value)

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    @property
    def starts_empty(self) -> bool:
        return self.value == MASK or not self.has_room

    @cached_property
    def boxes(self) -> list[Box]:
        return split("" if self.starts_empty else self.initial)

    @property
    def required(self) -> bool:
        return super().required and len(self.boxes) == 1 and bool(self.boxes[0].text.strip())

    def _inputs(self) -> list[Input]:
        kind, inputs = type(self).__name__.lower(), list[Input]()
        is_cut = not self.has_room and self.value != MASK and bool(self.initial)
        for box in self.boxes:
            hint = " ".join([*([] if inputs else self._hints()), *_box_hints(box)])
            its_kind = kind + "+" if box.starts_mid_line else kind
            element = self._element(box)
            inputs.append(Input(its_kind, element, self.required, hint, box.place, is_cut=is_cut))
        return inputs

    def _hints(self) -> list[str]:
        if self.value == MASK:
            return ["Secret.", KEPT_IF_EMPTY]
        if self.starts_empty:
            return [
                f"At {len(self.initial):,} characters, it is too long to edit here: a form holds "
                "about 200,000 in all, or 35,000 that aren't ASCII.",
                KEPT_IF_EMPTY,
                "Anything typed replaces all of it.",
            ]
        hints = []
        if len(self.boxes) > 1:
            hints.append(f"Its {len(self.boxes)} boxes are joined in order.")
        if has_blank_edges(self.initial):
            hints.append("The white space at its start and end is kept.")
        if self.optional:
            hints.append(NOT_SENT_IF_EMPTY)
        if self.optional and self.nullable:
            hints.append("Type null to send null.")
        return hints

    def _element(self, box: Box) -> Block:
        text = box.shown
        multiline = "\n" in text or len(text) > 60 or len(self.boxes) > 1 or not self.has_room
        element = {"type": "plain_text_input", "multiline": multiline}
        return {**element, "initial_value": text} if text else element

    def read(self, states: Sequence[Block]) -> Any:
        sent = [state.get("value") or "" for state in states]
        if self.starts_empty:
            parts, is_untouched = sent, not sent[0].strip()
        else:
            parts = [box.merged(text) for box, text in zip(self.boxes, sent, strict=True)]
            is_untouched = "".join(parts) == self.initial
        if is_untouched:
            return self.value
        try:
            return self._read("".join(parts))
        except Unreadable as error:
            raise _at_its_box(error, parts) from None

    def _read(self, text: str) -> Any:
        if self.optional and not text.strip():
            return LEFT_OUT
        if self.nullable and text.strip() == ("null" if self.optional else ""):
            return None
        return self._parse(text)


def _box_hints(box: Box) -> list[str]:
    """A box must hold its text exactly, so it can't spell out what the card does."""
    hints = ["It carries on the last line of the box above."] if box.starts_mid_line else []
    if len(text := box.shown) > _LONGEST_IN_A_HINT:
        if visible(text) != text:
            hints.append("It holds invisible characters.")
    elif text.strip() and (spelled := show_fact(text)) != text:
        hints.append(f"It began as: {spelled}")
    return hints


def _at_its_box(error: Unreadable, parts: list[str]) -> Mistakes:
    if (offset := error.offset) is None:
        return Mistakes({0: str(error)})
    index = 0
    while index < len(parts) - 1 and offset >= len(parts[index]):
        index, offset = index + 1, offset - len(parts[index])
    line = parts[index].count("\n", 0, offset) + 1
    return Mistakes({index: at_line(line, str(error), boxes=len(parts))})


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

    def _element(self, box: Box) -> Block:
        # A number input would round what a float can't hold, and takes no exponent.
        is_plain = re.fullmatch(r"(-?\d{1,15}(\.\d{1,20})?)?", text := box.text)
        takes_null = self.optional and self.nullable
        if not is_plain or takes_null or self.starts_empty:
            return super()._element(box)
        element = {"type": "number_input", "is_decimal_allowed": not self.whole}
        return {**element, "initial_value": text} if text else element

    def _parse(self, text: str) -> Any:
        try:
            number = Decimal(text)
        except InvalidOperation:
            number = Decimal("NaN")
        if not number.is_finite() or number.adjusted() > 308:
            raise Unreadable("Enter a number, such as 12 or 12.5.")
        parsed = int(number) if number == number.to_integral_value() else float(number)
        return self.value if parsed == self.value else parsed


@dataclass
class Json(Typed):
    indent: int | None = 2

    def _as_text(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self.indent)

    def _hints(self) -> list[str]:
        return ["JSON.", *super()._hints()]

    def _parse(self, text: str) -> Any:
        return typed_json(text)


def typed_json(text: str) -> Any:
    try:
        return read_json(text)
    except InvalidArguments as error:
        with suppress(InvalidArguments):  # macOS curls quotes as they are typed.
            return read_json(_STRING_OR_CURLED_QUOTE.sub(lambda it: it[1] or '"', text))
        if position := _JSON_POSITION.search(problem := str(error)):
            problem = problem[: position.start()].removesuffix(" at").removesuffix(" starting")
            raise Unreadable(problem, int(position[1])) from None
        raise Unreadable(problem) from None
