"""Parameters that are read from a function's type hints."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, with_config
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from signoff.agents.arguments.argument_type import ArgumentType
from signoff.agents.arguments.input_form import InputForm
from signoff.agents.arguments.round_trip import RoundTrip, RoundTripParameters
from signoff.agents.definitions.context import ToolContext
from signoff.agents.errors import DefinitionError


class TypeHintParameters(RoundTripParameters):
    def __init__(self, function: Callable[..., Any], descriptions: Mapping[str, str]) -> None:
        name = function.__name__
        try:
            hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise DefinitionError(f"The type hints of {name} can't be read: {error}.") from None
        self.context_name = next(
            (key for key, hint in hints.items() if hint in (ToolContext, ToolContext | None)), None
        )
        fields = {
            key: _field(name, parameter, hints, descriptions.get(key))
            for key, parameter in inspect.signature(function).parameters.items()
            if key != self.context_name
        }
        # A TypedDict, unlike a model, takes any argument name: `schema`, `json`, `_id`.
        shape = TypedDict(name, fields)  # type: ignore[misc]
        config = ConfigDict(extra="forbid", validate_default=True)
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(with_config(config)(shape))
            schema = adapter.json_schema(schema_generator=_ToolSchema)
        except PydanticUserError as error:
            cause = error.message.split(". ")[0]
            raise DefinitionError(f"The arguments of {name} must fit in JSON. {cause}.") from None
        schema.pop("title", None)
        super().__init__(schema)
        form = InputForm(adapter.core_schema)
        self._round_trip = RoundTrip(
            name,
            (form.validator_by_schema() or adapter).validate_json,
            partial(adapter.dump_python, by_alias=True, round_trip=True, warnings=False),
            form.dump,
            form.aliases,
            form.runs_code(),
        )
        self._fields = fields

    @cached_property
    def types(self) -> dict[str, ArgumentType]:
        """Each argument's own, by its name in JSON."""
        types = (ArgumentType(parameter, hint) for parameter, hint in self._fields.items())
        return {each.name: each for each in types}


class _ToolSchema(GenerateJsonSchema):
    """Leaves out titles, which only repeat names, and marks `Secret[...]` like `SecretStr`."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        result = super().generate_inner(schema)
        serializer = schema.get("serialization", {}).get("function")
        if getattr(serializer, "__name__", "") == "_serialize_secret":
            return {**result, "writeOnly": True}
        return result


def _field(
    tool: str, parameter: inspect.Parameter, hints: Mapping[str, Any], description: str | None
) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise DefinitionError(f"{tool} takes {parameter}. Give each argument a name of its own.")
    if parameter.name not in hints:
        raise DefinitionError(f"The argument {parameter.name} of {tool} needs a type hint.")
    hint, default = hints[parameter.name], parameter.default
    if default is None:
        hint = hint | None
    if description:
        hint = Annotated[hint, Field(description=description)]
    if default is parameter.empty:
        return hint
    return Annotated[hint, default if isinstance(default, FieldInfo) else Field(default=default)]
