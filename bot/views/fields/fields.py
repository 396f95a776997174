"""The fields for single values and for JSON. A field that is left alone changes nothing."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, Literal, Self

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.arguments.parameters import read_json
from signoff.agents.errors import InvalidArguments
from signoff.agents.schemas.masking import MASK
from signoff.bot.views.fields.boxes import Box, ExactBox, has_blank_edges, split
from signoff.bot.views.fields.problems import at_line
from signoff.bot.views.text import one_line, show_fact, show_inline, show_json, visible

KEPT_IF_EMPTY = "Leave it empty to keep it."
NOT_SENT_IF_EMPTY = "If empty, it is not sent."
_LONGEST_IN_A_HINT = 300
# The quotes and apostrophes inside a whole string are its text, and stay as they are.
_STRING_OR_CURLED_QUOTE = re.compile(r'("(?:[^"\\\n]|\\.)*+")|[“”„‟]')
_JSON_POSITION = re.compile(r": line \d+ column \d+ \(char (\d+)\)$")


Control = Literal["line", "lines", "integer", "decimal", "date", "menu"]


@dataclass(frozen=True)
class Input:
    """One control of a field."""

    kind: str  # How it is read.
    control: Control
    initial: str  # What it sends if it is left alone.
    required: bool
    hint: str = ""
    place: str = ""  # Follows the label, in brackets.
    path: tuple[str, ...] = ()  # The keys that lead to it, inside the argument.
    description: str = ""
    is_cut: bool = False  # It shows less than the whole of its value.
    choices: Sequence[Any] = ()  # A menu's.
    is_secret: bool = False


def input_label(name: str, each: Input) -> str:
    steps = (
        f".{key}" if re.fullmatch(r"[\w-]+", key) else f"[{show_json(key)}]" for key in each.path
    )
    label = name + one_line("".join(steps), 300)
    return f"{label} ({each.place})" if each.place else label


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

    def for_a_browser(self) -> Self:
        """The same field where a box holds any length, and comes back untrimmed."""
        return self

    @abstractmethod
    def _inputs(self) -> list[Input]: ...

    @abstractmethod
    def read(self, sent: Sequence[str]) -> Any:
        """The value after the form, given what each input sent. Raises Mistakes."""


@dataclass
class Choice(Field):
    choices: list[Any]

    def _inputs(self) -> list[Input]:
        # It is required, since None and LEFT_OUT are among the choices.
        return [Input("choice", "menu", option_value(self.value), True, choices=self.choices)]

    def read(self, sent: Sequence[str]) -> Any:
        for choice in self.choices:
            if option_value(choice) == sent[0]:
                return choice
        raise Mistakes({0: "Choose one of the options."})


def option_label(choice: Any, limit: int) -> str:
    return "(leave it out)" if choice is LEFT_OUT else show_inline(choice, limit)


def option_value(choice: Any) -> str:
    """A digest of the choice. Its position could change in a deploy while the form is open."""
    if choice is LEFT_OUT:
        return "left out"
    return hashlib.sha256(show_json(choice).encode()).hexdigest()[:16]


class Date(Field):
    def _inputs(self) -> list[Input]:
        initial = self.value if isinstance(self.value, str) else ""
        return [Input("date", "date", initial, self.required)]

    def read(self, sent: Sequence[str]) -> Any:
        return sent[0] or (LEFT_OUT if self.optional else None)


@dataclass
class Typed(Field):
    """A field that is typed in, over as many boxes as it needs. A secret starts empty."""

    has_room: bool = field(default=True, kw_only=True)  # Without, it starts empty too.
    is_exact: bool = field(default=False, kw_only=True)

    def for_a_browser(self) -> Self:
        return replace(self, is_exact=True)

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
        text = "" if self.starts_empty else self.initial
        return [ExactBox(text)] if self.is_exact else split(text)

    @property
    def required(self) -> bool:
        return super().required and len(self.boxes) == 1 and bool(self.boxes[0].text.strip())

    def _inputs(self) -> list[Input]:
        kind, inputs = type(self).__name__.lower(), list[Input]()
        is_cut = not self.has_room and self.value != MASK and bool(self.initial)
        for box in self.boxes:
            hint = " ".join([*([] if inputs else self._hints()), *_box_hints(box)])
            its_kind = kind + "+" if box.starts_mid_line else kind
            shown = its_kind, self._control(box), box.shown
            each = Input(*shown, self.required, hint, box.place, is_cut=is_cut)
            inputs.append(replace(each, is_secret=self.value == MASK))
        return inputs

    def _hints(self) -> list[str]:
        if self.value == MASK:
            return ["Secret.", KEPT_IF_EMPTY]
        if self.starts_empty:
            room = ": a form holds about 200,000 in all, or 35,000 that aren't ASCII."
            return [
                f"At {len(self.initial):,} characters, it is too long to edit here"
                + ("." if self.is_exact else room),
                KEPT_IF_EMPTY,
                "Anything typed replaces all of it.",
            ]
        hints = []
        if len(self.boxes) > 1:
            hints.append(f"Its {len(self.boxes)} boxes are joined in order.")
        if has_blank_edges(self.initial) and not self.is_exact:
            hints.append("The white space at its start and end is kept.")
        if self.optional:
            hints.append(NOT_SENT_IF_EMPTY)
        if self.optional and self.nullable:
            hints.append("Type null to send null.")
        return hints

    def _control(self, box: Box) -> Control:
        text = box.shown
        multiline = "\n" in text or len(text) > 60 or len(self.boxes) > 1 or not self.has_room
        return "lines" if multiline else "line"

    def read(self, sent: Sequence[str]) -> Any:
        if self.starts_empty and not self.is_exact:
            parts, is_untouched = list(sent), not sent[0].strip()
        else:
            parts = [box.merged(text) for box, text in zip(self.boxes, sent, strict=True)]
            whole = "".join(parts)
            is_untouched = not whole.strip() if self.starts_empty else whole == self.initial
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

    def _control(self, box: Box) -> Control:
        # A number input would round what a float can't hold, and takes no exponent.
        is_plain = re.fullmatch(r"(-?\d{1,15}(\.\d{1,20})?)?", box.text)
        takes_null = self.optional and self.nullable
        if not is_plain or takes_null or self.starts_empty:
            return super()._control(box)
        return "integer" if self.whole else "decimal"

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
