"""Shows other people's text so that what is seen is what is there, in Slack and in a terminal."""

import json
import re
import unicodedata
from typing import Any

_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_JOINERS = "\u200c\u200d\ufe0e\ufe0f"  # Ordinary in emoji and in many scripts.
# Letters and marks by category, yet blank: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
)


def visible(text: str) -> str:
    """Spell out controls, direction overrides and other characters that draw nothing."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    return "".join(
        f"<U+{ord(char):04X}>" if _is_unseen(char, text[index - 1 : index]) else char
        for index, char in enumerate(text)
    )


def _is_unseen(char: str, previous: str) -> bool:
    if char in "\n\t" or (char in _JOINERS and not previous.isascii()):
        return False
    return unicodedata.category(char) in _UNSEEN or bool(_BLANK.match(char))


def units(text: str) -> int:
    """Length in UTF-16 units, the strictest way that Slack might count."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def head(text: str, limit: int) -> str:
    """As much of the start as fits in `limit` units."""
    return text[:limit].encode("utf-16-le", "replace")[: 2 * limit].decode("utf-16-le", "ignore")


def one_line(text: str, limit: int | None = None) -> str:
    line = visible(" ".join(text.split()))
    return line if limit is None or units(line) <= limit else f"{head(line, limit - 8)}… (cut)"


def show_value(value: Any, indent: int | None = 2) -> str:
    """An argument's value. Text is bare, unless that would hide where it starts and ends."""
    if isinstance(value, str) and value and value == value.strip():
        return visible(value)
    compact = json.dumps(value, ensure_ascii=False)
    return visible(
        compact if len(compact) <= 60 else json.dumps(value, ensure_ascii=False, indent=indent)
    )


def show_arguments(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={show_json(value)}" for name, value in arguments.items())


def show_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
