"""What is counted, and how much new journal entries add to each count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call, Wait
from signoff.store.derived import breakdowns
from signoff.store.derived.breakdowns import ABOVE as ABOVE

Series = tuple[str, ...]  # A measure's name, then its label values.
Counts = Counter[Series]
SUM = "sum"  # A histogram's last label is this, ABOVE, or a bucket's upper bound.
_SHORT = (0.01, 0.05, 0.25, 1, 5, 30, 300)  # Bucket bounds, in seconds.
_LONG = (5, 30, 300, 1800, 7200, 28800, 86400, 259200, 604800, 2592000)


@dataclass(frozen=True)
class Measure:
    """A counter or histogram. A label with no listed values names an agent, tool or model."""

    name: str
    help: str
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    buckets: tuple[float, ...] = ()

    def of(self, *labels: str, amount: int = 1) -> dict[Series, int]:
        return {(self.name, *labels): amount}

    def between(self, start: datetime, end: datetime, *labels: str) -> dict[Series, int]:
        """Returns one observation of a duration. Sums are whole milliseconds, to add up exactly."""
        seconds = max((end - start).total_seconds(), 0)
        bucket = breakdowns.bucket_of(start, end, self.buckets)
        return self.of(*labels, bucket) | self.of(*labels, SUM, amount=round(seconds * 1000))


STARTED = Measure("threads_started", "Threads started.", {"agent": ()})
ENDED = Measure(
    "threads_ended",
    "Times that a thread ended. One that is continued or retried ends again.",
    {"agent": (), "outcome": ("done", "failed", "cancelled")},
)
COMPLETION = Measure("completion_seconds", "From a request to its answer.", {"agent": ()}, _LONG)
IDLE = Measure("idle_seconds", "The part of that time with a wait open.", {"agent": ()}, _LONG)
RESUME = Measure(
    "resume_latency_seconds", "From a decision or a signal to a worker acting on it.", {}, _SHORT
)
REVIEW = Measure("review_wait_seconds", "From a card to its decision.", {}, _LONG)
APPROVALS = Measure(
    "approvals",
    "Approval cards that were resolved.",
    {"tool": (), "verdict": ("approved", "edited", "rejected", "responded", "expired")},
)
GRANT_USES = Measure("grant_uses", "Votes that grants cast, with no click.", {"tool": ()})
REJECTIONS = Measure(
    "rejections",
    "Rejections. signoff stats shows people's own words.",
    {"reason": ("explained", "unexplained", "expired")},
)
TOOL_CALLS = Measure(
    "tool_calls", "Attempts that ended.", {"tool": (), "outcome": ("ok", "error", "unknown")}
)
SUBAGENTS = Measure(
    "subagent_calls",
    "Sub-agents that ended. An error is one that couldn't go on, or whose last tool failed.",
    {"agent": (), "outcome": ("ok", "error")},
)
VIOLATIONS = Measure(
    "gate_violations",
    "Calls stopped for being outside their step, their scopes or their policy's check.",
    {"kind": ("out_of_step", "denied", "refused")},
)
MISSTEPS = Measure("transition_errors", "Changes of state or step that were refused.")
INTERVENTIONS = Measure(
    "manual_interventions",
    "People stepping in, other than to decide on an approval.",
    {"kind": ("unknown_outcome", "suspension", "reassigned", "retried", "cancelled")},
)
RETRIES = Measure("retries", "Work tried again.", {"kind": ("tool", "model", "thread")})
SIGNALS = Measure("signals", "Signals recorded.", {"outcome": ("accepted", "refused")})
DUPLICATES = Measure(
    "webhook_duplicates",
    "Signals, Slack events and requests that had arrived before.",
    {"source": ("signal", "request")},
)
REDELIVERIES = Measure(
    "webhook_retries", "Deliveries that failed and are tried again.", {"to": ("callback", "slack")}
)
TOKENS = Measure("tokens", "Model tokens.", {"model": (), "direction": ("input", "output")})
ALL = [each for each in list(globals().values()) if isinstance(each, Measure)]

_ACTS_ON_DECISION = e.Attempted | e.Returned | e.Delegated | e.Paused | e.HandedOff


def counts_of(journal: Journal, since: int) -> Counts:
    """Returns what the journal's entries from index `since` on add to the counts."""
    counts = breakdowns.counts_of(journal, since)
    for index in range(since, len(journal.entries)):
        entry = journal.entries[index]
        for addition in _additions(journal.state, entry):
            counts.update(addition)
        may_resume = isinstance(entry, _ACTS_ON_DECISION | e.Changed)
        if may_resume and _resumes(previous := journal.entries[index - 1], entry):
            counts.update(RESUME.between(previous.at, entry.at))
    has_answered = any(map(e.is_final_answer, journal.entries[since:]))
    if has_answered and journal.state.info.ending == "done":
        counts.update(_completion(journal))
    return counts


def _resumes(previous: e.Entry, entry: e.Entry) -> bool:
    if isinstance(previous, e.Signalled):
        return isinstance(entry, e.Changed) and entry.signal == previous.key
    is_decision = isinstance(previous, e.Decided) and previous.by and not previous.grant
    return bool(is_decision) and isinstance(entry, _ACTS_ON_DECISION)


def _additions(state: State, entry: e.Entry) -> Sequence[dict[Series, int]]:
    agent = state.info.first_owner
    match entry:
        case e.Requested():
            return [STARTED.of(agent)]
        case e.Replied() | e.Compacted():
            used = zip(TOKENS.labels["direction"], entry.tokens, strict=True)
            tokens = [TOKENS.of(entry.model, way, amount=count) for way, count in used if count]
            if isinstance(entry, e.Replied) and entry.frame and not entry.calls:
                return [*tokens, _subagent_end(state, state.calls[entry.frame])]
            return tokens
        case e.Voted(grant=str()) | e.Decided(grant=str()):
            return [GRANT_USES.of(breakdowns.tool_of(state, state.waits[entry.wait]))]
        case e.Decided():
            wait = state.waits[entry.wait]
            return _decision(wait, entry, breakdowns.tool_of(state, wait))
        case e.Attempted() | e.Doubted() | e.Returned() if state.info.asked:
            return []
        case e.Attempted() if entry.attempt > 1 and not _had_to_wait(state.calls[entry.call]):
            return [RETRIES.of("tool")]
        case e.Doubted() if (call := state.calls[entry.call]).progress.attempts:
            return [TOOL_CALLS.of(call.name, "unknown")]
        case e.Returned():
            return _result(state.calls[entry.call], entry)
        case e.Misstep():
            return [MISSTEPS.of()]
        case e.Signalled():
            return [SIGNALS.of("refused" if entry.refused else "accepted")]
        case e.Reassigned():
            return [INTERVENTIONS.of("reassigned")]
        case e.Parked():
            return [RETRIES.of("model")]
        case e.Retried():
            return [RETRIES.of("thread"), INTERVENTIONS.of("retried")]
        case e.Failed():
            return [ENDED.of(agent, "failed")]
        case e.Cancelled():
            by_hand = [INTERVENTIONS.of("cancelled")] if entry.by else []
            return [ENDED.of(agent, "cancelled"), *by_hand]
    return []


def _had_to_wait(call: Call) -> bool:
    """Whether the tool paused to ask or sleep. It then runs again by design, which is no retry."""
    return bool(call.answers or call.sleeps) and not call.progress.doubts


def _decision(wait: Wait, decision: e.Decided, tool: str) -> list[dict[Series, int]]:
    kind, verdict = wait.terms.kind, decision.verdict
    if kind != "approval":
        return [INTERVENTIONS.of(kind)] if kind in ("unknown_outcome", "suspension") else []
    additions = [APPROVALS.of(tool, breakdowns.verdict_of(decision))]
    if verdict == "expired":
        return [*additions, REJECTIONS.of("expired")]
    if verdict == "reject":
        additions.append(REJECTIONS.of("explained" if decision.reason else "unexplained"))
    return [*additions, REVIEW.between(wait.opened_at, decision.at)]


def _result(call: Call, result: e.Returned) -> list[dict[Series, int]]:
    if result.outcome in VIOLATIONS.labels["kind"]:
        return [VIOLATIONS.of(result.outcome)]
    if call.frame:
        return [SUBAGENTS.of(call.name, "error")]
    # An attempt that was lost track of has been counted, however it was settled.
    ran = call.progress.attempts and result.outcome in ("ok", "error")
    was_marked = any(each.verdict in ("done", "failed") for each in call.decisions)
    return [TOOL_CALLS.of(call.name, result.outcome)] if ran and not was_marked else []


def _subagent_end(state: State, opener: Call) -> dict[Series, int]:
    its_calls = (call for call in reversed(state.calls.values()) if call.caller is opener.frame)
    last = next(its_calls, None)
    return SUBAGENTS.of(opener.name, "error" if last and last.outcome == "error" else "ok")


def _completion(journal: Journal) -> dict[Series, int]:
    """Counts a finished thread, timed from its request or from the message that continued it."""
    backwards = journal.before()
    answer, agent = next(filter(e.is_final_answer, backwards)), journal.state.info.first_owner
    entries = [answer, *takewhile(lambda entry: not e.is_final_answer(entry), backwards)][::-1]
    start, end = entries[0].at, answer.at
    idle_until = covered = start
    for wait in (journal.state.waits[it.wait.id] for it in entries if isinstance(it, e.Paused)):
        if wait.resolution and wait.resolution.at > covered:
            idle_until += wait.resolution.at - max(wait.opened_at, covered)
            covered = wait.resolution.at
    times = COMPLETION.between(start, end, agent) | IDLE.between(start, idle_until, agent)
    return ENDED.of(agent, "done") | times
