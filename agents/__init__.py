"""Agents whose risky tools wait for people. These names are the whole public surface."""

from agents.agent import Agent, Handoff, Suspend, Usage
from agents.approval import Approval
from agents.context import EarlierCall, ToolContext
from agents.errors import (
    DefinitionError,
    InvalidArguments,
    ModelUnavailable,
    OutcomeUnknown,
    Refused,
    SignoffError,
)
from agents.model import Model
from agents.ready_made import ask_requester, sleep_until
from agents.run import Pending, Run
from agents.tools import tool
from agents.workflow import Signal, Step

__all__ = [
    "Agent",
    "Approval",
    "DefinitionError",
    "EarlierCall",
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
    "ToolContext",
    "Usage",
    "ask_requester",
    "sleep_until",
    "tool",
]
