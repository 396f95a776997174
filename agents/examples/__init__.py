"""The agents that Signoff runs until `SIGNOFF_AGENTS` names yours."""

from signoff.agents.examples.hr import accounts, hr
from signoff.agents.examples.onboarding import onboarding
from signoff.agents.examples.operations import operations
from signoff.agents.examples.refunds import refunds
from signoff.agents.examples.releases import releases
from signoff.agents.examples.support import support

__all__ = ["accounts", "hr", "onboarding", "operations", "refunds", "releases", "support"]
