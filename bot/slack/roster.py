"""Who counts as a colleague, and the workspace's list of them, for going through large groups."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from cachetools import TTLCache

from signoff.agents.errors import LookupFailed
from signoff.agents.journal.journal import Clock
from signoff.agents.people import PersonKind
from signoff.bot.slack.client import NETWORK_ERRORS, Identity, Slack, cause_of, retry_after

log = logging.getLogger("signoff.slack")

ROSTER_SECONDS = 600
NAME_SECONDS = 3600
_PAGE = 1000
_WAIT_SECONDS = 1.0  # For the list, in one walk. A click may be waiting on that.
_WAIT_FOR_NAMES_SECONDS = 5.0
_FIRST_FEW = 3  # These are asked after singly, which is all that most quorums need.
# Of the 100 a minute that Slack allows for users.info. The rest are for people who act.
_SINGLES_A_MINUTE = 30
_SINGLES_FOR_NAMES = 20  # Of those. A page can do with ids, and a quorum can't.


def kind_of_user(user: dict[str, Any], identity: Identity) -> PersonKind:
    """What a user object from users.info or users.list makes someone."""
    is_a_person = not (user.get("is_bot") or user.get("id") == "USLACKBOT")
    if user.get("deleted") or not (is_a_person and _is_colleague(user, identity)):
        return "nobody"
    return "guest" if user.get("is_restricted") or user.get("is_ultra_restricted") else "member"


def name_of_user(user: dict[str, Any]) -> str:
    profile = user.get("profile") or {}
    names = profile.get("real_name"), user.get("real_name"), profile.get("display_name")
    return str(next(filter(None, [*names, user.get("name")]), ""))


def _is_colleague(user: dict[str, Any], identity: Identity) -> bool:
    """On Enterprise Grid it is the organisation that counts, and `team_id` can be any or none."""
    grid = user.get("enterprise_user") or {}
    theirs = (grid.get("enterprise_id"), user.get("enterprise_id"), user.get("team_id"))
    if identity.enterprise_id and identity.enterprise_id in theirs:
        return True
    return user.get("team_id") == identity.team_id and not user.get("is_stranger")


class Roster:
    """Everyone's kind as of the last ten minutes, and their names. users.list is read on need.

    A large workspace takes minutes to list, so that runs in the background. It stops at Slack's
    rate limit, and the next walk takes it up from there.
    """

    def __init__(self, slack: Slack, clock: Clock, ask: Callable[[str], PersonKind]) -> None:
        self._slack = slack
        self._clock = clock
        self._ask = ask  # Looks up one person, afresh.
        self._changed = threading.Condition()
        self._kinds: TTLCache[str, PersonKind] = TTLCache(500_000, ROSTER_SECONDS, self._now)
        self._names: TTLCache[str, str] = TTLCache(500_000, NAME_SECONDS, self._now)
        self._asked: TTLCache[str, bool] = TTLCache(_SINGLES_A_MINUTE, 60, self._now)
        self._is_reading = False
        self._read_after = clock()
        self._teams_left: list[str | None] = []
        self._cursor: str | None = None

    def _now(self) -> float:
        return self._clock().timestamp()

    def note(self, person: str, user: dict[str, Any]) -> None:
        with self._changed:
            self._kinds[person] = kind_of_user(user, self._slack.identity)
            self._names[person] = name_of_user(user)

    def name_of(self, person: str) -> str:
        """Empty past a few look-ups a minute, until the list has been read."""
        with self._changed:
            if (name := self._names.get(person)) is not None:
                return name
            if len(self._asked) >= _SINGLES_FOR_NAMES:
                self._start_reading()
                return ""
            self._take_a_single(person)
        self._ask(person)
        with self._changed:
            return self._names.get(person, "")

    def names(self) -> dict[str, str]:
        """Everyone's, as far as the list can be read in a moment."""
        with self._changed:
            self._start_reading()
            self._changed.wait_for(lambda: not self._is_reading, _WAIT_FOR_NAMES_SECONDS)
            return dict(self._names)

    def walk(self) -> Callable[[str], PersonKind]:
        """A `kind_of` for one pass over many people. It raises `LookupFailed` sooner than flood."""
        unknown, deadline = 0, None

        def kind_of(person: str) -> PersonKind:
            nonlocal unknown, deadline
            with self._changed:
                if kind := self._kinds.get(person):
                    return kind
                unknown += 1
                if unknown > _FIRST_FEW:
                    deadline = deadline or time.monotonic() + _WAIT_SECONDS
                    if kind := self._from_list(person, deadline):
                        return kind
                    self._take_a_single(person)
            return self._ask(person)

        return kind_of

    def _start_reading(self) -> None:
        if not self._is_reading and self._clock() >= self._read_after:
            self._is_reading = True
            threading.Thread(target=self._read, name="roster", daemon=True).start()

    def _from_list(self, person: str, deadline: float) -> PersonKind | None:
        self._start_reading()
        self._changed.wait_for(
            lambda: person in self._kinds or not self._is_reading, deadline - time.monotonic()
        )
        return self._kinds.get(person)

    def _take_a_single(self, person: str) -> None:
        if len(self._asked) >= _SINGLES_A_MINUTE:
            raise LookupFailed("Slack is still listing the people of a large group.")
        self._asked[person] = True

    def _read(self) -> None:
        pause = 60
        try:
            self._teams_left = self._teams_left or self._slack.workspaces()
            while self._teams_left:
                self._read_page()
            pause = ROSTER_SECONDS // 2  # Whoever is missing now is not on the list.
        except NETWORK_ERRORS as error:
            if seconds := retry_after(error):
                pause = seconds
            else:
                log.warning("Slack couldn't list the workspace's people: %s", cause_of(error))
            if cause_of(error) == "invalid_cursor":
                self._cursor = None
        finally:
            with self._changed:
                self._is_reading = False
                self._read_after = self._clock() + timedelta(seconds=pause)
                self._changed.notify_all()

    def _read_page(self) -> None:
        team = self._teams_left[0]
        page = self._slack.client.users_list(limit=_PAGE, cursor=self._cursor, team_id=team)
        with self._changed:
            for user in page["members"]:
                self.note(user["id"], user)
            self._changed.notify_all()
        metadata: dict[str, str] = page.get("response_metadata") or {}
        self._cursor = metadata.get("next_cursor") or None
        if not self._cursor:
            del self._teams_left[0]
