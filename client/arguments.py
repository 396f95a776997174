"""A function's arguments as the JSON that a card shows, and approved JSON as arguments again."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from typing import Any

from pydantic import (
    BaseModel,
    PydanticUserError,
    Secret,
    SecretBytes,
    SecretStr,
    TypeAdapter,
    ValidationError,
)
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from signoff.client.errors import ClientError
from signoff.client.exchange import encode
from signoff.client.hints import narrowed

_SECRETS = (SecretStr, SecretBytes, Secret)


class Argument:
    """One argument. It is refused unless its JSON alone gives the same value again."""

    def __init__(self, name: str, hint: Any, value: Any) -> None:
        self.name = name
        remedy = "Give it a type that fits in JSON, or name it in hidden=[…]"
        with _refusing(f"The argument {name} can't be shown for approval", remedy):
            try:
                self._declared = _adapter({name: hint})
                is_secret = _has_marks(self._declared)
            except PydanticUserError:  # Such as a protocol, or a class that pydantic doesn't know.
                self._declared, is_secret = _adapter({name: Any}), False
            else:
                given = self._validated(self._declared, value)
                with suppress(Exception):
                    self._take(hint, self._declared, given)
                    return
            # The hint leaves open what the JSON means, as `str | Path` and `dict[str, Any]` do.
            hint = narrowed(hint, value)
            adapter = _adapter({name: hint})
            self._take(hint, adapter, self._validated(adapter, value))
            self.has_unmarked_secret |= is_secret

    def _take(self, hint: Any, adapter: TypeAdapter[Any], given: Any) -> None:
        self.hint, self._adapter = hint, adapter
        leaves: list[Any] = []
        self.json = json.loads(encode(_as_json(self._dump(given), leaves)))
        # A copy that nobody else holds, so nothing can change it during the wait.
        self._value = self._read(self.json)
        if not (self._value == given and _shows(self.json, self._dump(self._value))):
            raise ClientError("its JSON would give another value")
        _keep_unset(given, self._value)
        # pydantic marks SecretStr and SecretBytes in a schema, but not Secret[…].
        has_marks = _has_marks(adapter)
        secrets = (each for each in leaves if isinstance(each, _SECRETS))
        self.has_unmarked_secret = any(isinstance(it, Secret) or not has_marks for it in secrets)
        times = (each for each in leaves if isinstance(each, datetime | time))
        self.has_naive_time = any(each.tzinfo is None for each in times)

    def approved(self, data: Any) -> Any:
        """The value to call the function with."""
        if encode(data) == encode(self.json):
            return self._value
        with _refusing(f"The edit of {self.name} can't be run as it was approved", "Nothing ran"):
            if not _shows(data, self._dump(value := self._read(data))):
                raise ClientError("its type would change it")
            if self._declared is not self._adapter:
                self._validated(self._declared, value)
        _keep_unset(self._value, value)
        return value

    def _validated(self, adapter: TypeAdapter[Any], value: Any) -> Any:
        return adapter.validate_python({self.name: value}, by_alias=True, by_name=True)[self.name]

    def _dump(self, value: Any) -> Any:
        dumped = self._adapter.dump_python(
            {self.name: value}, by_alias=False, round_trip=True, warnings=False
        )
        return dumped[self.name]

    def _read(self, data: Any) -> Any:
        text = encode({self.name: data})
        return self._adapter.validate_json(text, by_alias=False, by_name=True)[self.name]


class _WithoutTimeFormats(GenerateJsonSchema):
    """JSON Schema's formats demand an offset, which a naive time lacks."""

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": "string"}

    time_schema = datetime_schema


def schema_of(arguments: list[Argument], secret: list[str]) -> dict[str, Any]:
    """What an edit must fit. The server masks whatever is `writeOnly`."""
    adapter = _adapter({each.name: each.hint for each in arguments})
    is_naive = any(each.has_naive_time for each in arguments)
    generator = _WithoutTimeFormats if is_naive else GenerateJsonSchema
    schema = adapter.json_schema(by_alias=False, schema_generator=generator)
    for each in arguments:
        part = schema["properties"][each.name]
        part.pop("title", None)
        if each.has_unmarked_secret or each.name in secret:
            part["writeOnly"] = True
    return schema | {"required": [each.name for each in arguments], "additionalProperties": False}


def _adapter(hints: dict[str, Any]) -> TypeAdapter[Any]:
    return TypeAdapter(TypedDict("Arguments", hints))  # type: ignore[operator]


def _has_marks(adapter: TypeAdapter[Any]) -> bool:
    return "writeOnly" in json.dumps(adapter.json_schema(by_alias=False))


@contextmanager
def _refusing(what: str, remedy: str) -> Iterator[None]:
    """No error quotes the value or keeps its cause, since it may be a secret."""
    try:
        yield
        return
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        is_theirs = first["type"] in ("value_error", "assertion_error")  # Its words may quote it.
        words = "a validator refused it" if is_theirs else first["msg"]
        why = f"{'.'.join(map(str, first['loc']))}: {words}"
    except PydanticUserError as error:
        why = error.message.split(". ")[0]
    except ClientError as error:
        why = str(error).rstrip(".")
    except Exception as error:  # From a type's own validator, serializer or comparison.
        why = f"converting it raised {type(error).__name__}"
    raise ClientError(f"{what} ({why}). {remedy}.") from None


def _as_json(value: Any, leaves: list[Any]) -> Any:
    """Like pydantic's JSON mode, but secrets stay intact. Each single value joins `leaves`."""
    if isinstance(value, _SECRETS):
        leaves.append(value)
        return _as_json(value.get_secret_value(), leaves)
    if isinstance(value, dict):
        return to_jsonable_python({key: _as_json(it, leaves) for key, it in value.items()})
    if isinstance(value, set | frozenset):
        return sorted((_as_json(each, leaves) for each in value), key=json.dumps)
    if isinstance(value, list | tuple | deque):
        return [_as_json(each, leaves) for each in value]
    leaves.append(value)
    return to_jsonable_python(value)


def _shows(data: Any, value: Any) -> bool:
    """Whether JSON says this value, in any spelling: 1.5 and "1.50" are one Decimal."""
    if isinstance(value, _SECRETS):
        return _shows(data, value.get_secret_value())
    if data == _as_json(value, []):
        return True
    if isinstance(value, dict):
        items = dict(zip(to_jsonable_python(dict.fromkeys(value)), value.values(), strict=True))
        is_alike = isinstance(data, dict) and data.keys() <= items.keys()
        return is_alike and all(_shows(each, items[key]) for key, each in data.items())
    if isinstance(value, set | frozenset | list | tuple | deque):
        if not isinstance(data, list) or len(data) != len(value):
            return False
        if isinstance(value, set | frozenset):
            return all(any(_shows(each, member) for each in data) for member in value)
        return all(map(_shows, data, value))
    try:
        return bool(TypeAdapter(type(value)).validate_json(encode(data)) == value)
    except ValidationError:
        return False


def _keep_unset(old: Any, new: Any) -> None:
    """The card shows a model's defaults too, which must not turn `exclude_unset` into a wipe."""
    if isinstance(old, BaseModel) and type(old) is type(new):
        for name in type(old).model_fields:
            if name not in old.model_fields_set and getattr(old, name) == getattr(new, name):
                new.model_fields_set.discard(name)
            _keep_unset(getattr(old, name), getattr(new, name))
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() & new.keys():
            _keep_unset(old[key], new[key])
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        for pair in zip(old, new, strict=False):
            _keep_unset(*pair)
