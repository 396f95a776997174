"""The kinds of field. Each shows a key's value as text, and reads it back from what was typed.

They read only the shape. Whether a value makes sense is for the loader to say.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from itertools import zip_longest
from tomllib import TOMLDecodeError
from typing import Any, ClassVar

from signoff.bot.config.agents_file.mistakes import Key, format_key
from signoff.bot.config.agents_file.tables import as_list
from signoff.bot.config.editing.references import at, names_at, put
from signoff.bot.config.editing.rewriting import Data
from signoff.bot.config.editing.values import is_same, parse, written

Typed = list[str]  # The values that a form sends under one name.


@dataclass
class Line:
    """`path` leads from the form's table to the key. For `read`, None means to leave it out."""

    widget: ClassVar[str] = "line"
    path: str | Key
    label: str
    about: str = ""
    _: KW_ONLY
    example: str = ""
    options: Mapping[str, str] = field(default_factory=dict)  # Labels, by value.

    @property
    def key(self) -> Key:
        return tuple(self.path.split(".")) if isinstance(self.path, str) else self.path

    @property
    def name(self) -> str:
        return format_key(self.key)

    def stored(self, data: Data, table: Key) -> Any:
        return at(data, table + self.key)

    def store(self, data: Data, table: Key, value: Any) -> None:
        put(at(data, table), self.key, value)

    def show(self, value: Any) -> Typed:
        return [] if value is None else [" ".join(_text(value).splitlines())]

    def read(self, typed: Typed) -> Any:
        """Raises `ValueError` with the remedy."""
        return "".join(typed).strip() or None

    def is_changed(self, typed: Typed, stored: Any) -> bool:
        """A field that nobody touched must not respell its key, or lose what it can't show."""
        shown = self.show(stored)
        with suppress(ValueError):
            return not is_same(self.read(typed), self.read(shown))
        return [*filter(None, typed)] != [*filter(None, shown)]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else written(value)


def _lines(typed: Typed) -> list[str]:
    return [line.strip() for line in "\n".join(typed).split("\n") if line.strip()]


def _variable(text: str) -> str:
    """Its name, also where it is written as a shell would."""
    return re.sub(r"^\$\{?(\w+)\}?$", r"\1", text.strip())


class Variable(Line):
    def read(self, typed: Typed) -> Any:
        return _variable("".join(typed)) or None


class Number(Line):
    def read(self, typed: Typed) -> Any:
        text = super().read(typed)
        if text and not re.fullmatch(r"-?[0-9]{1,15}", text):
            raise ValueError("Write a whole number.")
        return text and int(text)


class Prose(Line):
    widget = "prose"

    def show(self, value: Any) -> Typed:
        return [] if value is None else [re.sub(r"\r\n?", "\n", _text(value))]

    def read(self, typed: Typed) -> Any:
        return text if (text := "".join(typed)).strip() else None


class Words(Line):
    """`options` are only suggested."""

    def show(self, value: Any) -> Typed:
        return [] if value is None else [", ".join(map(_text, as_list(value)))]

    def read(self, typed: Typed) -> Any:
        return list(dict.fromkeys(re.findall(r"[^\s,;]+", " ".join(typed)))) or None


class Limit(Words):
    """A list that limits something, so that an empty one differs from none."""

    NOTHING = "[]"

    def show(self, value: Any) -> Typed:
        return [self.NOTHING] if value == [] else super().show(value)

    def read(self, typed: Typed) -> Any:
        return [] if (words := super().read(typed)) == [self.NOTHING] else words


class Lines(Line):
    """One item on each line. One that a line can't hold as it is goes in TOML's quotes."""

    widget = "lines"

    def show(self, value: Any) -> Typed:
        return [] if value is None else ["\n".join(map(_quoted_if_odd, as_list(value)))]

    def read(self, typed: Typed) -> Any:
        return [_unquoted(line) for line in _lines(typed)] or None


def _quoted_if_odd(value: Any) -> str:
    text = _text(value)
    is_plain = text and text == text.strip() == _unquoted(text) and text.isprintable()
    return text if is_plain else written(text, one_line=True)


def _unquoted(text: str) -> str:
    with suppress(TOMLDecodeError):
        if text.startswith('"') and text.endswith('"'):
            return str(parse(text))
    return text


class Pairs(Line):
    widget = "lines"

    def show(self, value: Any) -> Typed:
        pairs = value.items() if isinstance(value, dict) else ()
        return ["\n".join(f"{key}={_quoted_if_odd(each)}" for key, each in pairs)]

    def read(self, typed: Typed) -> Any:
        pairs = {}
        for number, line in enumerate(_lines(typed), 1):
            # A header may be written with a colon, but a variable's name may hold one.
            matches = (re.fullmatch(rf"([^\s={mark}]+)\s*{mark}\s*(.*)", line) for mark in "=:")
            if not (found := next(filter(None, matches), None)):
                raise ValueError(f"Write line {number} like {self.example}.")
            if found[1] in pairs:
                raise ValueError(f"Line {number} repeats an earlier line's name. Keep one.")
            pairs[found[1]] = _unquoted(found[2])
        return pairs or None


class Headers(Pairs):
    def read(self, typed: Typed) -> Any:
        return {key: _variable(each) for key, each in (super().read(typed) or {}).items()} or None


class Variables(Headers):
    """Names, or where a server has another name for one, THEIRS=OURS."""

    def show(self, value: Any) -> Typed:
        if isinstance(value, dict):
            value = [key if key == each else f"{key}={each}" for key, each in value.items()]
        return [] if value is None else ["\n".join(map(_text, as_list(value)))]

    def read(self, typed: Typed) -> Any:
        lines = [_variable(line) for line in _lines(typed)]
        if not any("=" in line for line in lines):
            return lines or None
        return super().read([line if "=" in line else f"{line}={line}" for line in lines])


@dataclass
class Flag(Line):
    widget = "flag"
    default: bool = False

    def show(self, value: Any) -> Typed:
        return ["on"] if (self.default if value is None else value is True) else []

    def read(self, typed: Typed) -> Any:
        return None if bool(typed) == self.default else bool(typed)


class Choice(Line):
    """An option's value is TOML, or "" to leave the key out."""

    widget = "choice"

    def show(self, value: Any) -> Typed:
        return [] if value is None else [written(value, one_line=True)]

    def read(self, typed: Typed) -> Any:
        try:
            return parse(text) if (text := "".join(typed)) else None
        except TOMLDecodeError:
            raise ValueError("Choose one from the list.") from None


@dataclass
class Checks(Line):
    """A box for each option. With an `example`, others can be typed beside them."""

    widget = "checks"

    def show(self, value: Any) -> Typed:
        return [] if value is None else [_text(each) for each in as_list(value)]

    def read(self, typed: Typed) -> Any:
        parts = (it for each in typed for it in each.split(","))
        return sorted({each.strip() for each in parts} - {""}) or None

    def store(self, data: Data, table: Key, value: Any) -> None:
        """What stays keeps its order."""
        kept = [each for each in self.show(self.stored(data, table)) if each in (value or ())]
        super().store(data, table, list(dict.fromkeys([*kept, *(value or ())])) or None)


class Conditions(Line):
    """Rows of three values: an argument, a test, and what it is compared with."""

    widget = "conditions"
    TESTS: ClassVar = {
        "above": "is above",
        "below": "is below",
        "one_of": "is one of",
        "not_one_of": "is not one of",
    }

    def show(self, value: Any) -> Typed:
        rows = []
        for argument in names_at(value):
            for test in names_at(value, argument):
                compared = as_list(value[argument][test])
                rows += [argument, test, ", ".join(written(it, one_line=True) for it in compared)]
        return rows

    def rows(self, typed: Typed) -> list[tuple[str, str, str]]:
        rows = zip_longest(typed[::3], typed[1::3], typed[2::3], fillvalue="")
        return [(name.strip(), test, text.strip()) for name, test, text in rows if name or text]

    def read(self, typed: Typed) -> Any:
        conditions: Data = {}
        for argument, test, text in self.rows(typed):
            if not (argument and text and test in self.TESTS):
                raise ValueError("Give each condition an argument and a value, or clear both.")
            if test in conditions.setdefault(argument, {}):
                raise ValueError(
                    f"Two conditions say that {argument} {self.TESTS[test]}. Keep one."
                )
            values = _values(text)
            is_a_bound = test in ("above", "below")
            if is_a_bound and [type(each) for each in values] not in ([int], [float]):
                raise ValueError(f"Compare {argument} with a plain number, like 1000 or 99.5.")
            conditions[argument][test] = values[0] if is_a_bound else values
        return conditions or None


def _values(text: str) -> list[Any]:
    """A list between commas. Numbers, true and false are such, unless they are in quotes."""
    try:
        return [
            each if isinstance(each, str | float | int) else str(each)
            for each in parse(f"[{text}]")
        ]
    except TOMLDecodeError:
        if re.search('["“”]', text):
            raise ValueError(
                'Use straight quotes around every value, like "main", "dev".'
            ) from None
    parts = [each.strip() for each in text.split(",") if each.strip()]
    return parts if len(parts) < 2 else [value for each in parts for value in _values(each)]
