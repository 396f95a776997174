"""Decisions counted by gate and by approver. They name people, so `/metrics` has none of them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait

# A series is one of these, the gate or the person, and then a verdict or a bucket's bound.
BY_GATE, BY_APPROVER = NAMES = "by_gate", "by_approver"
NAMED, ROTA, LISTED = "named", "rota", "listed"  # The first word of a policy.
BOUNDS = (  # In seconds. They are stored, so keep them as they are.
    *(2, 3, 5, 7, 10, 15, 20, 30, 45),
    *(60 * minutes for minutes in (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90)),
    *(3600 * hours for hours in (2, 3, 4, 6, 8, 12, 18, 24, 36)),
    *(86400 * days for days in (2, 3, 5, 7, 10, 14, 21, 30)),
)
ABOVE = "+Inf"
MORE = "+"  # Before the number of approvers who are left out of a policy.
_MOST_LISTED = 50  # A series is a key, and PostgreSQL refuses one of over 2,704 bytes.
_VERDICTS = {"approve": "approved", "reject": "rejected", "respond": "responded"}


class Gate(NamedTuple):
    tool: str
    policy: str  # "named NAME", "rota QUORUM", or "listed QUORUM ID ID … [+MORE]".
    place: str  # Among the tool's gates, from 1.


def tool_of(state: State, wait: Wait) -> str:
    """Callers name their own actions, without limit, so those share their agent's name."""
    return state.info.first_owner if state.info.asked else wait.terms.tool or ""


def verdict_of(answer: e.Voted | e.Decided) -> str:
    if isinstance(answer, e.Voted):
        return "approved"
    is_edit = answer.arguments is not None
    return "edited" if is_edit else _VERDICTS.get(answer.verdict, answer.verdict)


def gate_of(state: State, wait: Wait) -> Gate:
    """Reassigning a card, or a change of rota, leaves it at the same gate."""
    terms, asked = wait.terms, state.info.asked
    recorded = {each.index: each.approvers for each in terms.gates}
    if asked and asked.policy:
        policy = f"{NAMED} {asked.policy}"
    elif terms.has_rota:
        policy = f"{ROTA} {terms.quorum}"
    else:
        approvers = sorted(recorded.get(terms.gate or 0) or terms.approvers)
        if rest := approvers[_MOST_LISTED:]:
            approvers[_MOST_LISTED:] = [f"{MORE}{len(rest)}"]
        policy = " ".join([LISTED, str(terms.quorum), *approvers])
    return Gate(tool_of(state, wait), policy, str((terms.gate or 0) + 1))


def bucket_of(start: datetime, end: datetime, bounds: Sequence[float] = BOUNDS) -> str:
    seconds = (end - start).total_seconds()
    return next((str(bound) for bound in bounds if seconds <= bound), ABOVE)


def counts_of(journal: Journal, since: int) -> Counter[tuple[str, ...]]:
    """A verdict counts for each call. A time counts once for each click, however many it decides.

    A gate counts what ends its wait, and an approver each of their votes. Grants count in neither.
    """
    state, counts = journal.state, Counter[tuple[str, ...]]()
    times: dict[tuple[str, tuple[str, ...]], str] = {}
    for entry in journal.entries[since:]:
        if not isinstance(entry, e.Voted | e.Decided) or entry.grant:
            continue
        if (wait := state.waits[entry.wait]).terms.kind != "approval":
            continue
        starts: dict[tuple[str, ...], datetime] = {}
        if isinstance(entry, e.Decided):
            starts[(BY_GATE, *gate_of(state, wait))] = wait.opened_at
        if entry.by:
            starts[BY_APPROVER, entry.by] = _asked_at(journal, wait, entry)
        for subject, start in starts.items():
            counts[(*subject, verdict_of(entry))] += 1
            if entry.by:
                times[wait.card, subject] = bucket_of(start, entry.at)
    counts.update((*subject, bucket) for (_, subject), bucket in times.items())
    return counts


def _asked_at(journal: Journal, wait: Wait, answer: e.Answered) -> datetime:
    """When a card reached whoever answered: as it opened, or as it was passed on to them."""
    at = wait.opened_at
    if not (wait.reassigned or wait.escalated or wait.terms.has_rota):
        return at
    them, listed = {answer.by, answer.via, answer.on_behalf_of}, set[str]()
    since_it_opened = []
    for entry in journal.before():
        since_it_opened.append(entry)
        if isinstance(entry, e.Paused) and entry.wait.id == answer.wait:
            break
    for entry in reversed(since_it_opened):
        match entry:
            case e.Paused() if entry.wait.id == answer.wait:
                listed = set(entry.wait.approvers)
            case e.Escalated() if entry.wait == answer.wait:
                at = entry.at if them & set(wait.terms.escalate_to) and not them & listed else at
                listed |= set(wait.terms.escalate_to)
            case e.Reassigned() | e.Rotated() if entry.wait == answer.wait:
                at = at if them & listed or listed >= set(entry.to) else entry.at
                listed = set(entry.to)
    return at
