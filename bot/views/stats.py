"""The figures for people: `signoff stats` and `/signoff stats`."""

from datetime import UTC, datetime, time, timedelta
from functools import partial

from signoff.bot.config.settings import Prices
from signoff.store.database.database import Database
from signoff.store.database.unreadable import Skipped, describe_skipped
from signoff.store.derived import counters
from signoff.store.derived import measures as m
from signoff.store.operations import thread_counts

DEFAULT_DAYS = 30
LATEST_REJECTIONS = 50
_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def costs(counts: m.Counts, prices: Prices) -> dict[str, float]:
    return {
        model: counts[m.TOKENS.name, model, "input"] * price.input / 1e6
        + counts[m.TOKENS.name, model, "output"] * price.output / 1e6
        for model, price in prices.items()
    }


def unpriced(counts: m.Counts, prices: Prices) -> list[str]:
    used = {series[1] for series, tokens in counts.items() if series[0] == m.TOKENS.name and tokens}
    return sorted(used - {*prices})


def total(counts: m.Counts, measure: m.Measure, *last_labels: str) -> int:
    """The sum over every series, or over those whose last label is one of these."""
    return sum(
        amount
        for series, amount in counts.items()
        if series[0] == measure.name and (not last_labels or series[-1] in last_labels)
    )


class _Counts:
    def __init__(self, counts: m.Counts) -> None:
        self.total = partial(total, counts)

    def each(self, measure: m.Measure) -> str:
        *_, values = measure.labels.values()
        return ", ".join(f"{self.total(measure, v):,} {v.replace('_', ' ')}" for v in values)

    def share(self, measure: m.Measure, *last_labels: str) -> str:
        return _share(self.total(measure, *last_labels), self.total(measure))

    def mean(self, histogram: m.Measure) -> str:
        milliseconds = self.total(histogram, m.SUM)
        count = self.total(histogram) - milliseconds
        return f"{_duration(milliseconds / count / 1000)} on average" if count else "none yet"


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%} ({part:,} of {whole:,})" if whole else "none yet"


def _duration(seconds: float) -> str:
    unit = next((name for name, size in _UNITS.items() if seconds >= size), None)
    return f"{seconds / _UNITS[unit]:,.1f} {unit}" if unit else f"{seconds * 1000:.0f} ms"


def figures(
    database: Database, prices: Prices, days: int, skipped: Skipped | None = None
) -> dict[str, str]:
    """The figures by label, for today and the days before it in UTC."""
    skipped = {} if skipped is None else skipped
    since = datetime.combine(database.clock().date() - timedelta(days - 1), time(), UTC)
    raw = counters.totals(database, since.date(), skipped)
    counts, stuck = _Counts(raw), thread_counts.stuck_by_step(database)
    spent = counts.total(m.COMPLETION, m.SUM)
    no_price = ", ".join(unpriced(raw, prices))
    note = f" (SIGNOFF_PRICES has no {no_price})" if no_price else ""
    reasons = thread_counts.rejection_reasons(database, since, LATEST_REJECTIONS, skipped)
    unfinished, ended = thread_counts.open_threads(database), thread_counts.endings(database, since)
    return {
        "Threads started": f"{counts.total(m.STARTED):,}",
        "Completion rate": _share(ended.get("done", 0), sum(ended.values())),
        "Time to complete": counts.mean(m.COMPLETION),
        "Idle share": f"{counts.total(m.IDLE, m.SUM) / spent:.0%}" if spent else "none yet",
        "Open now": ", ".join(f"{n:,} {status}" for status, n in unfinished.items()),
        "Stuck now": ", ".join(f"{n:,} in {step or 'no step'}" for step, n in stuck.items()) or "0",
        "Approval rate": counts.share(m.APPROVALS, "approved", "edited"),
        "Grant uses": f"{counts.total(m.GRANT_USES):,}",
        "Review wait": counts.mean(m.REVIEW),
        "Resume latency": counts.mean(m.RESUME),
        "Rejections": counts.each(m.REJECTIONS),
        **{
            f"Rejection reason {rank}": f"{tool} ({times}): {reason}"
            for rank, ((tool, reason), times) in enumerate(reasons.most_common(5), start=1)
        },
        "Tool failures": counts.share(m.TOOL_CALLS, "error", "unknown"),
        "Sub-agent failures": counts.share(m.SUBAGENTS, "error"),
        "Gate violations": counts.each(m.VIOLATIONS),
        "Transition errors": f"{counts.total(m.MISSTEPS):,}",
        "Manual interventions": counts.each(m.INTERVENTIONS),
        "Retries": counts.each(m.RETRIES),
        "Signals": counts.each(m.SIGNALS),
        "Webhook duplicates": counts.each(m.DUPLICATES),
        "Webhook retries": counts.each(m.REDELIVERIES),
        "Tokens": counts.each(m.TOKENS),
        "Cost": f"{sum(costs(raw, prices).values()):,.2f}{note}",
        **({"Left out": f"Details of {describe_skipped(skipped)}"} if skipped else {}),
    }
