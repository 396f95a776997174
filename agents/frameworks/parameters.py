"""Parameters that a framework's own validator checks, so that people see what the tool will get."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel

from agents.arguments import Arguments, JsonObject, exact_json, validating
from agents.schemas import SchemaParameters

Validated = dict[str, Any] | BaseModel


class ValidatedParameters(SchemaParameters):
    """A schema alone knows nothing of default factories, nested defaults or validators."""

    def __init__(
        self, tool: str, schema: Mapping[str, Any], validate: Callable[[str], Validated]
    ) -> None:
        super().__init__(tool, schema)
        self._their_validate = validate

    @classmethod
    def of(cls, tool: str, model: type[BaseModel]) -> "ValidatedParameters":
        return cls(tool, model.model_json_schema(), model.model_validate_json)

    def is_optional(self, name: str) -> bool:
        return super().is_optional(name) and name not in self._defaults

    def left_out(self, stored: JsonObject) -> dict[str, Any]:
        return {}

    def _validate(self, text: str) -> Arguments:
        with validating():
            validated = self._their_validate(text)
        stored = _as_json(validated)
        return Arguments(dict(validated), stored, self.secrets_in(stored))


def _as_json(validated: Validated) -> JsonObject:
    values = validated.model_dump(by_alias=True) if isinstance(validated, BaseModel) else validated
    return {name: exact_json(name, value) for name, value in values.items()}
