"""People, groups and channels, looked up in Slack and remembered for under a minute."""

import threading
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta, timezone, tzinfo
from typing import Any, NamedTuple, TypeVar

from cachetools import TTLCache, cached
from slack_sdk.errors import SlackApiError

from signoff.agents.errors import LookupFailed
from signoff.agents.journal.journal import Clock, system_clock
from signoff.agents.people import Directory, PersonKind
from signoff.bot.config.ids import GROUP_ID, USER_ID, is_bot
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of
from signoff.bot.slack.roster import Roster, kind_of_user

T = TypeVar("T")
# Slack allows about 20 group look-ups a minute. With a look-up's own time, this stays under one.
CACHE_SECONDS = 55
_FEW = 25  # More people than this are not looked up one by one.
_NOT_THERE = ("user_not_found", "user_not_visible", "no_such_subteam")
_CHANNEL_IS_HIDDEN = ("missing_scope", "channel_not_found", "method_not_supported_for_channel_type")


class _Person(NamedTuple):
    kind: PersonKind
    time_zone: tzinfo


class SlackDirectory(Directory):
    def __init__(self, slack: Slack, clock: Clock = system_clock) -> None:
        self._slack = slack
        self._members = _cached(self._fetch_members, clock)
        self._person = _cached(self._fetch_person, clock)
        self._in_channel = _cached(self._fetch_channel, clock)
        self.roster = Roster(slack, clock, self.kind_of)
        self._workspace_of: dict[str, str | None] = {}  # By group.

    def is_group(self, name: str) -> bool:
        return bool(GROUP_ID.fullmatch(name))

    def is_bot(self, name: str) -> bool:
        return is_bot(name)

    def members(self, group: str) -> Sequence[str]:
        return self._members(group)

    def kind_of(self, person: str) -> PersonKind:
        if is_bot(person):
            return "nobody" if person == self._slack.identity.bot_id else "bot"
        return self._person(person).kind if USER_ID.fullmatch(person) else "nobody"

    def kinds_among(self, people: Collection[str]) -> Callable[[str], PersonKind]:
        return self.roster.walk() if len(people) > _FEW else self.kind_of

    def time_zone(self, person: str) -> tzinfo:
        return self._person(person).time_zone

    def in_channel(self, channel: str) -> Collection[str] | None:
        return self._in_channel(channel)

    def _fetch_channel(self, channel: str) -> Collection[str] | None:
        def every_page(channel: str) -> set[str]:
            pages = self._slack.quick_client.conversations_members(channel=channel, limit=1000)
            return {person for page in pages for person in page["members"]}

        needs = {"channels:read", "groups:read"}
        if needs.isdisjoint(self._slack.identity.scopes):
            return None
        members: set[str] | None = _look_up(every_page, _CHANNEL_IS_HIDDEN, channel=channel)
        return members

    def _fetch_members(self, group: str) -> Sequence[str]:
        return _look_up(self._find_group, (), group=group) or ()

    def _find_group(self, group: str) -> Sequence[str]:
        """An org install must say which workspace has the group, and only trying them tells."""
        known = self._workspace_of
        for team in [known[group]] if group in known else self._slack.workspaces():
            try:
                reply = self._slack.quick_client.usergroups_users_list(
                    usergroup=group, team_id=team
                )
            except SlackApiError as error:
                if cause_of(error) in _NOT_THERE:
                    continue
                raise
            known[group] = team
            return tuple(reply["users"])
        known.pop(group, None)
        return ()

    def _fetch_person(self, person: str) -> _Person:
        reply = _look_up(self._slack.quick_client.users_info, _NOT_THERE, user=person)
        user = reply["user"] if reply else {}
        zone = timezone(timedelta(seconds=user.get("tz_offset") or 0))
        self.roster.note(person, user)
        return _Person(kind_of_user(user, self._slack.identity), zone)


def _cached(fetch: Callable[[str], T], clock: Clock) -> Callable[[str], T]:
    """`fetch` with a cache. Callers share a look-up in progress, and failures aren't kept."""
    cache: TTLCache[Any, T] = TTLCache(10_000, CACHE_SECONDS, lambda: clock().timestamp())
    return cached(cache, condition=threading.Condition())(fetch)


def _look_up(method: Callable[..., Any], not_there: tuple[str, ...], **subject: str) -> Any:
    (name,) = subject.values()
    try:
        return method(**subject)
    except NETWORK_ERRORS as error:
        cause = cause_of(error)
        if cause in not_there:
            return None
        raise LookupFailed(f"Slack couldn't look {name} up ({cause}).") from None
