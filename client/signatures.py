"""A call of a gated function, split into what its card shows and what is passed on as it is."""

import inspect
from collections.abc import Callable, Collection
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic.fields import FieldInfo

from signoff.client.arguments import Argument
from signoff.client.errors import ClientError


class Signature:
    def __init__(self, function: Callable[..., Any], hidden: Collection[str]) -> None:
        self._signature = inspect.signature(function)
        self.parameters = self._signature.parameters
        inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
        self._globals = getattr(inner, "__globals__", {})
        owner = [name for name in list(self.parameters)[:1] if name in ("self", "cls")]
        self._hidden = {*hidden, *owner}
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

    def shown(self, bound: inspect.BoundArguments) -> list[Argument]:
        """`*args` is one list, and each of `**kwargs` is an argument of its own."""
        found = []
        for name, value in bound.arguments.items():
            parameter = self.parameters[name]
            if name in self._hidden:
                continue
            if parameter.kind is Parameter.VAR_KEYWORD:
                if clashes := value.keys() & self.parameters.keys() - {name}:
                    raise ClientError(f"A card can't show two arguments named {min(clashes)}.")
                named = ((key, each) for key, each in value.items() if key not in self._hidden)
                found += [Argument(key, self._hint(parameter, each), each) for key, each in named]
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                hints = [self._hint(parameter, each) for each in value]
                is_uniform = all(each == hints[0] for each in hints)
                items = (hints[0] if hints else self._hint(parameter, None), ...)
                found.append(Argument(name, tuple[items if is_uniform else tuple(hints)], value))  # type: ignore[misc]
            else:
                found.append(Argument(name, self._hint(parameter, value), value))
        return found

    def replace(self, bound: inspect.BoundArguments, approved: dict[str, Any]) -> None:
        for name, value in bound.arguments.items():
            if name in self._hidden:
                continue
            if self.parameters[name].kind is Parameter.VAR_KEYWORD:
                value.update({key: approved[key] for key in value.keys() - self._hidden})
            else:
                bound.arguments[name] = approved[name]

    def _hint(self, parameter: Parameter, value: Any) -> Any:
        """Read at each call, and alone, as another may name a type that only a checker imports."""
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            hint = get_type_hints(holder, self._globals, include_extras=True)["it"]
        except NameError:
            hint = Any
        if hint in (Parameter.empty, Any, object) or isinstance(hint, TypeVar):
            hint = Any if value is None else type(value)
        if isinstance(default := parameter.default, FieldInfo):
            return Annotated[hint | None if default.default is None else hint, default]
        return hint | None if default is None else hint
