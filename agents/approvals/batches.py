"""Which approvals share a card. Each keeps its own wait and decision."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import ceil

from signoff.agents.journal.entries import Batched
from signoff.agents.journal.journal import new_id
from signoff.agents.journal.tree import Wait

SMALLEST = 5
LARGEST = 50  # A card has a row for each, and a form a line.


def batches(opened: Sequence[Wait]) -> Iterator[Batched]:
    """The batches among approvals that one turn has just opened."""
    groups: dict[Hashable, list[str]] = defaultdict(list)
    for terms in (wait.terms for wait in opened if wait.terms.may_batch and not wait.resolution):
        audience = frozenset(terms.approvers), terms.quorum, terms.channel
        groups[terms.tool, terms.gate, terms.why, audience].append(terms.id)
    for ids in (each for each in groups.values() if len(each) >= SMALLEST):
        size = ceil(len(ids) / ceil(len(ids) / LARGEST))
        for start in range(0, len(ids), size):
            yield Batched(id=new_id(), waits=tuple(ids[start : start + size]))
