"""Runs an agent of the OpenAI Agents SDK under Signoff.

The SDK's package is `agents`, as is a folder of the checkout, which mypy finds first. So these
modules import from the SDK's submodules, which only it has.
"""

from signoff.agents.frameworks.openai_agents.installation import require_sdk

require_sdk()

from signoff.agents.frameworks.openai_agents.adapter import wrap  # noqa: E402

__all__ = ["wrap"]
