"""Tells two versions of a policy's functions apart, in the same way in every process."""

import hashlib
from contextlib import suppress
from dataclasses import fields, is_dataclass
from decimal import Decimal
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from pydantic import BaseModel

from signoff.agents.definitions.approval import Approval

_DEPTH = 8
_CONSTANT = str | bytes | int | float | Decimal


def code_digest(gate: Approval) -> str:
    """A digest of a gate's `when`, `approvers` and `exclude` functions, or "" if it has none."""
    options = gate.when, gate.approvers, gate.exclude
    functions = tuple(each if callable(each) else None for each in options)
    if not any(functions):
        return ""
    return hashlib.sha256(_describe(functions, _DEPTH).encode()).hexdigest()[:12]


def _describe(value: Any, depth: int) -> str:
    """A value as text, without addresses or line numbers, which differ for the same code."""
    if isinstance(value, _CONSTANT):
        return repr(value)
    parts: Any = ()
    match value:
        case FunctionType():
            parts = value.__code__, value.__defaults__, *_used_by(value)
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
    inside = (_describe(part, depth - 1) for part in parts) if depth else ()
    return f"{type(value).__name__}({', '.join(inside)})"


def _used_by(function: FunctionType) -> list[Any]:
    """The constants and helpers that a function names. Lists, dicts and clients count as state."""
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It isn't set yet.
            named.append(cell.cell_contents)
    return [
        each
        for each in named
        if isinstance(each, _CONSTANT | tuple)
        or (isinstance(each, FunctionType) and each.__module__ == function.__module__)
    ]
