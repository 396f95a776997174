"""Reads and writes the values of one argument, apart from a call's others."""

import json
from typing import Any

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from signoff.agents.arguments.equality import materialize
from signoff.agents.arguments.input_form import InputForm, readable_json


class ArgumentType:
    def __init__(self, parameter: str, hint: Any) -> None:
        shape = TypedDict("Argument", {parameter: hint})  # type: ignore[misc]
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)
        self._parameter = parameter
        form = InputForm(self._adapter.core_schema)
        self.name = form.key_of(parameter)  # In JSON, where it may have an alias.
        self.runs_code = form.runs_code()

    def read(self, data: Any) -> Any:
        """What the tool would receive for this JSON data. Raises whatever its validators do."""
        validated = self._adapter.validate_json(json.dumps({self.name: data}))
        return materialize(validated)[self._parameter]

    def write(self, value: Any) -> Any:
        (data,) = readable_json(self.name, {self._parameter: value}, self._adapter).values()
        return data
