"""How long a thread's parts took, and what its model calls cost."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from signoff.agents.definitions.api_approvals import API
from signoff.agents.journal import entries as e
from signoff.bot.config.settings import Prices
from signoff.bot.views.stats import costs
from signoff.store.derived.measures import TOKENS
from signoff.store.threads.journals import StoredThread

# These can be recorded while a model call is under way, so they don't tell when it began.
_MEANWHILE = (
    *(e.Wrote, e.Attached, e.Withheld, e.Voted, e.Reassigned, e.Rotated),
    *(e.Granted, e.Revoked, e.Signalled, e.ReturnedLate),
)


@dataclass
class Span:
    kind: Literal["model", "tool", "agent", "wait"]
    start: datetime
    end: datetime
    is_open: bool = False  # Then `end` is now, or when the thread ended.

    @property
    def length(self) -> timedelta:
        return max(self.end - self.start, timedelta())  # Processes' clocks differ.


class Spend(NamedTuple):
    model: str
    calls: int
    input: int
    output: int
    cost: float | None  # None if the model has no price.

    @classmethod
    def of(cls, uses: list[e.Replied | e.Compacted], prices: Prices) -> "Spend":
        """Of some calls to one model."""
        model = uses[0].model
        read, wrote = map(sum, zip(*(each.tokens for each in uses), strict=True))
        counts: Counter[tuple[str, ...]] = Counter(
            {(TOKENS.name, model, "input"): read, (TOKENS.name, model, "output"): wrote}
        )
        return cls(model, len(uses), read, wrote, costs(counts, prices).get(model))


class Totals(NamedTuple):
    until: datetime  # When it ended, or else now.
    elapsed: timedelta
    spent: dict[str, timedelta]  # By the kind of span. Overlaps count once.
    by_model: list[Spend]


def has_model(thread: StoredThread) -> bool:
    """The replies in a program's or a client's thread are Signoff's own."""
    return thread.row.agent != API and not thread.state.info.client_call


def model_calls(thread: StoredThread) -> Iterator[tuple[int, e.Replied | e.Compacted]]:
    for number, entry in enumerate(thread.journal.entries if has_model(thread) else (), start=1):
        if isinstance(entry, e.Replied) or (isinstance(entry, e.Compacted) and entry.replaced):
            yield number, entry


def _until(thread: StoredThread) -> datetime:
    if not thread.state.info.ending:
        return thread.journal.clock()
    ends = e.Replied | e.Failed | e.Cancelled
    return next(it.at for it in reversed(thread.journal.entries) if isinstance(it, ends))


def spans(thread: StoredThread) -> dict[int, Span]:
    """By checkpoint. No entry says when a model was asked, so its span includes any queueing."""
    state, until, calls = thread.state, _until(thread), dict(model_calls(thread))
    found, running = dict[int, Span](), dict[str | None, Span]()
    ready = thread.journal.entries[0].at
    for number, entry in enumerate(thread.journal.entries, start=1):
        ended: str | None = None
        match entry:
            case e.Replied() | e.Compacted() if number in calls:
                found[number] = Span("model", min(ready, entry.at), entry.at)
            case e.Attempted() if thread.row.agent != API:  # There the caller runs it.
                found[number] = running[entry.call] = Span("tool", entry.at, until, True)
            case e.Delegated():
                end = state.calls[entry.call].progress.result
                found[number] = Span("agent", entry.at, end.at if end else until, not end)
            case e.Paused():
                ended, over = entry.wait.call, state.waits[entry.wait.id].resolution
                found[number] = Span("wait", entry.at, over.at if over else until, not over)
            case e.Returned() | e.Doubted():
                ended = entry.call
        if span := running.pop(ended, None):
            span.end, span.is_open = entry.at, False
        if not isinstance(entry, _MEANWHILE):
            ready = entry.until if isinstance(entry, e.Parked) else entry.at
    return found


def totals(thread: StoredThread, prices: Prices) -> Totals:
    by_model: dict[str, list[e.Replied | e.Compacted]] = {}
    for _, entry in model_calls(thread):
        by_model.setdefault(entry.model, []).append(entry)
    every, until = spans(thread).values(), _until(thread)
    return Totals(
        until,
        max(until - thread.journal.entries[0].at, timedelta()),
        {
            kind: _covered(it for it in every if it.kind == kind)
            for kind in ("model", "tool", "wait")
        },
        [Spend.of(uses, prices) for uses in by_model.values()],
    )


def _covered(some: Iterable[Span]) -> timedelta:
    total, reached = timedelta(), None
    for span in sorted(some, key=lambda each: each.start):
        start = max(span.start, reached or span.start)
        reached = max(span.end, start)
        total += reached - start
    return total
