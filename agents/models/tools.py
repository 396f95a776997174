"""An agent's tools as a model is offered them, under names that every provider takes."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from signoff.agents.definitions.tools import AnyTool
from signoff.agents.journal.messages import Message
from signoff.agents.models.tool_schemas import schema_for_model

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # Gemini refuses a leading digit or dash.
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic refuses $filter and page[size].
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+"?)(\s*:)?|[{}\[\]]', re.DOTALL)


class OfferedTools:
    """Only requests have the changed names. The journal, the cards and the tools have the true."""

    def __init__(self, tools: Sequence[AnyTool], *, plain: bool) -> None:
        self._names = _aliases([tool.name for tool in tools], _TOOL_NAME)
        self._arguments: dict[str, dict[str, str]] = {}
        self.functions: list[Message] = []
        for tool in tools:
            schema = schema_for_model(tool.parameters, plain)
            if names := _aliases(schema["properties"], _ARGUMENT_NAME):
                self._arguments[tool.name] = names
                properties = {names.get(key, key): it for key, it in schema["properties"].items()}
                required = [names.get(key, key) for key in schema.get("required", ())]
                schema = {**schema, "properties": properties, "required": required}
            function = {"name": self._names.get(tool.name, tool.name), "parameters": schema}
            if tool.description:  # Bedrock refuses an empty one.
                function["description"] = tool.description
            self.functions.append(function)

    def rename_for_model(self, function: Message) -> None:
        """Changes a call in a history, whose tool may no longer be offered."""
        name = function["name"]
        if names := self._arguments.get(name):
            function["arguments"] = _rename_keys(function["arguments"], names)
        if not _TOOL_NAME.fullmatch(name):
            function["name"] = self._names.get(name) or _aliases([name], _TOOL_NAME)[name]

    def restore_names(self, function: Message) -> None:
        written: str = function["name"]
        function["name"] = name = _inverse(self._names).get(written, written)
        names = _inverse(self._arguments.get(name, {}))
        function["arguments"] = _rename_keys(function["arguments"], names)


def _aliases(names: Iterable[str], allowed: re.Pattern[str]) -> dict[str, str]:
    """A name for each one that isn't allowed, which no other has."""
    taken, aliases = set(names), {}
    for name in sorted(each for each in taken if not allowed.fullmatch(each)):
        stem = re.sub(r"^(?![A-Za-z_])", "_", re.sub(r"[^A-Za-z0-9_-]", "_", name))[:60]
        options = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        aliases[name] = next(each for each in options if each not in taken)
        taken.add(aliases[name])
    return aliases


def _inverse(names: Mapping[str, str]) -> dict[str, str]:
    return {alias: name for name, alias in names.items()}


def _rename_keys(arguments: str, names: Mapping[str, str]) -> str:
    """Renames top-level keys in the text, so that numbers and repeated keys stay as written."""
    if not names:
        return arguments
    written = {
        json.dumps(old, ensure_ascii=escaped): json.dumps(new)
        for old, new in names.items()
        for escaped in (True, False)
    }
    depth = 0

    def rename(token: re.Match[str]) -> str:
        nonlocal depth
        if not token[1]:
            depth += 1 if token[0] in "{[" else -1
        elif depth == 1 and token[2]:
            return written.get(token[1], token[1]) + token[2]
        return token[0]

    return _JSON_TOKEN.sub(rename, arguments)
