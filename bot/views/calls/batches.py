"""All that the card of a batch may show."""

from typing import NamedTuple, Self

from signoff.agents.approvals.grants import common_offer
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.threads import ThreadView
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import WaitRef


class BatchView(NamedTuple):
    ref: WaitRef
    calls: list[CardView]  # Decided ones too, so that each keeps its number.
    offers_grant: bool

    @classmethod
    def of(cls, thread: StoredThread, batch: str) -> Self:
        waits, view = thread.state.on_card(batch), ThreadView.of(thread)
        still_open = [wait for wait in waits if not wait.resolution]
        return cls(
            WaitRef.of_batch(thread.row.id, batch),
            [CardView.of(thread, wait, thread_view=view) for wait in waits],
            offers_grant=bool(still_open and common_offer(thread.state, still_open)),
        )

    @property
    def open(self) -> list[CardView]:
        return [call for call in self.calls if call.decision is None]

    @property
    def deciders(self) -> list[str]:
        return list(dict.fromkeys(each for call in self.open for each in call.wait.deciders))


def card_view(
    thread: StoredThread, card: str, admins: tuple[str, ...] = ()
) -> CardView | BatchView:
    """What the card with this id shows."""
    if wait := thread.state.waits.get(card):
        return CardView.of(thread, wait, admins)
    return BatchView.of(thread, card)
