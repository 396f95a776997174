"""The first release's name for `signoff`."""

import pkgutil

from signoff import *
from signoff import __all__ as __all__
from signoff.agents.errors import MissingExtra

__path__ = pkgutil.extend_path(__path__, __name__)  # Don't hide a project's namespace package.

# What programs for the OpenAI Agents SDK ask for first. They get this package if it is missing.
_SDK_NAMES = {
    "FunctionTool",
    "ModelSettings",
    "RunConfig",
    "RunContextWrapper",
    "Runner",
    "function_tool",
}


def __getattr__(name: str) -> object:
    if name in _SDK_NAMES:
        raise MissingExtra(
            "openai-agents", f"{name} is from the OpenAI Agents SDK, which is missing"
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
