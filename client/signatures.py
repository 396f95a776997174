"""A call of a gated function, split into what its card shows and what is passed on as it is."""

import inspect
from collections.abc import Callable, Collection, Iterator
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, Self, TypeVar, get_type_hints

from pydantic.fields import FieldInfo

from signoff.client.arguments import Argument
from signoff.client.errors import ClientError
from signoff.client.hints import type_of


class Signature:
    def __init__(self, function: Callable[..., Any], hidden: Collection[str]) -> None:
        self._signature = inspect.signature(function)
        self.parameters = self._signature.parameters
        inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
        self._globals = getattr(inner, "__globals__", {})
        self._hidden = hidden
        kinds = {each.kind: name for name, each in self.parameters.items()}
        self.keywords = kinds.get(Parameter.VAR_KEYWORD, "")  # The name of its `**kwargs`.

    def takes(self, name: str) -> bool:
        return name in self.parameters or bool(self.keywords)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            if isinstance(value, FieldInfo) and value is self.parameters[name].default:
                if value.is_required():
                    raise TypeError(f"missing a required argument: {name!r}")
                bound.arguments[name] = value.get_default(call_default_factory=True)
        return bound

    def split(self, bound: inspect.BoundArguments) -> tuple[list[Argument], list[str]]:
        """What the card shows, and the names that it says are not shown."""
        shown, left_off = [], []
        for name, parameter, value in self._named(bound):
            if name in self._hidden:
                left_off.append(name)
                continue
            try:
                shown.append(Argument(name, self._hint(parameter, value), value))
            except ClientError:
                if value is not parameter.default:
                    raise
                left_off.append(name)  # Such as a sentinel, which the caller didn't choose.
        return shown, left_off

    def call(
        self, bound: inspect.BoundArguments, approved: dict[str, Any], positional: int
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The approved call. What came by name goes by name, as a decorator below may expect."""
        for name, value in bound.arguments.items():
            if name in self._hidden:
                continue
            if name == self.keywords:
                value.update({key: approved[key] for key in value.keys() & approved.keys()})
            elif name in approved:
                bound.arguments[name] = approved[name]
        kinds = [each.kind for each in self.parameters.values()]
        fixed = kinds.count(Parameter.POSITIONAL_ONLY)
        if len(bound.args) > fixed + kinds.count(Parameter.POSITIONAL_OR_KEYWORD):
            return bound.args, bound.kwargs  # `*args` has values, so all before it are positional.
        count = max(positional, fixed)
        named = list(zip(self.parameters, bound.args, strict=False))[count:]
        return bound.args[:count], dict(named) | bound.kwargs

    def _named(self, bound: inspect.BoundArguments) -> Iterator[tuple[str, Parameter, Any]]:
        """`*args` is one list, and each of `**kwargs` is an argument of its own."""
        for place, (name, value) in enumerate(bound.arguments.items()):
            if name == self.keywords and name not in self._hidden:
                if clashes := value.keys() & self.parameters.keys() - {name}:
                    raise ClientError(f"A card can't show two arguments named {min(clashes)}.")
                yield from ((key, self.parameters[name], each) for key, each in value.items())
            elif place or not _is_owner(name, value):
                yield name, self.parameters[name], value

    def _hint(self, parameter: Parameter, value: Any) -> Any:
        """Read at each call, and alone, as another may name a type that only a checker imports."""
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            hint = get_type_hints(holder, self._globals, include_extras=True)["it"]
        except Exception:  # Python never evaluates it, so it may be anything.
            hint = Any
        is_rest = parameter.kind is Parameter.VAR_POSITIONAL
        if hint in (Parameter.empty, Any, object, Self) or isinstance(hint, TypeVar):
            hint = tuple[Any, ...] if is_rest and not value else type_of(value)
        elif is_rest:
            hint = tuple[hint, ...]  # type: ignore[valid-type]
        if isinstance(default := parameter.default, FieldInfo):
            return Annotated[hint | None if default.default is None else hint, default]
        return hint | None if default is None else hint


def _is_owner(name: str, value: Any) -> bool:
    """Whether a first argument is a method's object or class, and not data with such a name."""
    if name == "cls":
        return isinstance(value, type)
    return name == "self" and (isinstance(value, type) or type(value).__module__ != "builtins")
