"""Tells two versions of a policy's functions apart, in the same way in every process."""

import hashlib
from contextlib import suppress
from dataclasses import fields, is_dataclass
from decimal import Decimal
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from signoff.agents.definitions.approval import Approval

_DEPTH = 8
_CONSTANT = str | bytes | int | float | Decimal
_DATA_AT_START: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()


def code_digest(gate: Approval) -> str:
    """A digest of a gate's `when`, `approvers` and `exclude` functions, or "" if it has none."""
    options = gate.when, gate.approvers, gate.exclude
    functions = tuple(each if callable(each) else None for each in options)
    if not any(functions):
        return ""
    return hashlib.sha256(_describe(functions, _DEPTH).encode()).hexdigest()[:12]


def data_digest(gate: Approval) -> str:
    """A digest of the lists, dicts and sets that `approvers` names, as the process first saw them.

    What changes in them later is a rota. What differs from the start came with a deploy.
    """
    function: object = gate.approvers
    while isinstance(function, MethodType | partial):
        function = function.func if isinstance(function, partial) else function.__func__
    if not isinstance(function, FunctionType):
        return ""
    if function not in _DATA_AT_START:
        described = _describe(function, _DEPTH, with_data=True)
        digest = hashlib.sha256(described.encode()).hexdigest()[:12]
        _DATA_AT_START[function] = "" if described == _describe(function, _DEPTH) else digest
    return _DATA_AT_START[function]


def _describe(value: Any, depth: int, with_data: bool = False) -> str:
    """A value as text, without addresses or line numbers, which differ for the same code."""
    if isinstance(value, _CONSTANT):
        return repr(value)
    parts: Any = ()
    match value:
        case FunctionType():
            parts = value.__code__, value.__defaults__, *_used_by(value, with_data)
        case CodeType():
            parts = value.co_code, value.co_consts, value.co_names
        case MethodType():
            parts = [value.__func__]
        case partial():
            parts = value.func, value.args, value.keywords
        case frozenset():  # Its order differs from one process to the next.
            parts = sorted(_describe(each, 0) for each in value)
        case tuple() | list():
            parts = value
        case dict() | BaseModel():
            parts = dict(value).items()
        case _ if is_dataclass(value):
            parts = [getattr(value, each.name, None) for each in fields(value)]
    inside = (_describe(part, depth - 1, with_data) for part in parts) if depth else ()
    return f"{type(value).__name__}({', '.join(inside)})"


def _used_by(function: FunctionType, with_data: bool) -> list[Any]:
    """The constants and helpers that a function names. Lists, dicts and clients count as state."""
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It isn't set yet.
            named.append(cell.cell_contents)
    return [
        frozenset(each) if isinstance(each, set) else each
        for each in named
        if isinstance(each, _CONSTANT | tuple)
        or (with_data and isinstance(each, list | dict | set))
        or (isinstance(each, FunctionType) and each.__module__ == function.__module__)
    ]
