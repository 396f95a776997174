"""A few combinators for describing JSON, each raising at the first thing that is wrong."""

import math
import re
from collections.abc import Callable
from typing import Any

Check = Callable[[Any, str], None]


class Mismatch(Exception):
    """A payload doesn't fit its schema. The message says where, and what is wrong."""


def require(holds: object, path: str, problem: str) -> None:
    if not holds:
        raise Mismatch(f"{path} {problem}")


def flag(value: Any, path: str) -> None:
    require(isinstance(value, bool), path, "must be true or false")


def number(value: Any, path: str) -> None:
    require(type(value) in (int, float) and math.isfinite(value), path, "must be a number")


def integer(least: int, most: int) -> Check:
    def check(value: Any, path: str) -> None:
        fits = type(value) is int and least <= value <= most
        require(fits, path, f"must be an integer from {least} to {most}")

    return check


def string(most: int, least: int = 1) -> Check:
    def check(value: Any, path: str) -> None:
        require(isinstance(value, str), path, "must be a string")
        problem = f"must have {least} to {most} characters, not {len(value)}"
        require(least <= len(value) <= most, path, problem)

    return check


def matching(pattern: str) -> Check:
    def check(value: Any, path: str) -> None:
        fits = isinstance(value, str) and re.fullmatch(pattern, value)
        require(fits, path, f"must be a string matching {pattern}, not {value!r}")

    return check


def array(item: Check, most: int = 10_000, least: int = 1) -> Check:
    def check(value: Any, path: str) -> None:
        require(isinstance(value, list), path, "must be an array")
        problem = f"must have {least} to {most} items, not {len(value)}"
        require(least <= len(value) <= most, path, problem)
        for index, each in enumerate(value):
            item(each, f"{path}/{index}")

    return check


def record(required: dict[str, Check], *rules: Check, **optional: Check) -> Check:
    """Checks for an object with these keys and no others. `rules` run once its parts pass."""
    known = required | optional

    def check(value: Any, path: str) -> None:
        require(isinstance(value, dict), path, "must be an object")
        for key in required:
            require(key in value, path, f"needs {key}")
        for key, each in value.items():
            require(key in known, path, f"has the unknown property {key}")
            known[key](each, f"{path}/{key}")
        for rule in rules:
            rule(value, path)

    return check


def typed(**kinds: Check) -> Check:
    """An object whose `type` chooses how the rest of it is checked."""

    def check(value: Any, path: str) -> None:
        require(isinstance(value, dict), path, "must be an object")
        kind = str(value.get("type"))
        require(kind in kinds, path, f"has the type {kind}, not one of {', '.join(kinds)}")
        kinds[kind]({key: each for key, each in value.items() if key != "type"}, path)

    return check


def distinct(items: list[dict[str, Any]], key: str, path: str) -> None:
    values = [item[key] for item in items if key in item]
    for value in values:
        require(values.count(value) == 1, path, f"repeats the {key} {value}")
