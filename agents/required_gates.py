"""The gates that one call must pass: those recorded with it, and those of today's policy.

Every card records all of its call's gates, and they bind every process, whatever its own policy.
A recorded gate gives way only to a policy that reproduces it from the same arguments and earlier
approvers. That is the same policy, so it may judge an edit afresh.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cache

from agents.approval import Approval
from agents.arguments import Arguments
from agents.catalog import Catalog, policy_parts
from agents.entries import GateTerms
from agents.errors import NeedsNewerVersion, Unavailable
from agents.journal import Journal
from agents.people import as_ids
from agents.policies import PolicyFunctions
from agents.rules import Rule
from agents.tools import AnyTool
from agents.transitions import context_of
from agents.tree import Call
from agents.user_code import FAILURES

# A policy that reads earlier calls can meet these. They are not its fault, and they pass.
PASSING_TROUBLE = (Unavailable, NeedsNewerVersion)


class RequiredGates:
    """Gates are known by their index, which is what a vote names."""

    def __init__(
        self,
        journal: Journal,
        catalog: Catalog,
        call: Call,
        tool: AnyTool,
        arguments: Arguments,
    ) -> None:
        self._call = call
        self._tool = tool
        self._directory = catalog.directory
        self._by_revision = {call.progress.revision: arguments}
        self.functions = PolicyFunctions(call.name, context_of(journal, catalog, call))
        gates = catalog.gates(tool)
        self.policy, self._recorded = _aligned(gates, _recorded(call, len(gates)))
        # Users' functions can be slow, so each question is put to them once.
        self._applies = cache(self._ask_if_it_applies)
        self._today = cache(self._ask_for_terms)
        self._binding = cache(self._not_reproduced)

    def indexes(self) -> list[int]:
        """In order. A gate that has been open stays required, whatever an edit does."""
        call, every = self._call, {*self.policy, *(gate.index for gate in self._recorded)}
        now = call.progress.revision, call.approved_by
        return [
            index
            for index in sorted(every)
            if index in call.gates_opened or self._binding(index) or self._applies(index, *now)
        ]

    def terms(self, index: int) -> list[GateTerms]:
        """All that must be met at one gate: what was recorded, and then today's."""
        recorded = self._binding(index)
        if index not in self.policy:
            return recorded
        today = self._today(index, self._call.progress.revision, self._approved_before(index))
        known = [gate for gate in recorded if gate.approvers is not None]
        return known if today in known else [*known, today]

    def foreseen(self, index: int) -> list[GateTerms]:
        """The same for a gate whose turn hasn't come, and whose functions may not work yet."""
        try:
            return self.terms(index)
        except PASSING_TROUBLE:
            raise
        except FAILURES:
            revision, after = self._call.progress.revision, self._approved_before(index)
            unknown = GateTerms(index=index, revision=revision, after=after)
            return self._binding(index) or [unknown]

    def is_passed(self, index: int) -> bool:
        return not self._unmet(index)

    def rule(self, index: int) -> Rule:
        """Whose votes a gate needs next.

        Where policies differ, those who are approvers by all of them. If there are too few such
        people, each policy's own are asked in turn.
        """
        rules = self._unmet(index) or [Rule.of(gate, self._call) for gate in self.terms(index)]
        if len(rules) > 1:
            all_at_once = Rule.strictest(rules)
            if len(all_at_once.eligible(self._directory)) == all_at_once.quorum:
                return all_at_once
        return rules[0]

    def lacking(self) -> Iterator[str]:
        """The parts of the recorded policy that this process doesn't have, by `policy_parts`."""
        checked = {gate.index for gate in self._recorded if gate.has_check}
        recorded = policy_parts(len({gate.index for gate in self._recorded}), len(checked))
        ours = policy_parts(
            len(self.policy), sum(bool(each.check) for each in self.policy.values())
        )
        return (part for part in recorded if part not in ours)

    def _unmet(self, index: int) -> list[Rule]:
        rules = (Rule.of(gate, self._call) for gate in self.terms(index))
        return [
            rule
            for rule in rules
            if len(rule.voters(self._call, index, self._directory)) < rule.quorum
        ]

    def _approved_before(self, index: int) -> tuple[str, ...]:
        # A gate that excluded `ctx.approvers` would otherwise bar its own voters.
        return as_ids([vote.by for vote in self._call.progress.votes if vote.gate < index])

    def _not_reproduced(self, index: int) -> list[GateTerms]:
        here = (gate for gate in self._recorded if gate.index == index)
        return [gate for gate in here if not (index in self.policy and self._reproduces(gate))]

    def _reproduces(self, gate: GateTerms) -> bool:
        as_then = gate.index, gate.revision, gate.after
        try:
            if gate.index not in self._call.gates_opened and not self._applies(*as_then):
                return False
            return gate.approvers is None or _sorted(self._today(*as_then)) == _sorted(gate)
        except PASSING_TROUBLE:
            raise
        except FAILURES:
            return False

    def _ask_if_it_applies(self, index: int, revision: int, after: tuple[str, ...]) -> bool:
        return self.functions.applies(self.policy[index], self._arguments(revision), after)

    def _ask_for_terms(self, index: int, revision: int, after: tuple[str, ...]) -> GateTerms:
        arguments = self._arguments(revision)
        return self.functions.terms(self.policy[index], index, arguments, revision, after)

    def _arguments(self, revision: int) -> Arguments:
        if revision not in self._by_revision:
            card = next(each for each in self._call.approvals if each.terms.revision == revision)
            self._by_revision[revision] = self._tool.parameters.restore(card.terms.arguments)
        return self._by_revision[revision]


def _sorted(gate: GateTerms) -> GateTerms:
    """A function may return a set, whose order differs from one process to the next."""
    lists = {"approvers": sorted(gate.approvers or ()), "barred": sorted(gate.barred)}
    return gate.model_copy(update=lists)


def _recorded(call: Call, gates_today: int) -> list[GateTerms]:
    """The gates of a call's latest card, which carries those of the cards before it."""
    gates: list[GateTerms] = []
    for card in call.approvals:
        terms, index = card.terms, card.terms.gate or 0
        gates = list(terms.gates or gates)
        # Format 1 recorded only the card's own gate, and a vote can raise a card's quorum.
        if not terms.gates or card.quorum > terms.quorum:
            shown = terms.model_dump(include={"revision", "approvers", "barred", "editable"})
            where = {"channel": terms.channel, "escalate_to": terms.escalate_to}
            gates.append(GateTerms(index=index, quorum=card.quorum, **shown, **where))
        # Of its later gates, it recorded only how many there are.
        last = index + terms.step[1] - terms.step[0]
        if not terms.gates and last > index and last >= gates_today:
            gates.append(GateTerms(index=last))
    return gates


def _aligned(
    policy: list[Approval], recorded: list[GateTerms]
) -> tuple[dict[int, Approval], list[GateTerms]]:
    """Renumber the shorter list, so that a gate which both have is passed once."""
    today = {
        index: None if callable(gate.approvers) else gate.approvers
        for index, gate in enumerate(policy)
    }
    then = {gate.index: gate.approvers for gate in recorded}
    if max(then, default=0) >= len(policy):
        moves = _moves(today, then)
        return {moves[index]: gate for index, gate in enumerate(policy)}, recorded
    moves = _moves(then, today)
    moved = [gate.model_copy(update={"index": moves[gate.index]}) for gate in recorded]
    return dict(enumerate(policy)), moved


_Approvers = Mapping[int, Collection[str] | None]  # By gate. None could be anyone.


def _moves(shorter: _Approvers, longer: _Approvers) -> dict[int, int]:
    """Each gate's index in the longer list: the nearest with its approvers, or its own."""
    moves: dict[int, int] = {}
    for index, ours in sorted(shorter.items(), reverse=True):
        limit = min(moves.values(), default=max(longer, default=0) + 1)
        alike = (
            place
            for place, theirs in sorted(longer.items())
            if index <= place < limit
            and (place == index if ours is None or theirs is None else set(ours) == set(theirs))
        )
        moves[index] = next(alike, index)
    return moves
