"""Errors in the agents file. Each is one line: the key, what is wrong, and the remedy."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from signoff.agents.errors import DefinitionError

Key = tuple[str | int, ...]


class Mistake(DefinitionError):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{format_key(key)}: {problem}" if key else problem)
        self.key, self.problem = key, problem


def format_key(key: Key) -> str:
    """Returns a key as TOML writes it. Positions in a list count from one."""

    def part(name: str | int) -> str:
        if isinstance(name, int):
            return f"[{name + 1}]"
        is_bare = re.fullmatch(r"[A-Za-z0-9_-]+", name)
        return f".{name if is_bare else json.dumps(name, ensure_ascii=False)}"

    return "".join(map(part, key)).removeprefix(".")


@contextmanager
def errors_at(*key: str | int) -> Iterator[None]:
    """Turns a `DefinitionError` into a `Mistake` at this key."""
    try:
        yield
    except Mistake:
        raise
    except DefinitionError as error:
        raise Mistake(key, str(error)) from None


def require_defined(key: Key, name: str, section: str, known: Collection[str]) -> None:
    if name not in known:
        remedy = suggest(name, known) or "Add it."
        raise Mistake(key, f"there is no [{format_key((section, name))}]. {remedy}")


def suggest(name: str, known: Collection[str]) -> str:
    if near := get_close_matches(name.lower(), known, n=1):
        return f"Did you mean {near[0]}?"
    return f"Use one of: {', '.join(known)}." if known else ""
