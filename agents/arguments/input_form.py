"""Writes a validated value as its type reads it, which is often not how the type writes it.

Each field is there, under the name that validation wants. Computed fields and custom serializers
are left out.
"""

import dataclasses
import json
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from pydantic import AliasPath, BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import (
    PydanticSerializationUnexpectedValue,
    SchemaSerializer,
    SchemaValidator,
    core_schema,
)

from signoff.agents.arguments.equality import is_same
from signoff.agents.arguments.parameters import exact_json

Node = dict[str, Any]  # Of a pydantic core schema.
Change = Callable[[Node, str, bool], Node]  # Takes a field's name, and whether aliases are read.
_CHILD_KEYS = (
    *("schema", "items_schema", "keys_schema", "values_schema", "extras_schema", "definitions"),
    *("lax_schema", "strict_schema", "json_schema", "python_schema", "serialization"),
    *("steps", "choices", "fields"),
)
_ONLY_FOR_OUTPUT = (
    "computed_fields",
    "serialization_exclude",
    "serialization_exclude_if",
    "serialization_alias",
)
_FUNCTION_KEYS = ("function", "default_factory", "post_init", "custom_init", "discriminator")
_OPAQUE = ("function-plain", "is-instance")  # Only a custom serializer can write these.


class InputForm:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._schema = schema

    @cached_property
    def _serializer(self) -> SchemaSerializer:
        # Otherwise each model would be written by the serializer of its own class.
        return SchemaSerializer(_rebuilt(self._schema, _for_input), _use_prebuilt=False)

    def dump(self, value: Any, **options: Any) -> Any:
        """A value as Python data for `exact_json`. The options are those of `model_dump`."""
        return self._serializer.to_python(value, **{"by_alias": True, **options}, warnings=False)

    @cached_property
    def aliases(self) -> dict[str, list[AliasPath]]:
        """For each key that a dump can have, the places in the input that may stand for it."""
        found: dict[str, list[AliasPath]] = defaultdict(list)
        for name, node in self._nodes():
            found[_alias(node) or name] += _paths(node)
        return dict(found)

    def key_of(self, field: str) -> str:
        """The key that a dump has for a field of the outermost type."""
        outermost = self._schema.get("schema", self._schema)  # It may come with definitions.
        return _alias(outermost["fields"][field]) or field

    def runs_code(self) -> bool:
        """Whether validating calls any function: a validator, a default factory or a hook."""
        return any(node.get(key) for _, node in self._nodes() for key in _FUNCTION_KEYS)

    def _nodes(self) -> list[tuple[str, Node]]:
        found = []

        def note(node: Node, name: str, by_alias: bool) -> Node:
            found.append((name, node))
            return node

        _rebuilt(self._schema, note)
        return found

    def validator_by_schema(self) -> SchemaValidator | None:
        """A validator that also takes fields by name if their only alias is a path, or None.

        The JSON Schema can't tell of a path, so it gives the model that name.
        """
        named = []

        def add_name(node: Node, name: str, by_alias: bool) -> Node:
            if not _paths(node) or _alias(node):
                return node
            named.append(name)
            return node | {"validation_alias": [*(it.path for it in _paths(node)), [name]]}

        schema = _rebuilt(self._schema, add_name)
        return SchemaValidator(schema, _use_prebuilt=False) if named else None


def as_input(value: Any, **options: Any) -> Any:
    """Like `InputForm.dump`, where only the classes inside the value tell how it is read."""
    return _map_objects(value, lambda it: _form_of(it.__class__).dump(it, **options))


def readable_json(name: str, value: Any, adapter: TypeAdapter[Any] | None = None) -> Any:
    """JSON for a value that code gave: as its types write it, if they can read that back."""
    if adapter is None:
        written = _map_objects(value, lambda it: readable_json(name, it, _adapter(it.__class__)))
        return exact_json(name, written)
    with suppress(Exception):  # Whatever its serializers or validators raise.
        usual = exact_json(name, adapter.dump_python(value, by_alias=True, warnings=False))
        if is_same(adapter.validate_json(json.dumps(usual)), value):
            return usual
    return exact_json(name, InputForm(adapter.core_schema).dump(value))


def _map_objects(value: Any, write: Callable[[Any], Any]) -> Any:
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(type(value)):
        return write(value)
    if isinstance(value, dict):
        return {key: _map_objects(item, write) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [_map_objects(item, write) for item in value]
    if isinstance(value, set | frozenset):
        return _write_set(value, lambda item: _map_objects(item, write))
    return value


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(kind)
    except PydanticUserError:  # A dataclass with a field that pydantic doesn't know.
        return TypeAdapter(Any)


@cache
def _form_of(kind: type) -> InputForm:
    return InputForm(_adapter(kind).core_schema)


def _rebuilt(schema: Any, change: Change, name: str = "", by_alias: bool = True) -> Any:
    """A copy of a core schema, in which each node has been through `change`."""
    if isinstance(schema, list | tuple):
        return type(schema)(_rebuilt(each, change, "", by_alias) for each in schema)
    if not isinstance(schema, dict):
        return schema
    if not isinstance(schema.get("type"), str):  # Fields by name, or a union's members by tag.
        return {key: _rebuilt(each, change, key, by_alias) for key, each in schema.items()}
    by_alias = schema.get("config", {}).get("validate_by_alias", by_alias)
    node = {
        key: _rebuilt(each, change, "", by_alias) if key in _CHILD_KEYS else each
        for key, each in schema.items()
    }
    return change(node, node.get("name", name), by_alias)


def _for_input(node: Node, name: str, by_alias: bool) -> Node:
    node = {key: each for key, each in node.items() if key not in _ONLY_FOR_OUTPUT}
    if by_alias and (alias := _alias(node)):
        node["serialization_alias"] = alias
    if node.get("init") is False:
        node["serialization_exclude"] = True
    if _is_custom(node.get("serialization", {})) and node["type"] not in _OPAQUE:
        del node["serialization"]
    match node["type"]:
        case "default":
            node.pop("default_factory", None)  # What one made is never left out as a default.
        case "generator":  # It has been read into a list.
            node["type"] = "list"
        case "set" | "frozenset":  # pydantic would put the dumps, which may be dicts, in a set.
            node["serialization"] = _written_by(_write_set, node.get("items_schema"))
        case "json":
            node["serialization"] = _written_by(_write_json, node.get("schema"))
    return node


def _paths(field: Node) -> list[AliasPath]:
    alias = field.get("validation_alias") or []
    if isinstance(alias, str):
        return [AliasPath(alias)]
    is_one_path = alias and not isinstance(alias[0], list)
    return [AliasPath(*path) for path in ([alias] if is_one_path else alias)]


def _alias(field: Node) -> str | None:
    """A field's first alias that is a plain name, which is the one in the JSON Schema."""
    return next((str(each.path[0]) for each in _paths(field) if len(each.path) == 1), None)


def _is_custom(serialization: Node) -> bool:
    if "function" not in serialization:
        return serialization.get("type") == "any"
    return not str(getattr(serialization["function"], "__module__", "")).startswith("pydantic.")


def _written_by(function: Any, inner: Any) -> Any:
    schema = inner or core_schema.any_schema()
    return core_schema.wrap_serializer_function_ser_schema(function, schema=schema)


def _write_set(value: Any, write: Any) -> list[Any]:
    if not isinstance(value, set | frozenset):  # A union then tries its next member.
        raise PydanticSerializationUnexpectedValue("Expected a set")
    return sorted((exact_json("", write(item)) for item in value), key=json.dumps)


def _write_json(value: Any, write: Any) -> str:
    return json.dumps(exact_json("", write(value)), ensure_ascii=False, separators=(",", ":"))
