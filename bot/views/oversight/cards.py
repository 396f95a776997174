"""A card as a page of its own, with what its reader may do there."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Self

from signoff.agents.journal.entries import Verdict
from signoff.bot.views.calls.batches import BatchView, card_view
from signoff.bot.views.calls.cards import CardView
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import WaitRef


@dataclass(frozen=True)
class Offer:
    verdicts: frozenset[Verdict] = frozenset()
    waits: frozenset[str] = frozenset()  # The ids of those that are theirs to answer.
    require_reason: bool = False
    on_behalf_of: str | None = None
    has_voted: bool = False
    can_allow: bool = False
    can_reassign: bool = False
    why_not: str = ""  # If they can answer none.


class CardPage(NamedTuple):
    ref: WaitRef
    calls: list[CardView]
    is_batch: bool
    opened_at: datetime
    offer: Offer
    sees_thread: bool  # Whether they may look its thread up.
    successor: str | None  # The call's newest card, if an edit or another gate made a later one.
    hides_facts: bool = False

    @classmethod
    def of(
        cls,
        thread: StoredThread,
        card_id: str,
        admins: tuple[str, ...],
        offer: Offer,
        sees_thread: bool,
    ) -> Self:
        card, wait = card_view(thread, card_id, admins), thread.state.on_card(card_id)[0]
        if isinstance(card, BatchView):
            return cls(card.ref, card.calls, True, wait.opened_at, offer, sees_thread, None)
        call = thread.state.calls[wait.terms.call] if wait.terms.call else None
        waits = [each for each in call.progress.waits if each.is_for_people] if call else [wait]
        if not sees_thread:
            waits = [each for each in waits if each.terms.kind != "question"]
        successor = waits[-1].terms.id if waits and waits[-1].terms.id != card_id else None
        ref = card.thread.ref(card.wait)
        return cls(ref, [card], False, wait.opened_at, offer, sees_thread, successor)

    @property
    def has_facts(self) -> bool:
        return any(call.facts or _of_a_program(call) for call in self.calls)

    def without_facts(self) -> Self:
        calls = [
            replace(call, facts={}, caller_facts={} if _of_a_program(call) else call.caller_facts)
            for call in self.calls
        ]
        return self._replace(calls=calls, hides_facts=True)

    @property
    def open(self) -> list[CardView]:
        return [call for call in self.calls if call.decision is None]

    @property
    def first(self) -> CardView:
        """The first call that is open, if any is."""
        return (self.open or self.calls)[0]


def _of_a_program(call: CardView) -> bool:
    """Whether a program sent facts. A coding agent's are from the requester's own files."""
    return bool(call.caller_facts) and not call.thread.client
