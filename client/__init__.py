"""What runs on a caller's machine. It needs an address and a token, and none of the server.

This file runs before every hook, so its names are loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from signoff.client.errors import ClientError, NotApproved, RequestRefused, TimedOut, Unreachable

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "NotApproved",
    "Outcome",
    "RequestRefused",
    "TimedOut",
    "Unreachable",
    "gate",
]

if TYPE_CHECKING:
    from signoff.client.async_client import AsyncClient
    from signoff.client.decorator import gate
    from signoff.client.outcome import Outcome
    from signoff.client.sync_client import Client
else:
    _MODULES = {
        "AsyncClient": "async_client",
        "Client": "sync_client",
        "Outcome": "outcome",
        "gate": "decorator",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *globals()})
