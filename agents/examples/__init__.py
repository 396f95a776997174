"""The agents that Signoff runs until `SIGNOFF_AGENTS` names yours."""

from agents.examples.hr import accounts, hr
from agents.examples.onboarding import onboarding
from agents.examples.refunds import refunds
from agents.examples.releases import releases
from agents.examples.support import support

__all__ = ["accounts", "hr", "onboarding", "refunds", "releases", "support"]
