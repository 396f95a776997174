"""Runs other frameworks' agents, through the `wrap` in each framework's folder."""

from signoff.agents.frameworks.attempt import tool_context

__all__ = ["tool_context"]
