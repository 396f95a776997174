"""The public names for defining and running agents whose risky tools wait for people.

They are loaded on first use, so that a command imports only the parts that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from signoff.agents.errors import (
    DefinitionError,
    InvalidArguments,
    ModelUnavailable,
    OutcomeUnknown,
    Refused,
    SignoffError,
)

__all__ = [
    "Agent",
    "Approval",
    "DefinitionError",
    "Diff",
    "EarlierCall",
    "File",
    "Grants",
    "Handoff",
    "InvalidArguments",
    "Model",
    "ModelUnavailable",
    "OutcomeUnknown",
    "Pending",
    "Refused",
    "Run",
    "Signal",
    "SignoffError",
    "Step",
    "Suspend",
    "Table",
    "ToolContext",
    "Usage",
    "ask_requester",
    "memory_tools",
    "sleep_until",
    "tool",
]

if TYPE_CHECKING:
    from signoff.agents.definitions.agent import Agent, Handoff, Suspend, Usage
    from signoff.agents.definitions.approval import Approval, Grants
    from signoff.agents.definitions.builtin_tools import ask_requester, sleep_until
    from signoff.agents.definitions.context import ToolContext
    from signoff.agents.definitions.files import File
    from signoff.agents.definitions.memory_tools import memory_tools
    from signoff.agents.definitions.previews import Diff, Table
    from signoff.agents.definitions.steps import Signal, Step
    from signoff.agents.definitions.tools import tool
    from signoff.agents.journal.journal import EarlierCall
    from signoff.agents.loop.run import Pending, Run
    from signoff.agents.models.model import Model
else:
    _NAMES = {
        "definitions.agent": ("Agent", "Handoff", "Suspend", "Usage"),
        "definitions.approval": ("Approval", "Grants"),
        "definitions.builtin_tools": ("ask_requester", "sleep_until"),
        "definitions.context": ("ToolContext",),
        "definitions.files": ("File",),
        "definitions.memory_tools": ("memory_tools",),
        "definitions.previews": ("Diff", "Table"),
        "definitions.steps": ("Signal", "Step"),
        "definitions.tools": ("tool",),
        "journal.journal": ("EarlierCall",),
        "loop.run": ("Pending", "Run"),
        "models.model": ("Model",),
    }

    def __getattr__(name: str) -> object:
        # Not by `__name__`, which is `agents` for an old file that is run in a checkout.
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"signoff.agents.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, *globals()})
