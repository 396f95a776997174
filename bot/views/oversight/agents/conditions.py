"""When a gate asks: a condition from agents.toml in words, or the name of the code that decides."""

import inspect
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from signoff.agents.definitions import memory_tools
from signoff.agents.definitions.approval import Approval, Policy
from signoff.agents.frameworks import approval_flags
from signoff.bot.config.agents_file.conditions import When
from signoff.bot.config.agents_file.tables import Condition
from signoff.bot.views.text import show_data


class Code(NamedTuple):
    """A function by name and place. Its `repr` could show a secret that was bound to it."""

    name: str
    place: str

    @classmethod
    def of(cls, function: object) -> "Code | None":
        """None for what is no function, such as a list of people."""
        while isinstance(function, partial):
            function = function.func
        if not callable(function):
            return None
        named = inspect.unwrap(function if inspect.isroutine(function) else type(function))
        name = getattr(named, "__qualname__", type(function).__name__).rpartition("<locals>.")[2]
        code = getattr(named, "__code__", None)
        place = f"{Path(code.co_filename).name}, line {code.co_firstlineno}" if code else ""
        return cls("lambda" if name == "<lambda>" else name, place)


class Clause(NamedTuple):
    argument: str
    relation: str  # Such as "is above".
    values: tuple[str, ...]


class Asks(NamedTuple):
    """When a gate asks. With nothing set, it always does."""

    clauses: tuple[Clause, ...] = ()  # All of them must hold.
    code: Code | None = None
    framework: str = ""  # It also asks if this framework wants approval and no other gate asks.
    framework_always_wants: bool = False

    @property
    def always(self) -> bool:
        return not (self.clauses or self.code or self.framework)


def when_it_asks(gate: Approval) -> Asks:
    return _unwrapped(gate.when)


def _unwrapped(when: Policy | None) -> Asks:
    """Signoff wraps the conditions of memory tools and of frameworks' tools in its own."""
    if when is None:
        return Asks()
    if isinstance(when, When):
        conditions = when.conditions.items()
        return Asks(tuple(it for name, each in conditions for it in _clauses(name, each)))
    if isinstance(when, partial) and getattr(when.func, "__module__", "") == memory_tools.__name__:
        return _unwrapped(when.args[-1])
    if inspect.isfunction(when) and when.__module__ == approval_flags.__name__:
        wrapped = inspect.getclosurevars(when).nonlocals
        given = _unwrapped(wrapped["given"][0].when) if wrapped["given"] else Asks()
        always = wrapped["their_flag"].asks == "always"
        return given._replace(framework=wrapped["engine"], framework_always_wants=always)
    return Asks(code=Code.of(when))


def _clauses(argument: str, condition: Condition) -> Iterator[Clause]:
    for relation, limit in (("is above", condition.above), ("is below", condition.below)):
        if limit is not None:
            yield Clause(argument, relation, (show_data(limit).removesuffix(".0"),))
    for values, one, many in (
        (condition.one_of, "is", "is one of"),
        (condition.not_one_of, "is not", "is none of"),
    ):
        if values:
            yield Clause(argument, many if values[1:] else one, tuple(map(_shown, values)))


def _shown(value: object) -> str:
    try:
        return show_data(value)
    except TypeError:  # TOML has dates, and JSON has none.
        return str(value)
