"""Compares validated values, also those that have no equality of their own."""

import dataclasses
import inspect
import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any, cast

from pydantic import BaseModel, Secret, TypeAdapter

# What pydantic makes of an `Iterable`. It can be read only once.
LAZY: type = type(TypeAdapter(Iterable[Any]).validate_python(()))
_SCALARS = frozenset((str, int, float, bool, type(None)))

# A class, and an attribute that it keeps for itself and does not take as input.
Internal = tuple[type, Any]


def is_same(first: Any, second: Any) -> bool:
    """Whether two values hold the same input. Internals, such as private attributes, may differ."""
    return None not in differences(first, second)


def differences(first: Any, second: Any) -> set[Internal | None]:
    """The internal attributes that differ, and None if anything else does."""
    return set(_differences(first, second, set()))


def _differences(first: Any, second: Any, seen: set[tuple[int, int]]) -> Iterator[Internal | None]:
    if _equal(first, second) or (pair := (id(first), id(second))) in seen:
        return
    if type(first) is not type(second) or (parts := _parts(first)) is None:
        yield None
        return
    others = _parts(second) or {}
    for key in {**parts, **others}:
        in_both = key in parts and key in others
        found = _differences(parts[key], others[key], seen | {pair}) if in_both else iter([None])
        is_internal = _is_internal(first, key)
        yield from ((type(first), key) if is_internal else each for each in found)


def _equal(first: Any, second: Any) -> bool:
    try:
        return first is second or bool(first == second)
    except (ValueError, TypeError):  # An array compares item by item, and has no one answer.
        return not _parts(first) and pickle.dumps(first) == pickle.dumps(second)


def _parts(value: Any) -> Mapping[Any, Any] | None:
    """A value's parts by key, or None if only `==` can compare it."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    if isinstance(value, LAZY):
        return {}
    if isinstance(value, Secret):
        return {"value": value.get_secret_value()}
    if isinstance(value, BaseModel):
        return {**vars(value), **(value.model_extra or {}), **(value.__pydantic_private__ or {})}
    compares = any("__eq__" in vars(kind) for kind in type(value).__mro__[:-1])
    has_equality = compares and not dataclasses.is_dataclass(value)
    if has_equality or isinstance(value, Enum | type) or inspect.isroutine(value):
        return None
    state: Any = object.__getstate__(value)  # Its `__dict__`, or that and its slots.
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state


def _is_internal(value: Any, key: Any) -> bool:
    if isinstance(value, Mapping | list | tuple | deque | Secret):
        return False
    if isinstance(value, BaseModel):
        return key not in type(value).model_fields and key not in (value.model_extra or ())
    if dataclasses.is_dataclass(value):
        return not any(field.init and field.name == key for field in dataclasses.fields(value))
    return bool(key.startswith("_"))


def walk(value: Any) -> Iterator[Any]:
    """A value and everything inside it, through containers, models and dataclasses."""
    found, seen = [value], {id(value)}
    for each in found:  # It grows as it is walked.
        yield each
        if type(each) in _SCALARS:
            continue
        if isinstance(each, Mapping):
            inside = [*each, *each.values()]
        elif isinstance(each, list | tuple | deque | set | frozenset):
            inside = list(each)
        elif isinstance(each, BaseModel) or dataclasses.is_dataclass(each):
            inside = list((_parts(each) or {}).values())
        else:
            continue
        found += [item for item in inside if id(item) not in seen]
        seen.update(map(id, inside))


def is_flat(value: Any) -> bool:
    """Whether it is a dict of text, numbers and the like, as most arguments are."""
    return type(value) is dict and _SCALARS.issuperset(map(type, [*value, *value.values()]))


def has_lazy(value: Any) -> bool:
    return not is_flat(value) and any(isinstance(each, LAZY) for each in walk(value))


def materialize(value: Any) -> Any:
    """The value with a list for each lazy iterable. It may be changed in place."""
    if not has_lazy(value):
        return value
    if isinstance(value, LAZY):
        return [materialize(item) for item in cast(Iterable[Any], value)]
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(materialize, value))
    for key, item in list((_parts(value) or {}).items()):
        if isinstance(value, dict | list | deque):
            value[key] = materialize(item)
        elif not _is_internal(value, key):
            object.__setattr__(value, key, materialize(item))
    return value
