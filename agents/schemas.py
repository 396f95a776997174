"""Parameters that are given as a JSON Schema: by an MCP server, a framework or the API."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.validators import validator_for
from referencing import Registry

from agents.arguments import Arguments, JsonObject, Parameters
from agents.errors import DefinitionError, InvalidArguments
from agents.masking import Masker, referenced


class SchemaParameters(Parameters):
    def __init__(self, tool: str, schema: Mapping[str, Any]) -> None:
        schema = {"type": "object", "properties": {}, **schema}
        try:
            kind = validator_for(schema, default=Draft202012Validator)
            kind.check_schema(schema)
            for part in _references(schema):
                referenced(part, schema)
        except SchemaError as error:
            cause = f"{error.message[:200]}, at {error.json_path}"
            raise DefinitionError(f"The schema of {tool} is not JSON Schema: {cause}.") from None
        except (LookupError, TypeError, AttributeError):
            raise DefinitionError(
                f"The schema of {tool} has a $ref or a $schema that leads nowhere within it."
            ) from None
        properties = schema["properties"].items()
        schema["properties"] = {key: _as_object(part) for key, part in properties}
        # An empty registry, so that no schema can make us fetch an address.
        self._validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
        super().__init__(schema)

    def _validate(self, text: str) -> Arguments:
        given = json.loads(text)
        try:
            values = given | self._defaults(given)
            secrets = self.secrets_in(values)
            errors = list(self._validator.iter_errors(values))
        except RecursionError:
            raise InvalidArguments({"": "The schema refers to itself without end"}) from None
        if errors:
            masker = Masker(secrets)  # These messages quote the value.
            problems = (_problem(error, masker) for error in reversed(errors))
            raise InvalidArguments(dict(problems))
        return Arguments(deepcopy(values), values, secrets)

    def is_optional(self, name: str) -> bool:
        part = self.schema["properties"].get(name, {})
        is_nullable = self._validator.evolve(schema=part).is_valid(None)
        return not (name in self.schema.get("required", ()) or "default" in part or is_nullable)

    def _defaults(self, given: JsonObject) -> JsonObject:
        """People approve these too. One that its own schema refuses is left to the tool."""
        return {
            name: part["default"]
            for name, part in self.schema["properties"].items()
            if name not in given
            and "default" in part
            and self._validator.evolve(schema=part).is_valid(part["default"])
        }


def _as_object(part: JsonObject | bool) -> JsonObject:
    return part if isinstance(part, dict) else {} if part else {"not": {}}


def _references(part: Any) -> Iterator[JsonObject]:
    if isinstance(part, dict):
        if isinstance(target := part.get("$ref"), str):
            if target != "#" and not target.startswith("#/"):
                raise LookupError(target)
            yield part
        part = list(part.values())
    for child in part if isinstance(part, list) else ():
        yield from _references(child)


def _problem(error: ValidationError, masker: Masker) -> tuple[str, str]:
    name, *inside = map(str, error.absolute_path or [""])
    message = masker.text(error.message)
    message = message if len(message) <= 300 else f"{message[:100]} … {message[-200:]}"
    return name, f"{'.'.join(inside)}: {message}" if inside else message
