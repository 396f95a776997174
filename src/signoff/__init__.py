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
        if name != "client":  # `from signoff import client` asks here first.
            agents = import_module("signoff.agents")
            globals().update({it: getattr(agents, it) for it in (*agents.__all__, "__all__")})
        if name not in globals():
            raise AttributeError(f"module 'signoff' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
