"""The type of an argument whose hint says too little, taken from its value."""

from functools import lru_cache
from typing import Annotated, Any, Union, get_args, get_origin

from typing_extensions import TypedDict


def narrowed(hint: Any, value: Any) -> Any:
    """The value's own type, with whatever the hint is annotated with."""
    if get_origin(hint) is Annotated:
        return Annotated[type_of(value), *get_args(hint)[1:]]
    return type_of(value)


def type_of(value: Any) -> Any:
    """As in `list[Path]`. A container of plain JSON stays open, so an edit can add anything."""
    kind: Any = type(value)
    if value is None:
        return Any
    if _is_json(value):
        return kind
    if kind in (list, set, frozenset):
        return kind[_any_of(value)]
    if kind is tuple:
        hints = tuple(map(type_of, value))
        return kind[hints[0], ...] if len(set(hints)) == 1 else kind[hints]
    if kind is dict and all(type(key) is str for key in value):
        return _record(tuple((key, type_of(each)) for key, each in value.items()))
    if kind is dict:
        return dict[_any_of(value), _any_of(value.values())]  # type: ignore[misc]
    return kind


def _any_of(values: Any) -> Any:
    hints = dict.fromkeys(None if each is None else type_of(each) for each in values)
    return Union[tuple(hints)] if hints else Any  # noqa: UP007


@lru_cache  # So that rows of one shape have one type.
def _record(fields: tuple[tuple[str, Any], ...]) -> Any:
    return TypedDict("Record", dict(fields))  # type: ignore[operator]


def _is_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_json(each) for key, each in value.items())
    if type(value) is list:
        return all(map(_is_json, value))
    return value is None or type(value) in (str, int, float, bool)
