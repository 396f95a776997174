"""The names of people, groups and channels. No page fails for want of one."""

import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from cachetools import TTLCache, cached
from slack_sdk.errors import SlackApiError

from signoff.agents.errors import LookupFailed
from signoff.agents.journal.journal import Clock
from signoff.bot.config.ids import CHANNEL_ID, GROUP_ID
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, retry_after
from signoff.bot.slack.roster import NAME_SECONDS, Roster

T = TypeVar("T")
_AFTER_A_FAILURE = timedelta(minutes=1)  # Or a page would wait on Slack for each of its names.


class DisplayNames:
    def __init__(self, slack: Slack, roster: Roster, clock: Clock) -> None:
        self._slack = slack
        self._roster = roster
        self._clock = clock
        self._ask_from = clock()
        self._channel = self._kept(self._fetch_channel)
        self._groups = self._kept(self._fetch_groups)

    def of(self, who: str) -> str:
        """Empty if Slack doesn't say."""
        if self._clock() < self._ask_from:
            return ""
        try:
            if GROUP_ID.fullmatch(who):
                return self._groups().get(who, "")
            return self._channel(who) if CHANNEL_ID.fullmatch(who) else self._roster.name_of(who)
        except (LookupFailed, *NETWORK_ERRORS):
            self._ask_from = self._clock() + _AFTER_A_FAILURE
            return ""

    def people_called(self, name: str) -> list[str]:
        wanted = name.casefold().split()
        everyone = {who: its.casefold().split() for who, its in self._roster.names().items()}
        exactly = [who for who, words in everyone.items() if words == wanted]
        return exactly or [who for who, words in everyone.items() if set(wanted) <= set(words)]

    def _kept(self, fetch: Callable[..., T]) -> Callable[..., T]:
        cache: TTLCache[Any, T] = TTLCache(10_000, NAME_SECONDS, lambda: self._clock().timestamp())
        return cached(cache, condition=threading.Condition())(fetch)

    def _fetch_channel(self, channel: str) -> str:
        found = _unless_hidden(self._slack.quick_client.conversations_info, channel=channel)
        # The bot may be in a private channel that the reader isn't.
        is_public = found and not found["channel"].get("is_private")
        return str(found["channel"].get("name") or "") if is_public else ""

    def _fetch_groups(self) -> dict[str, str]:
        fetch = self._slack.quick_client.usergroups_list
        lists = (_unless_hidden(fetch, team_id=team) for team in self._slack.workspaces())
        return {it["id"]: it["handle"] for each in lists if each for it in each["usergroups"]}


def _unless_hidden(method: Callable[..., Any], **arguments: str | None) -> Any:
    """None where Slack says no, as for a missing scope or a free plan."""
    try:
        return method(**arguments)
    except SlackApiError as error:
        if error.response.status_code != 200 or retry_after(error):
            raise
        return None
