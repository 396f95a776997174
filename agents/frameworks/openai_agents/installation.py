"""Checks that `agents` is the SDK. Without it, that name finds Signoff's first release's."""

from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from signoff.agents.errors import DefinitionError, MissingExtra

EXTRA = "openai-agents"


def require_sdk() -> None:
    found = find_spec("agents")
    origin = found.origin if found else None
    if origin and Path(origin).with_name("function_schema.py").exists():
        return
    try:
        distribution(EXTRA)
    except PackageNotFoundError:
        raise MissingExtra(EXTRA, f"{EXTRA} is missing or too old") from None
    raise DefinitionError(
        f"The OpenAI Agents SDK is installed, but `import agents` finds {origin}. "
        "Rename that, or run from another folder."
    )
