"""A tool's arguments: their schema, their validation, and the exact form that people approve."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

from pydantic import BaseModel, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_core import to_jsonable_python

from signoff.agents.arguments.equality import is_flat, is_same
from signoff.agents.errors import InvalidArguments
from signoff.agents.limits import MAX_ARGUMENT_CHARS, MAX_ARGUMENT_DEPTH
from signoff.agents.schemas.masking import Masker
from signoff.agents.schemas.secret_places import SecretPlaces
from signoff.agents.schemas.subschemas import Subschemas, by_name
from signoff.client import strict_json

JsonObject = dict[str, Any]
_TOO_DEEP = f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} levels deep"


class NotFinite(InvalidArguments):
    """A number is infinite or NaN, however it was spelt."""


@dataclass(frozen=True)
class Arguments:
    """Validated arguments. A Python function's defaults are included, and a schema's are not."""

    values: dict[str, Any]  # What the function receives.
    stored: JsonObject  # The same as JSON, with secrets in the clear.
    secrets: tuple[str, ...]
    stated_defaults: JsonObject = field(default_factory=dict)  # Never sent.
    # Validates again, for values that `deepcopy` may fail on, such as an iterator.
    revalidate: Callable[[], dict[str, Any]] | None = field(default=None, compare=False)

    @property
    def namespace(self) -> SimpleNamespace:
        """The arguments as attributes: a copy, so that a policy can't change what was approved.

        Reading an argument that was left out gives the default that its schema states, since the
        server is likely to use that. `vars()` has only what is sent.
        """
        defaults = self.stated_defaults
        values = self.revalidate() if self.revalidate else _copied(self.values)
        if not defaults:
            return SimpleNamespace(**values)

        class WithDefaults(SimpleNamespace):
            def __getattr__(self, name: str) -> Any:
                if name in defaults:
                    return deepcopy(defaults[name])
                raise AttributeError(f"The call has no argument {name}")

        return WithDefaults(**values)


def _copied(values: dict[str, Any]) -> dict[str, Any]:
    return dict(values) if is_flat(values) else deepcopy(values)


class Parameters(ABC):
    """What a tool accepts."""

    context_name: str | None = None  # The parameter that takes a `ToolContext`.

    def __init__(
        self, schema: JsonObject, matches: Callable[[str, str], bool] | None = None
    ) -> None:
        self.schema = schema
        self.subschemas = Subschemas(schema)
        self._places = SecretPlaces(self.subschemas, matches)
        self.has_secrets = bool(self._places)
        self.secret_names = self._places.names()
        self.fingerprint = hashlib.sha256(json.dumps(schema).encode()).hexdigest()[:8]

    @cached_property
    def public_schema(self) -> JsonObject:
        """For models and clients. If it marks secrets, only arguments' harmless defaults stay."""
        if not self.has_secrets:
            return self.schema
        schema = deepcopy(self.schema)
        named = {key: it for key, it in schema["properties"].items() if isinstance(it, dict)}
        defaults = {key: it["default"] for key, it in named.items() if "default" in it}
        masked = self.mask(defaults)
        harmless = {id(named[key]) for key, default in defaults.items() if masked[key] == default}
        for part in Subschemas(schema).parts.values():
            if id(part) not in harmless:
                cast(JsonObject, part).pop("default", None)
        return schema

    @cached_property
    def declared(self) -> dict[str, JsonObject]:
        """Each argument's schema, by its name."""
        parts = reversed(self.subschemas.applying([self.schema]))
        named = (each for part in parts for each in by_name(part, "properties").items())
        return {name: part if isinstance(part, dict) else {} for name, part in named}

    def parse(self, text: str) -> Arguments:
        """Validate arguments as they were written."""
        read_json_object(text)
        return self._validate(text)

    @abstractmethod
    def _validate(self, text: str) -> Arguments: ...

    def restore(self, stored: JsonObject) -> Arguments:
        """Validate stored arguments again, and refuse them if they no longer mean the same."""
        arguments = self._validate(json.dumps(stored, ensure_ascii=False))
        now = arguments.stored
        changed = [name for name in now if name not in stored or now[name] != stored[name]]
        if changed:
            raise InvalidArguments(dict.fromkeys(changed, "would differ from what people saw"))
        return arguments

    def for_review(self, arguments: Arguments) -> Arguments:
        """Refuse arguments whose stored form would not give the tool these same values."""
        with suppress(InvalidArguments):
            if is_same(self.restore(arguments.stored).values, arguments.values):
                return arguments
        problem = (
            "These arguments change when validated a second time, so nobody can approve them. "
            "The tool's author can move that conversion from the validator into the tool"
        )
        raise InvalidArguments({"": problem})

    def can_leave_out(self, name: str) -> bool:
        """Whether a call may omit this argument. With type hints, every one gets a value."""
        return False

    def is_optional(self, name: str) -> bool:
        """Whether clearing this argument omits it, because it may be omitted and can't be null."""
        return False

    def left_out(self, stored: JsonObject) -> dict[str, Any]:
        """The schema's default for each argument that isn't sent, masked if it is secret."""
        return {}

    def secrets_in(self, data: Any) -> tuple[str, ...]:
        if not self.has_secrets:
            return ()
        return tuple(dict.fromkeys(self._places.hide_or_hide_all(data)[1]))

    def mask(self, stored: JsonObject) -> JsonObject:
        """A copy with MASK at each secret place that isn't null or empty.

        An ordinary value stays, even if it equals a secret.
        """
        if not self.has_secrets:
            return _copied(stored)
        masked = self._places.hide_or_hide_all(stored)[0]
        if not isinstance(masked, dict):
            return dict.fromkeys(stored, masked)
        return Masker(self._unplaced_secrets(stored)).arguments(masked)

    def _unplaced_secrets(self, stored: JsonObject) -> set[str]:
        """The secrets that only their types reveal, such as one stored under a second alias."""
        return set()


def read_json(text: str) -> Any:
    """Parse JSON, refusing whatever two parsers could read in two ways."""
    if len(text) > MAX_ARGUMENT_CHARS:
        raise InvalidArguments({"": f"The arguments are over {MAX_ARGUMENT_CHARS:,} characters"})
    try:
        _check_depth(data := strict_json.parse(text), MAX_ARGUMENT_DEPTH)
    except RecursionError:
        raise InvalidArguments({"": _TOO_DEEP}) from None
    except ValueError as error:
        raise InvalidArguments({"": f"Not valid JSON: {error}"}) from None
    return data


def read_json_object(text: str) -> JsonObject:
    data = read_json(text)
    if not isinstance(data, dict):
        raise InvalidArguments({"": "The arguments must be a JSON object"})
    return data


def _check_depth(value: Any, levels_left: int) -> None:
    if isinstance(value, dict | list):
        if not levels_left:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels_left - 1)


def exact_json(name: str, value: Any) -> Any:
    """Like pydantic's JSON mode, but secrets are kept and sets have one order in every process."""
    if type(value) in (int, bool) or (type(value) is str and value.isascii()):
        return value
    if isinstance(value, SecretStr | SecretBytes | Secret):
        return exact_json(name, value.get_secret_value())
    if isinstance(value, BaseModel):
        return exact_json(name, value.model_dump(by_alias=True))
    if isinstance(value, dict):
        items = {_revealed(key): exact_json(name, item) for key, item in value.items()}
        return to_jsonable_python(items)
    if isinstance(value, list | tuple | deque):
        return [exact_json(name, item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((exact_json(name, item) for item in value), key=json.dumps)
    if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
        raise NotFinite({name: "Input should be a finite number"})
    try:
        return to_jsonable_python(value)
    except ValueError:
        raise InvalidArguments({name: "Input can't be written as JSON"}) from None


def _revealed(key: Any) -> Any:
    return key.get_secret_value() if isinstance(key, SecretStr | SecretBytes | Secret) else key


def problems_of(error: ValidationError) -> dict[str, str]:
    """The first problem of each argument. The input is left out, since it may be a secret."""
    problems: dict[str, str] = {}
    for problem in error.errors(include_input=False):
        name, *inside = map(str, problem["loc"] or [""])
        message = problem["msg"].removeprefix("Value error, ")
        problems.setdefault(name, f"{'.'.join(inside)}: {message}" if inside else message)
    return problems
