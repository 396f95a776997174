"""A listed tool's schema as its parameters."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from signoff.agents.arguments.json_schema import ServerParameters
from signoff.agents.errors import DefinitionError
from signoff.agents.mcp.secrets import Secrets
from signoff.agents.schemas.secret_marks import with_secret
from signoff.agents.schemas.secret_places import leaves


class UnusableTool(DefinitionError):
    """The fault is in what the server lists, so its other tools can do without this one."""


def parameters_of(
    name: str, schema: dict[str, Any], secret: Sequence[str], secrets: Secrets
) -> ServerParameters:
    try:
        parameters = _checked(name, json.dumps(_without_secrets(schema, secrets)))
    except DefinitionError as error:
        raise UnusableTool(str(error)) from None
    if not secret:
        return parameters
    marked = parameters.schema
    for each in secret:
        marked = with_secret(marked, each)
    with_marks = ServerParameters(name, marked)
    with_marks.unchecked = parameters.unchecked
    return with_marks


@lru_cache(maxsize=2048)  # Checking a schema is slow, and the Builder loads anew at each change.
def _checked(name: str, schema: str) -> ServerParameters:
    return ServerParameters(name, json.loads(schema))


def _without_secrets(part: Any, secrets: Secrets) -> Any:
    """A schema without defaults and descriptions that hold a secret, as both are shown."""
    if isinstance(part, list):
        return [_without_secrets(each, secrets) for each in part]
    if not isinstance(part, dict):
        return part
    cleaned = {key: _without_secrets(value, secrets) for key, value in part.items()}
    return {
        key: value
        for key, value in cleaned.items()
        if key not in ("default", "description")
        or all(secrets.hide(text) == text for text in leaves(value))
    }
