"""A page of the timeline, with each event's depth, duration and cost."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State
from signoff.agents.schemas.masking import Masker
from signoff.bot.config.settings import Prices
from signoff.bot.views.oversight.thread.paging import Page
from signoff.bot.views.oversight.thread.usage import Span, Spend, model_calls, spans
from signoff.bot.views.timeline import Event, show_path, timeline
from signoff.store.threads.journals import StoredThread

PAGE_SIZE = 100
DETAIL_CHARS = 4000  # A page of the timeline shows no more of one entry.
_GOOD_VERDICTS = ("approve", "done", "resume", "answer", "retry")


class Row(NamedTuple):
    event: Event
    depth: int  # How many sub-agents down.
    tone: str  # "good", "bad", "warn", "info" or "plain".
    span: Span | None
    spend: Spend | None


class Timeline(NamedTuple):
    rows: list[Row]
    page: Page
    start: datetime  # Of the time that the rows' spans cover,
    length: timedelta  # which is never zero.
    detail_chars: int = DETAIL_CHARS

    @classmethod
    def of(cls, thread: StoredThread, prices: Prices, page: Page) -> "Timeline":
        rows = rows_at(thread, prices, page.numbers, _Clipper(thread.state))
        timed = [row.span for row in rows if row.span]
        start = min((span.start for span in timed), default=thread.row.created_at)
        end = max((span.end for span in timed), default=start)
        return cls(rows, page, start, max(end - start, timedelta(milliseconds=1)))


class _Clipper(Masker):
    """After masking, it drops what a page won't show, since writing out a huge value is slow."""

    def __init__(self, state: State) -> None:
        super().__init__(state.info.valid_secrets + state.info.stray_secrets)

    def text(self, text: str) -> str:
        return super().text(text)[: DETAIL_CHARS + 1]  # One more tells that it is cut.

    def value(self, value: Any) -> Any:
        return self.text(value) if isinstance(value, str) else super().value(value)


def rows_at(
    thread: StoredThread, prices: Prices, checkpoints: Collection[int], masker: Masker | None = None
) -> list[Row]:
    """Only these are put in words, which is the slow part."""
    state, masker, timed = thread.state, masker or thread.state.masker, spans(thread)
    events = {each.checkpoint: each for each in timeline(thread, checkpoints, masker)}
    calls, rows = dict(model_calls(thread)), []
    for number in checkpoints:
        entry, event = thread.journal.entries[number - 1], events.get(number)
        if isinstance(entry, e.Replied) and number not in calls:
            continue
        if isinstance(entry, e.Replied) and entry.calls:
            event = _choice(state, masker, number, entry, event.detail if event else "")
        if event:
            spend = Spend.of([calls[number]], prices) if number in calls else None
            rows.append(Row(event, _depth(state, entry), _tone(entry), timed.get(number), spend))
    return rows


def _choice(state: State, masker: Masker, number: int, reply: e.Replied, said: str) -> Event:
    """A turn that made calls. Other timelines leave out one with no words."""
    calls = [state.calls[each] for each in reply.calls]
    names = Counter(masker.text(call.name) for call in calls)
    listed = ", ".join(name if times == 1 else f"{name} × {times}" for name, times in names.items())
    who = show_path(calls[0].caller.path)
    return Event(number, reply.at, reply.kind, who, False, f"chose to call {listed}", said, {})


def _depth(state: State, entry: e.Entry) -> int:
    match entry:
        case e.Replied() | e.Compacted() | e.Changed():
            path = state.frame(entry.frame).path
        case e.Delegated() | e.Attempted() | e.Doubted() | e.Returned() | e.ReturnedLate():
            path = state.calls[entry.call].caller.path
        case e.Paused():
            path = entry.wait.path
        case e.Batched():
            path = state.waits[entry.waits[0]].terms.path
        case (
            e.Answered() | e.Reminded() | e.Escalated() | e.Reassigned() | e.Rotated() | e.Granted()
        ):
            path = state.waits[entry.wait].terms.path
        case _:
            return 0
    return len(path) - 1


def _tone(entry: e.Entry) -> str:
    match entry:
        case e.Voted():
            return "good"
        case e.Decided() if entry.verdict != "due":
            return "good" if entry.verdict in _GOOD_VERDICTS else "bad"
        case e.Returned() | e.ReturnedLate():
            return "plain" if entry.outcome in ("ok", "responded") else "bad"
        case e.Failed() | e.Cancelled() | e.Misstep() | e.Doubted():
            return "bad"
        case e.Paused() | e.Parked() | e.Escalated():
            return "warn"
        case e.Requested() | e.Wrote() | e.Replied() | e.HandedOff():
            return "info"
    return "plain"
