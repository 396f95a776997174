"""The names of people, groups and channels, for the console."""

from signoff.agents.journal.journal import Clock
from signoff.bot.slack.client import Slack


class DisplayNames:
    def __init__(self, slack: Slack, clock: Clock) -> None:
        self._slack = slack

    def of(self, who: str) -> str | None:
        try:
            return str(self._slack.quick_client.users_info(user=who)["user"]["real_name"])
        except Exception:
            return None
