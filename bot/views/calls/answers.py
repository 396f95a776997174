"""What the forms that answer a card may show."""

from datetime import timedelta
from typing import NamedTuple, Self

from signoff.agents.approvals.grants import MOST_USES, shown_values
from signoff.agents.approvals.rules import Rule
from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.state import State
from signoff.agents.journal.terms import GrantOffer
from signoff.agents.journal.tree import Wait
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.text import counted
from signoff.bot.views.threads import ThreadView
from signoff.store.threads.journals import StoredThread

_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_DURATIONS = (300, 900, 1800, 3600, 4 * 3600, 8 * 3600, 86400, 7 * 86400, 30 * 86400)
_USUAL_SECONDS = 3600
_USES = (1, 2, 3, 5, 10, 25, 50, 100, 1000, MOST_USES)


class AnswerView(NamedTuple):
    calls: list[CardView]
    require_reason: bool

    @classmethod
    def of(cls, thread: StoredThread, waits: list[Wait], require_reason: bool = False) -> Self:
        view = ThreadView.of(thread)
        return cls([CardView.of(thread, wait, thread_view=view) for wait in waits], require_reason)


class GrantOfferView(NamedTuple):
    tool: str
    requester: str
    calls: int  # That it approves at once.
    same: JsonObject
    free: list[str] | None  # Those of its arguments that later calls may change. None if none may.
    longest: timedelta
    needs_others: bool  # The giver's vote isn't enough.
    require_reason: bool

    @classmethod
    def of(cls, state: State, waits: list[Wait], offer: GrantOffer, rule: Rule) -> Self:
        terms, same = waits[0].terms, shown_values(waits[0], offer)
        return cls(
            tool=terms.tool or "",
            requester=state.info.requester,
            calls=len(waits),
            same=state.argument_masker.arguments(same),
            free=None
            if offer.same is None
            else [name for name in terms.arguments if name not in same],
            longest=offer.longest,
            needs_others=rule.quorum > 1 or terms.step[1] > 1,
            require_reason=rule.require_reason,
        )

    @property
    def durations(self) -> tuple[dict[str, str], str]:
        """A menu's labels by seconds, and the one to start at."""
        longest = max(int(self.longest.total_seconds()), 1)
        seconds = [*(each for each in _DURATIONS if each < longest), longest]
        return {str(each): _in_words(each) for each in seconds}, str(min(longest, _USUAL_SECONDS))

    @property
    def uses(self) -> tuple[dict[str, str], str]:
        return {"any": "No limit", **{str(each): counted(each, "call") for each in _USES}}, "any"


def _in_words(seconds: int) -> str:
    unit = next(name for name, size in _UNITS.items() if seconds % size == 0)
    return counted(seconds // _UNITS[unit], unit)
