"""What the forms that answer a card may show."""

from datetime import timedelta
from typing import NamedTuple, Self

from signoff.agents.approvals.grants import shown_values
from signoff.agents.approvals.rules import Rule
from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.state import State
from signoff.agents.journal.terms import GrantOffer
from signoff.agents.journal.tree import Wait
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.threads import ThreadView
from signoff.store.threads.journals import StoredThread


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
