"""Shows other people's text so that what is seen is what is there, in Slack and in a terminal."""

import json
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import regex

from signoff.agents.journal.diffs import line_endings
from signoff.agents.numbers import written_out
from signoff.bot.views.invisible import spelled_out
from signoff.bot.views.invisible import visible as visible

CUT = "… (cut)"
_CARD_CHARS = 3000  # No card shows more of one value.
_WITH_EXPONENT = regex.compile(r"-?\d(\.\d+)?E[+-]\d{1,18}", regex.ASCII)  # As a Decimal is stored.
_NUMBER = regex.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?", regex.ASCII)
_LOOKS_SMALL = regex.compile(r"(?<![\w.])-?\d(\.\d+)?[eE]\+\d{1,18}\b", regex.ASCII)
_SPELLING = regex.compile(r"<(?=U\+[0-9A-F]{4,6}>)")
# They pass for a plain space, or for nothing at the end of a line. The ideographic one is wider.
_BLANKS = regex.compile(r"(?V1)[\p{Zs}--[ \u3000]]|(?<![\p{Zs}\t])[\p{Zs}\t]++(?=\n)")
_MIXED_SCRIPTS = regex.compile(
    r"\p{Latin}\p{M}*+[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\p{M}*+\p{Latin}"
)
_JSON_TOKEN = regex.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.e+-]*')


class Lines(NamedTuple):
    """Text for a code block, and notes for outside it on what a code block can't show."""

    text: str
    notes: list[str]


def units(text: str) -> int:
    """Length in UTF-16 units, the strictest way that Slack might count."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def head(text: str, limit: int) -> str:
    """As much of the start as fits in `limit` units."""
    return text[:limit].encode("utf-16-le", "replace")[: 2 * limit].decode("utf-16-le", "ignore")


def cut(text: str, limit: int) -> str:
    return text if units(text) <= limit else head(text, limit - 8) + CUT


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return visible(line) if limit is None else cut(visible(line[: 2 * limit]), limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show_value(value: Any, *, is_decimal: bool = False, whole: bool = True) -> str:
    """An argument's value, in a form that no other has. Text is quoted if it could be misread.

    Spelling out is slow. Unless `whole`, it is done only for as much as a card can show.
    """
    if isinstance(value, str) and is_decimal and _NUMBER.fullmatch(value):
        return written_out(value)
    if isinstance(value, str) and _reads_as_itself(value):
        text = value
    else:
        text = _annotated_json(value, indent=None if len(show_json(value)) <= 60 else 2)
    end = len(text) if whole else _CARD_CHARS
    return _with_blanks_spelled_out(text[:end]) + text[end:]


def show_inline(value: Any, limit: int, *, is_decimal: bool = False) -> str:
    """An argument's value on one line, cut to a limit."""
    shown = show_value(value, is_decimal=is_decimal, whole=False)
    if "\n" in shown:
        shown = _with_blanks_spelled_out(_annotated_json(value)[:_CARD_CHARS])
    return cut(shown, limit)


def show_fact(fact: str, *, whole: bool = True) -> str:
    """A fact's text, with invisible characters spelt out and any large number written out."""
    if not fact.strip():
        return show_json(fact)
    end = len(fact) if whole else _CARD_CHARS
    start = _LOOKS_SMALL.sub(lambda number: f"{number[0]} ({written_out(number[0])})", fact[:end])
    return visible(start) + fact[end:]


def has_lines(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value and not value.isspace()


def without_outer_breaks(text: str) -> Lines:
    """Text with plain line breaks, and none at either end."""
    notes = []
    if line_endings(text) == "CRLF":
        text = text.replace("\r\n", "\n")
        notes.append("The line endings are CRLF.")
    for verb, rest in (("Starts", text.lstrip("\n")), ("Ends", text.rstrip("\n"))):
        if breaks := len(text) - len(rest):
            amount = "a line break" if breaks == 1 else f"{breaks:,} line breaks"
            notes.append(f"{verb} with {amount}.")
    return Lines(text.strip("\n"), notes)


def first_line_shown(text: str) -> int:
    """The number of the line that `without_outer_breaks` starts at."""
    breaks = "\r\n" if line_endings(text) == "CRLF" else "\n"
    return 1 + text.count("\n", 0, len(text) - len(text.lstrip(breaks)))


def show_lines(value: str, *, whole: bool = True) -> Lines:
    """An argument of several lines. With its notes, it looks like no other value."""
    text, notes = without_outer_breaks(value)
    if text[0] in "[{" and text[-1] in "]}":
        notes.append("This is text, not a list or an object.")
    if "\t" in text:
        numbers = [n for n, line in enumerate(text.split("\n"), start=1) if "\t" in line]
        listed = f"line{'s' if numbers[1:] else ''} {', '.join(map(str, numbers))}"
        notes.append(f"Tabs in {len(numbers):,} lines." if numbers[8:] else f"Tabs in {listed}.")
    end = len(text) if whole else _CARD_CHARS
    return Lines(show_code(text[:end]) + text[end:], [*notes, *lookalike_notes(text)])


def show_code(text: str) -> str:
    """Text as it is, but for what would not be seen, or would pass for a character spelt out."""
    return _with_blanks_spelled_out(_SPELLING.sub("<U+003C>", text) + "\n")[:-1]


def lookalike_notes(text: str) -> list[str]:
    return [f"Note: {note}." for note in _notes(text)]


def show_data(value: Any) -> str:
    """JSON for people: numbers are written out, and text that could mislead has a note."""
    return _with_blanks_spelled_out(_annotated_json(value))


def show_arguments(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={show_data(value)}" for name, value in arguments.items())


def show_json(value: Any) -> str:
    """Plain JSON, which parses back to the value."""
    return json.dumps(value, ensure_ascii=False)


def _reads_as_itself(text: str) -> bool:
    """Whether text needs no quotes: it can't pass for a JSON word, or for the start of JSON."""
    is_json_word = text in ("true", "false", "null") or _NUMBER.fullmatch(text)
    if is_json_word or not text or text != text.strip() or text[0] == '"' or _SPELLING.search(text):
        return False
    if text[0] in "[{" and text[-1] in "]}":
        return False
    has_unclear_tab = "\t" in text and "\n" not in text
    return not (has_unclear_tab or any(_notes(text)))


def _annotated_json(value: Any, indent: int | None = None) -> str:
    return _JSON_TOKEN.sub(_show_token, json.dumps(value, ensure_ascii=False, indent=indent))


def _show_token(token: regex.Match[str]) -> str:
    if not token[0].startswith('"'):
        if "e" not in token[0]:
            return token[0]
        digits = written_out(token[0])
        return digits if "." in digits else f"{digits}.0"  # It is a float, and not that integer.
    quoted = _SPELLING.sub(r"\\u003c", token[0])  # Or it would pass for what it spells.
    notes = "; ".join(_notes(json.loads(token[0])))
    return f"{quoted} ({notes})" if notes else quoted


def _notes(text: str) -> Iterator[str]:
    if _WITH_EXPONENT.fullmatch(text):
        yield written_out(text)
    if text.isascii():
        return
    if not unicodedata.is_normalized("NFC", text):
        yield "not in Unicode's composed form"
    if _MIXED_SCRIPTS.search(text):
        yield "mixes Latin with Greek or Cyrillic letters"


def _with_blanks_spelled_out(text: str) -> str:
    return _BLANKS.sub(spelled_out, visible(text))
