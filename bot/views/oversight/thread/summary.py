"""What heads every view of a thread."""

from datetime import datetime
from typing import NamedTuple

from signoff.agents.journal import entries as e
from signoff.bot.config.ids import is_direct
from signoff.bot.config.settings import Prices
from signoff.bot.views.oversight.thread.usage import Totals, has_model, totals
from signoff.bot.views.threads import ThreadView, WaitView
from signoff.bot.views.timeline import people_in
from signoff.store.threads.journals import StoredThread


class OpenCard(NamedTuple):
    """An open wait, or those of a batch."""

    id: str
    wait: WaitView  # The first.
    calls: int
    since: datetime
    deciders: list[str]


class Summary(NamedTuple):
    thread: ThreadView
    length: int
    channel: str | None
    is_direct: bool
    forked_at: int | None  # The source's checkpoint.
    cards: list[OpenCard]
    parked: tuple[str, datetime] | None  # Why, and until when.
    running: list[str]  # The tools that have started and have no result.
    owners: list[str]  # In turn.
    has_model: bool
    totals: Totals
    people: set[str]

    @classmethod
    def of(cls, thread: StoredThread, admins: tuple[str, ...], prices: Prices) -> "Summary":
        state, entries, view = thread.state, thread.journal.entries, ThreadView.of(thread, admins)
        cards = [
            OpenCard(
                ref.wait_id,
                waits[0],
                len(waits),
                state.waits[waits[0].id].opened_at,
                list(dict.fromkeys(each for wait in waits for each in wait.deciders)),
            )
            for ref, waits in view.cards().items()
        ]
        parked = state.info.parked[-1] if view.status == "parked" and state.info.parked else None
        return cls(
            view,
            len(entries),
            thread.row.channel,
            is_direct(thread.row.channel),
            next((each.checkpoint for each in entries if isinstance(each, e.Forked)), None),
            cards,
            (state.masker.text(parked.why), parked.until) if parked else None,
            [call.name for call in state.calls.values() if call.progress.running],
            [view.agent, *(each.to for each in entries if isinstance(each, e.HandedOff))],
            has_model(thread),
            totals(thread, prices),
            people_in(thread),
        )
