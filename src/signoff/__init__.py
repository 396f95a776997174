"""Slack approvals for LLM agents, whose public names docs/reference.md lists.

They are loaded on first use, so that `signoff.client` and the hooks start without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from signoff.agents import *
    from signoff.agents import __all__ as __all__
else:

    def __getattr__(name: str) -> object:
        # Nothing is kept here, where it would undo a test's patch or outlast it.
        # `from signoff import client` asks here first, and tools probe for names like __wrapped__.
        if name == "__all__" or not (name == "client" or name.startswith("_")):
            agents = import_module("signoff.agents")
            if name == "agents":
                return agents
            if name in (*agents.__all__, "__all__"):
                return getattr(agents, name)
        raise AttributeError(f"module 'signoff' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
