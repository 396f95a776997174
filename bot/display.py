"""Shows other people's text so that what is seen is what is there, in Slack and in a terminal."""

import json
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import regex

from bot.unseen import spelled_out
from bot.unseen import visible as visible

_MOST_DIGITS = 400  # Enough for any float.
_WITH_EXPONENT = regex.compile(r"-?\d(\.\d+)?E[+-]\d{1,18}", regex.ASCII)  # As a Decimal is stored.
_NUMBER = regex.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?", regex.ASCII)
_SPELLING = regex.compile(r"<(?=U\+[0-9A-F]{4,6}>)")
# They pass for a plain space, or for nothing at the end of a line. The ideographic one is wider.
_BLANKS = regex.compile(r"(?V1)[\p{Zs}--[ \u3000]]|(?<![\p{Zs}\t])[\p{Zs}\t]++(?=\n)")
_MIXED_SCRIPTS = regex.compile(
    r"\p{Latin}\p{M}*+[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\p{M}*+\p{Latin}"
)
_JSON_TOKEN = regex.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.e+-]*')


def units(text: str) -> int:
    """Length in UTF-16 units, the strictest way that Slack might count."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def head(text: str, limit: int) -> str:
    """As much of the start as fits in `limit` units."""
    return text[:limit].encode("utf-16-le", "replace")[: 2 * limit].decode("utf-16-le", "ignore")


def one_line(text: str, limit: int | None = None) -> str:
    line = visible(" ".join(text.split()))
    return line if limit is None or units(line) <= limit else f"{head(line, limit - 8)}… (cut)"


def show_value(value: Any, *, is_decimal: bool = False) -> str:
    """An argument's value, unlike any other. Text is bare, unless it could be misread so."""
    if isinstance(value, str):
        if is_decimal and _NUMBER.fullmatch(value):
            return _written_out(value)
        if _reads_as_itself(value):
            return _with_blanks_spelled_out(value)
    return show_data(value, indent=None if len(show_json(value)) <= 60 else 2)


def show_fact(fact: str) -> str:
    """Code has made it text already, so its type is not in question. A number is written out."""
    if _WITH_EXPONENT.fullmatch(number := fact.strip('"').replace("e", "E")):
        return _written_out(number)
    return visible(fact) if fact.strip() else show_json(fact)


def show_data(value: Any, indent: int | None = None) -> str:
    """JSON for people: numbers are written out, and text that could mislead has a note."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _with_blanks_spelled_out(_JSON_TOKEN.sub(_show_token, text))


def show_arguments(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={show_data(value)}" for name, value in arguments.items())


def show_json(value: Any) -> str:
    """Plain JSON, which parses back to the value."""
    return json.dumps(value, ensure_ascii=False)


def _reads_as_itself(text: str) -> bool:
    """Nothing else is shown so, since whatever isn't bare text is a JSON word or starts as JSON."""
    is_json_word = text in ("true", "false", "null") or _NUMBER.fullmatch(text)
    if is_json_word or not text or text != text.strip() or text[0] == '"' or _SPELLING.search(text):
        return False
    if text[0] in "[{" and text[-1] in "]}":
        return False
    has_unclear_tab = "\t" in text and "\n" not in text
    return not (has_unclear_tab or any(_notes(text)))


def _show_token(token: regex.Match[str]) -> str:
    if not token[0].startswith('"'):
        if "e" not in token[0]:
            return token[0]
        digits = _written_out(token[0])
        return digits if "." in digits else f"{digits}.0"  # It is a float, and not that integer.
    quoted = _SPELLING.sub(r"\\u003c", token[0])  # Or it would pass for what it spells.
    notes = "; ".join(_notes(json.loads(token[0])))
    return f"{quoted} ({notes})" if notes else quoted


def _notes(text: str) -> Iterator[str]:
    if _WITH_EXPONENT.fullmatch(text):
        yield _written_out(text)
    if text.isascii():
        return
    if not unicodedata.is_normalized("NFC", text):
        yield "not in Unicode's composed form"
    if _MIXED_SCRIPTS.search(text):
        yield "mixes Latin with Greek or Cyrillic letters"


def _written_out(number: str) -> str:
    exact = Decimal(number)
    if (size := exact.adjusted()) > _MOST_DIGITS:
        return f"{number}, a number of {size + 1:,} digits"
    return f"{number}, almost zero" if size < -_MOST_DIGITS else f"{exact:f}"


def _with_blanks_spelled_out(text: str) -> str:
    return _BLANKS.sub(spelled_out, visible(text))
