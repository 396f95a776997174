"""Which kinds of field can hold a value, going by its schema or else by the value itself."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.limits import MAX_ARGUMENT_CHARS
from signoff.agents.schemas.masking import MASK
from signoff.agents.schemas.subschemas import REFERENCES, Schema, by_name, item_schema
from signoff.bot.views.calls.arguments import ArgumentView, EditView
from signoff.bot.views.fields.fields import Choice, Date, Field, Json, Number, Text, Typed
from signoff.bot.views.fields.lists import SIMPLE_TYPES, Lines, json_type
from signoff.bot.views.fields.objects import Member, Members
from signoff.bot.views.text import show_json

_MOST_OPTIONS = 100
_MOST_MEMBERS = 20  # Of one argument, at all its levels. A larger object is edited as JSON.
_DEEPEST = 3
_LONGEST_JSON = MAX_ARGUMENT_CHARS - 1000  # Longer text couldn't be read back once it is edited.
_ANYTHING: Schema = {}


def fields_for(argument: ArgumentView, edit: EditView, depth: int = 0) -> list[Field]:
    """The fields that could hold it, from the easiest to edit to the one that takes least room.

    The last starts empty, so that it fits any form.
    """
    value, (options, nullable) = argument.value, _options(argument.schema, edit)
    is_prose = isinstance(value, str) and ("\n" in value or len(value) > 200)
    goes_by_value = _says_nothing(options) and (depth or is_prose) and value != MASK
    if goes_by_value and (kind := json_type(value)) in ("string", "boolean", "number"):
        argument = replace(argument, schema={"type": kind})
    plain = plain_field(argument, edit)
    as_json = Json(value, plain.nullable, plain.optional)
    if isinstance(plain, Text) and "\0" in plain.initial:  # No box can hold one.
        return [as_json, replace(plain, has_room=False)]
    if not isinstance(plain, Json):
        return [plain, replace(plain if isinstance(plain, Typed) else as_json, has_room=False)]
    easier = [_members(argument, edit, depth), _lines(argument, options, nullable, edit)]
    written = [it for it in (plain, replace(plain, indent=None)) if len(it.initial) < _LONGEST_JSON]
    return [*filter(None, easier), *written, replace(plain, indent=None, has_room=False)]


def plain_field(argument: ArgumentView, edit: EditView) -> Field:
    """The field that its schema alone gives, which is JSON for a list or an object."""
    schema, value, optional = argument.schema, argument.value, argument.optional
    options, nullable = _options(schema, edit)
    types = {str(option.get("type")) for option in options}
    common = (value, nullable, optional)
    choices = [_choices(option) for option in options]
    if all(choices) and not argument.has_secret:
        flat = [choice for group in choices for choice in group]
        if nullable and None not in flat:
            flat.append(None)
        if optional:
            flat.append(LEFT_OUT)
        if len(flat) <= _MOST_OPTIONS:
            return Choice(*common, flat)
    is_date = {option.get("format") for option in options} == {"date"}
    has_two_blanks = optional and nullable  # A date picker has only one way to be empty.
    if is_date and not argument.has_secret and not has_two_blanks and _is_pickable(value):
        return Date(*common)
    if types <= {"integer", "number"}:
        return Number(*common, whole=types == {"integer"})
    if optional and value == "":  # As text, it would look as if it were left out.
        return Json(*common)
    # A Decimal is a number or a string, and is kept as a string so that no digit is lost.
    if types == {"string"} or (types == {"number", "string"} and not argument.is_number):
        return Text(*common, has_default="default" in schema)
    return Json(*common)


def _is_pickable(value: Any) -> bool:
    """Whether a date picker can hold it. A schema's `format` doesn't promise that."""
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        with suppress(ValueError):
            return bool(date.fromisoformat(value))
    return value is None or value is LEFT_OUT


def _lines(
    argument: ArgumentView, options: list[Schema], nullable: bool, edit: EditView
) -> Lines | None:
    value, schema = argument.value, options[0]
    items = value if isinstance(value, list) else []
    is_list = isinstance(value, list) or (
        schema.get("type") == "array" and value in (None, LEFT_OUT)
    )
    found = frozenset(map(json_type, items))
    if len(options) > 1 or not is_list or not found <= SIMPLE_TYPES:
        return None
    leading = schema.get("prefixItems", schema.get("items"))
    count = len(leading) if isinstance(leading, list) else 0
    types = []
    for index in range(count + 1):  # The last is for every item after a tuple's own.
        kinds = _alternatives(_as_schema(item_schema(schema, index)), edit)
        if not _says_nothing(kinds):
            names = frozenset(name for kind in kinds for name in _types(kind))
            is_decimal = {"number", "string"} <= {str(kind.get("type")) for kind in kinds}
            types.append(names - {"number"} if is_decimal and "number" not in found else names)
        elif items or count:
            are_alike = len(found) == 1 and "null" not in found and MASK not in items
            types.append(found if are_alike else SIMPLE_TYPES)
        else:
            return None
    if not all(each <= SIMPLE_TYPES for each in types):
        return None
    return Lines(value, nullable, argument.optional, types)


def _types(schema: Schema) -> set[str]:
    if choices := _choices(schema):
        return set(map(json_type, choices))
    return {"number" if schema.get("type") == "integer" else str(schema.get("type"))}


def _members(argument: ArgumentView, edit: EditView, depth: int) -> Members | None:
    value, (options, nullable) = argument.value, _options(argument.schema, edit)
    # Only JSON can turn one member of a union into another.
    if len(options) > 1 or not isinstance(value, dict) or depth == _DEEPEST:
        return None
    parts = edit.subschemas.applying([*options, argument.schema])
    declared = {key: it for part in parts for key, it in by_name(part, "properties").items()}
    keys = [*value, *(key for key in declared if key not in value)]
    if not 0 < len(keys) <= _MOST_MEMBERS:
        return None
    members = [
        Member(key, fields_for(inner, edit, depth + 1)[0], str(inner.schema.get("description", "")))
        for key, inner in _inside(value, keys, declared, parts, edit)
    ]
    others = options[0].get("additionalProperties", not declared)
    field = Members(value, nullable, argument.optional, members, takes_more=others is not False)
    return field if field.size <= _MOST_MEMBERS else None


def _inside(
    value: dict[str, Any], keys: list[str], declared: Schema, parts: list[Schema], edit: EditView
) -> Iterator[tuple[str, ArgumentView]]:
    required = [it for part in parts if isinstance(it := part.get("required"), list)]
    others = None if "patternProperties" in parts[0] else parts[0].get("additionalProperties")
    for key in keys:
        schema, item = _as_schema(declared.get(key, others)), value.get(key, LEFT_OUT)
        stays = any(key in names for names in required) or (
            edit.fills_in_defaults and "default" in schema
        )
        inner = ArgumentView(
            schema,
            item,
            has_secret=item is not LEFT_OUT and MASK in show_json(item),
            is_number=isinstance(item, int | float),
            optional=item is LEFT_OUT or not stays,
            editable=True,
        )
        yield key, inner


def _as_schema(part: Any) -> Schema:
    return part if isinstance(part, dict) else _ANYTHING


def _says_nothing(options: list[Schema]) -> bool:
    return not any(keyword in each for each in options for keyword in ("type", "enum", "const"))


def _options(schema: Schema, edit: EditView) -> tuple[list[Schema], bool]:
    """The kinds of value that it allows apart from null, and whether it allows null."""
    kinds = _alternatives(schema, edit)
    options = [kind for kind in kinds if kind.get("type") != "null"]
    return options or [{"const": None}], len(options) < len(kinds)


def _alternatives(schema: Schema, edit: EditView) -> list[Schema]:
    """The kinds of value that it allows. A part that is reached twice counts once."""
    found: list[Schema] = []
    pending, seen = [schema], set()
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen.add(id(part))
        if any(keyword in part for keyword in REFERENCES):
            pending += reversed(edit.subschemas.targets(part) or [_ANYTHING])
        elif isinstance(types := part.get("type"), list):
            found += [{**part, "type": each} for each in types]
        elif listed := part.get("anyOf") or part.get("oneOf"):
            pending += [_as_schema(each) for each in reversed(listed)]
        elif len(wrapped := part.get("allOf", ())) == 1 and _says_nothing([part]):
            pending.append(_as_schema(wrapped[0]))
        else:
            found.append(part)
    return found or [_ANYTHING]


def _choices(schema: Schema) -> list[Any]:
    if "const" in schema:
        return [schema["const"]]
    return [True, False] if schema.get("type") == "boolean" else list(schema.get("enum", ()))
