"""The `where` of `ctx.earlier_calls`: which stored arguments have the values that a policy gives.

The index finds a value by its JSON. One that calls may have stored in several ways is left out of
that search, and compared by reading each call's.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic import ValidationError

from signoff.agents.arguments.argument_type import ArgumentType
from signoff.agents.arguments.equality import is_same, walk
from signoff.agents.arguments.input_form import readable_json
from signoff.agents.arguments.parameters import Parameters
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.definitions.type_hints import TypeHintParameters
from signoff.agents.errors import DefinitionError
from signoff.agents.journal.argument_filter import ArgumentFilter, comparable

# 17.5 is 17.50, and 10:00+01:00 is 09:00Z.
_HAS_SPELLINGS: tuple[type, ...] = (Decimal, datetime, time)
_unhinted_type = cache(ArgumentType)


class Where:
    """Refuses a filter that no call could match, since a total would then always be zero."""

    def __init__(self, where: Mapping[str, Any], tools: Sequence[AnyTool]) -> None:
        self._wanted = {name: _for_each_tool(name, value, tools) for name, value in where.items()}
        self.by_json = ArgumentFilter(
            {
                name: first.data
                for name, (first, *others) in self._wanted.items()
                if all(it.has_one_form and it.forms == first.forms for it in (first, *others))
            }
        )

    def matches(self, arguments: Mapping[str, Any]) -> bool:
        return all(any(it.is_in(arguments) for it in each) for each in self._wanted.values())


class _Wanted:
    """A value of one tool's argument. It may be given as the tool receives it, or as JSON."""

    def __init__(self, name: str, value: Any, parameters: Parameters | None) -> None:
        self._name, self._value = name, value
        # What a call that lacks the argument is taken to have had.
        self._default = parameters.declared.get(name, {}).get("default") if parameters else None
        self._type = _type_of(name, value, parameters)
        self.data = self._type.write(value) if self._type else readable_json(name, value)
        self.forms = {comparable(self.data)}
        self.is_of_another_type = False
        self._must_read = self._type is not None and not self._settle(self._type)
        self.has_one_form = len(self.forms) == 1 and not (self._must_read or self.is_in({}))

    def _settle(self, kind: ArgumentType) -> bool:
        """Validate the value, and say whether every call that had it stored one of `forms`."""
        try:
            self._value = kind.read(self.data)
            stored = kind.write(self._value)
            if not is_same(kind.read(stored), self._value):
                return False
        except ValidationError as error:
            # A validator may turn down its own output. None rightly finds nothing.
            is_by_type = all(each["type"].endswith("_type") for each in error.errors())
            self.is_of_another_type = is_by_type and not kind.runs_code and self.data is not None
            return False
        except Exception:  # Its validators take text alone, or need the other arguments.
            return False
        self.forms.add(comparable(stored))
        return not any(isinstance(each, _HAS_SPELLINGS) for each in walk(self._value))

    def is_in(self, arguments: Mapping[str, Any]) -> bool:
        stored = arguments.get(self._name, self._default)
        if comparable(stored) in self.forms:
            return True
        if self._type and self._must_read:
            with suppress(Exception):  # It was stored under another type.
                return is_same(self._type.read(stored), self._value)
        return False


def _type_of(name: str, value: Any, parameters: Parameters | None) -> ArgumentType | None:
    if isinstance(parameters, TypeHintParameters):
        return parameters.types.get(name)
    return next((_unhinted_type(name, it) for it in _HAS_SPELLINGS if isinstance(value, it)), None)


def _for_each_tool(name: str, value: Any, tools: Sequence[AnyTool]) -> list[_Wanted]:
    """Several agents may each have a tool of one name, and a removed tool has none."""
    takers = [tool.parameters for tool in tools if name in tool.parameters.declared]
    if not takers and any(tool.parameters.declared for tool in tools):
        raise DefinitionError(f"where= names {name}, which {tools[0].name} doesn't take.")
    wanted = [_Wanted(name, value, each) for each in takers] or [_Wanted(name, value, None)]
    for given in ({name: each.data} for each in wanted):
        if any(tool.parameters.mask(given) != given for tool in tools):
            raise DefinitionError(f"where= names {name}, which is a secret or holds one.")
    if all(each.is_of_another_type for each in wanted):
        raise DefinitionError(
            f"where= gives {name} a value of a type that {tools[0].name} doesn't take."
        )
    return wanted
