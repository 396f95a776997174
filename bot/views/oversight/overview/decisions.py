"""How calls were decided and how long it took, by tool, policy, gate or approver."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import accumulate
from math import inf
from typing import Self, TypeVar

from signoff.store.derived import breakdowns as b
from signoff.store.derived.measures import APPROVALS, Counts, Series

Key = TypeVar("Key", bound=Hashable)
VERDICTS = APPROVALS.labels["verdict"]
BOUNDS = b.BOUNDS
_BUCKETS: dict[str, float] = {str(bound): bound for bound in BOUNDS} | {b.ABOVE: inf}


@dataclass(frozen=True)
class Policy:
    """A gate's rule: its name if a program asked by one, or else how many of whom must approve."""

    name: str = ""
    quorum: int = 1
    approvers: tuple[str, ...] = ()  # None are listed if a function names them.
    unlisted: int = 0  # The rest of a very long list.

    @classmethod
    def parse(cls, stored: str) -> Self:
        kind, _, rest = stored.partition(" ")
        if kind == b.NAMED:
            return cls(name=rest)
        quorum, *approvers = rest.split()
        unlisted = int(approvers.pop()) if approvers and approvers[-1].startswith(b.MORE) else 0
        return cls(quorum=int(quorum), approvers=tuple(approvers), unlisted=unlisted)


@dataclass(frozen=True)
class Gate:
    tool: str
    policy: Policy
    place: int

    @classmethod
    def parse(cls, stored: Series) -> Self:
        tool, policy, place = stored
        return cls(tool, Policy.parse(policy), int(place))


@dataclass
class Decisions:
    verdicts: Counter[str] = field(default_factory=Counter)  # One for each call.
    times: Counter[float] = field(default_factory=Counter)  # One for each click, by bucket.

    @property
    def count(self) -> int:
        return self.verdicts.total()

    @property
    def approved(self) -> int:
        """With or without an edit."""
        return self.verdicts["approved"] + self.verdicts["edited"]

    @property
    def median(self) -> float | None:
        return self._within(50)

    @property
    def slow_end(self) -> float | None:
        return self._within(90)

    def _within(self, percent: int) -> float | None:
        """The lowest bucket's bound, in seconds, within which that share of clicks came."""
        bounds, wanted = sorted(self.times), self.times.total() * percent
        so_far = zip(bounds, accumulate(self.times[each] for each in bounds), strict=True)
        return next((bound for bound, clicks in so_far if clicks * 100 >= wanted), None)


def grouped(counts: Counts, name: str, key: Callable[[Series], Key]) -> dict[Key, Decisions]:
    """One breakdown's counts under what `key` makes of their labels, with the busiest first."""
    by_labels: dict[Series, list[tuple[str, int]]] = defaultdict(list)
    for series, amount in counts.items():
        if series[0] == name:
            by_labels[series[1:-1]].append((series[-1], amount))
    groups: dict[Key, Decisions] = defaultdict(Decisions)
    for labels, amounts in sorted(by_labels.items()):
        group = groups[key(labels)]
        for last, amount in amounts:
            if last in _BUCKETS:
                group.times[_BUCKETS[last]] += amount
            else:
                group.verdicts[last] += amount
    return dict(sorted(groups.items(), key=lambda item: -item[1].count))
