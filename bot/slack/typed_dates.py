"""Reads the last day of an absence, as people type it."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil import parser

from signoff.agents.errors import Refused

_FILLERS = re.compile(r"\b(until|till|til|through|to|for|on|the)\b|[`\"'*_]|[.,;:]\s*$")
_NAMED = {"today": 0, "tomorrow": 1}
_LENGTH = re.compile(r"(\d{1,3})\s*(d|days?|w|weeks?)")
_DAY_OR_MONTH_FIRST = re.compile(r"\d{1,2}\s*[/.-]\s*\d")


def last_day(text: str, today: date) -> date:
    """A date, a weekday or a length. A date with no year is the next one of its kind."""
    words = " ".join(_FILLERS.sub(" ", text.lower()).split()).strip(",;: ")
    if words in _NAMED:
        return today + timedelta(days=_NAMED[words])
    if length := _LENGTH.fullmatch(words):
        return today + timedelta(days=int(length[1]) * (7 if length[2][0] == "w" else 1))
    if not (_DAY_OR_MONTH_FIRST.match(words) or words.isdecimal()):
        with suppress(ValueError, OverflowError):
            day = parser.parse(words, default=datetime.combine(today, time())).date()
            is_next_year = day < today and not re.search(r"\d{4}", words)
            return day.replace(year=day.year + 1) if is_next_year else day
    example = today + timedelta(days=7)
    raise Refused(f"Say until which day, like {example}, {example:%B} {example.day} or Friday.")
