"""The gates that deserve a look, and the rules that pick them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from signoff.bot.views.oversight.overview.decisions import Decisions, Gate
from signoff.store.operations import backlog


@dataclass(frozen=True)
class Rules:
    least_clicks: int = 20
    quick_seconds: int = 15  # It must be a bucket's bound.
    least_cards: int = 5
    long: timedelta = backlog.LONG
    expired_percent: int = 20
    most_waits: int = backlog.MOST_WAITS


RULES = Rules()


@dataclass(frozen=True)
class Piling:
    gate: Gate
    cards: int  # That have waited long, and still do.
    oldest: datetime | None
    decisions: Decisions


def waved_through(gates: dict[Gate, Decisions]) -> dict[Gate, Decisions]:
    """The gates that approved every call as it was, and nine times in ten within seconds."""
    return {
        gate: its
        for gate, its in gates.items()
        if its.times.total() >= RULES.least_clicks
        and its.verdicts["approved"] == its.count
        and (its.slow_end or 0) <= RULES.quick_seconds
    }


def piling_up(gates: dict[Gate, Decisions], waiting: backlog.Backlog) -> list[Piling]:
    """The gates where cards wait long, or would if they didn't expire. The longest queue leads."""
    piles = {Gate.parse(gate): pile for gate, pile in sorted(waiting.piles.items())}
    found = []
    for gate in {**piles, **gates}:
        (cards, oldest), its = piles.get(gate, (0, None)), gates.get(gate, Decisions())
        expired = its.verdicts["expired"]
        expires_often = expired * 100 >= its.count * RULES.expired_percent
        if cards >= RULES.least_cards or (expired >= RULES.least_cards and expires_often):
            found.append(Piling(gate, cards, oldest, its))
    return sorted(found, key=lambda each: -each.cards)
