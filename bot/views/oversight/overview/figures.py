"""All that the overview shows of a period. It reads totals, so it costs the same at any size."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from signoff.bot.config.settings import Prices
from signoff.bot.views import stats
from signoff.bot.views.oversight.overview import findings
from signoff.bot.views.oversight.overview.decisions import (
    VERDICTS,
    Decisions,
    Gate,
    Policy,
    grouped,
)
from signoff.store.database.database import Database
from signoff.store.database.unreadable import Skipped, describe_skipped
from signoff.store.derived import counters
from signoff.store.derived import measures as m
from signoff.store.derived.breakdowns import BY_APPROVER, BY_GATE
from signoff.store.operations import backlog, thread_counts

Trend = dict[str, list[float]]  # Each of its parts has a value for each day.
GROUPINGS: dict[str, tuple[str, Callable[[m.Series], str | Policy]]] = {
    "tool": (BY_GATE, lambda labels: Gate.parse(labels).tool),
    "policy": (BY_GATE, lambda labels: Gate.parse(labels).policy),
    "approver": (BY_APPROVER, lambda labels: labels[0]),
}
_MEASURES = (
    *(m.STARTED, m.ENDED, m.APPROVALS, m.GRANT_USES, m.REJECTIONS),
    *(m.TOOL_CALLS, m.RETRIES, m.TOKENS),
)
_MOST_MODELS = 4


@dataclass(frozen=True)
class Overview:
    days: list[date]
    volume: Trend
    verdicts: Trend
    failures: Trend
    retries: Trend
    cost: Trend
    unpriced: list[str]  # Models that were used.
    tokens: int
    tool_calls: int
    grant_uses: int
    overall: Decisions
    groups: dict[str | Policy, Decisions]
    ungrouped: int  # Decisions that an earlier release counted, with no gate, approver or time.
    rejections: dict[str, int]
    reasons: list[tuple[str, str, int]]  # Tool, masked words and how often, among the latest.
    waved_through: dict[Gate, Decisions]
    piling_up: list[findings.Piling]
    unsorted_waits: int
    waits_are_cut: bool
    left_out: str

    @property
    def is_empty(self) -> bool:
        trends = (self.volume, self.verdicts, self.failures, self.retries)
        happened = any(any(values) for trend in trends for values in trend.values())
        return not (happened or self.tokens or self.tool_calls or self.piling_up)


def overview_of(database: Database, prices: Prices, length: int, by: str) -> Overview:
    """For today and the days before it in UTC, as in the stats."""
    today, skipped = database.clock().astimezone(UTC).date(), Skipped()
    days = [today - timedelta(back) for back in reversed(range(length))]
    breakdown, key = GROUPINGS[by]
    daily, details = counters.by_day(database, days, _MEASURES, {BY_GATE, breakdown}, skipped)
    whole: m.Counts = Counter()
    by_last_label = [Counter[tuple[str, str]]() for _ in days]
    for counts, summed in zip(daily.values(), by_last_label, strict=True):
        whole.update(counts)
        for series, amount in counts.items():
            summed[series[0], series[-1]] += amount

    def each_day(measure: m.Measure, label: str) -> list[float]:
        return [summed[measure.name, label] for summed in by_last_label]

    gates = grouped(details, BY_GATE, Gate.parse)
    counted = grouped(details, BY_GATE, lambda labels: None).get(None, Decisions())
    verdicts = Counter({each: stats.total(whole, m.APPROVALS, each) for each in VERDICTS})
    since = datetime.combine(days[0], time(), UTC)
    reasons = thread_counts.rejection_reasons(database, since, stats.LATEST_REJECTIONS, skipped)
    waiting = backlog.by_gate(database, skipped)
    return Overview(
        days=days,
        volume={"Threads": [stats.total(counts, m.STARTED) for counts in daily.values()]},
        verdicts={each.capitalize(): each_day(m.APPROVALS, each) for each in VERDICTS},
        failures={
            "Failed threads": each_day(m.ENDED, "failed"),
            "Tool errors": each_day(m.TOOL_CALLS, "error"),
            "Unknown outcomes": each_day(m.TOOL_CALLS, "unknown"),
        },
        retries={each.capitalize(): each_day(m.RETRIES, each) for each in m.RETRIES.labels["kind"]},
        cost=_cost([stats.costs(counts, prices) for counts in daily.values()]),
        unpriced=stats.unpriced(whole, prices),
        tokens=stats.total(whole, m.TOKENS),
        tool_calls=stats.total(whole, m.TOOL_CALLS),
        grant_uses=stats.total(whole, m.GRANT_USES),
        overall=Decisions(verdicts, counted.times),
        groups=grouped(details, breakdown, key),
        ungrouped=max(verdicts.total() - counted.count, 0),
        rejections={it: whole[m.REJECTIONS.name, it] for it in m.REJECTIONS.labels["reason"]},
        reasons=[(tool, words, times) for (tool, words), times in reasons.most_common()],
        waved_through=findings.waved_through(gates),
        piling_up=findings.piling_up(gates, waiting),
        unsorted_waits=waiting.unsorted,
        waits_are_cut=waiting.is_cut,
        left_out=describe_skipped(skipped) if skipped else "",
    )


def _cost(daily: list[dict[str, float]]) -> Trend:
    """By model, the dearest first, and the rest together."""
    models = {model: [day[model] for day in daily] for model in daily[0]}
    ranked = sorted((it for it in models.items() if any(it[1])), key=lambda it: -sum(it[1]))
    trend, rest = dict(ranked[:_MOST_MODELS]), [values for _, values in ranked[_MOST_MODELS:]]
    return trend | ({"Other models": list(map(sum, zip(*rest, strict=True)))} if rest else {})
