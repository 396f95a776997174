"""JSON that every parser reads in one way. The server reads a call's arguments with it too."""

import json
import math
from decimal import Decimal, InvalidOperation
from typing import Any


def parse(text: str) -> Any:
    """Raises a ValueError that says what is wrong, or a RecursionError."""
    data = json.loads(
        text, object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite
    )
    try:
        json.dumps(data, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a character") from None
    return data


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"the key {key!r} appears twice")
        data[key] = value
    return data


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    try:
        exact = Decimal(text)
    except InvalidOperation:
        raise ValueError("a number has an exponent that is out of range") from None
    # Seventeen digits is how some programs write an ordinary float.
    if (exact and not number) or len(exact.normalize().as_tuple().digits) > 17:
        raise ValueError("a number has more digits than can be kept, so write it as a string")
    return number
