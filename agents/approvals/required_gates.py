"""The gates that one call must pass: those recorded with it, and those of today's policy.

Every card records all of its call's gates, and they bind every process, whatever its own policy.
A recorded gate gives way only to one that has the same code and reproduces it from the same
arguments and earlier approvers. That is the same gate, so it may judge an edit afresh.
Only the answer of an `approvers` function may differ, since it may follow a rota.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from signoff.agents.approvals.policy_functions import PolicyFunctions
from signoff.agents.approvals.recorded_gates import by_index, recorded_gates
from signoff.agents.approvals.rules import Rule
from signoff.agents.arguments.parameters import Arguments
from signoff.agents.definitions.catalog import Catalog, policy_parts
from signoff.agents.definitions.code_digests import code_digest, data_digest
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import NeedsNewerVersion, Unavailable
from signoff.agents.journal.entries import GateTerms
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Call
from signoff.agents.people import Ids, as_ids
from signoff.agents.user_code.calls import FAILURES
from signoff.agents.workflows.transitions import context_of

# A policy that reads earlier calls can meet these. They are not its fault, and they pass.
TRANSIENT_ERRORS = (Unavailable, NeedsNewerVersion)


class RequiredGates:
    """One call's gates, each known by its index, which is what a vote names."""

    def __init__(
        self, journal: Journal, catalog: Catalog, call: Call, tool: AnyTool, arguments: Arguments
    ) -> None:
        self.call = call
        self.tool = tool
        self.arguments = arguments
        self.directory = catalog.directory
        self._revision = call.progress.revision
        self._by_revision = {self._revision: arguments}
        self._context = context_of(journal, catalog, call)
        self.functions = PolicyFunctions(call.name, self._context)
        gates = catalog.gates(tool)
        self._recorded = recorded_gates(call, len(gates))
        self.policy = by_index(gates, self._recorded)
        # Users' functions can be slow, so each question is put to them once.
        self._applies = cache(self._evaluate_when)
        self._current_terms = cache(self._evaluate_terms)
        self._unmatched = cache(self._find_unmatched)

    def functions_as_if_approved_by(self, person: str) -> PolicyFunctions:
        return PolicyFunctions(self.call.name, replace(self._context, approvers=(person,)))

    def indexes(self) -> list[int]:
        """The required gates, in order. One that has been open stays so, whatever an edit does."""
        call, every = self.call, {*self.policy, *(gate.index for gate in self._recorded)}
        return [
            index
            for index in sorted(every)
            if index in call.gates_opened
            or self._binding(index)
            or (index in self.policy and self._applies(index, self._revision, call.approved_by))
        ]

    def terms(self, index: int) -> list[GateTerms]:
        """The terms to meet at one gate: the recorded ones, and then the current policy's."""
        recorded = self._binding(index)
        if index not in self.policy:
            return recorded
        current = self._current_terms(index, self._revision, self._approved_before(index))
        borrowed = {"approvers": current.approvers}
        known = [
            it.model_copy(update=borrowed) if it.approvers is None or self._has_rota(it) else it
            for it in recorded
        ]
        return known if current in known else [*known, current]

    def expected_terms(self, index: int) -> list[GateTerms]:
        """Like `terms`, for a later gate. If its functions don't work yet, its outline is used."""
        try:
            return self.terms(index)
        except TRANSIENT_ERRORS:
            raise
        except FAILURES:
            return [*self._binding(index), self._outline(index, self._revision, skipped=False)]

    def skipped(self, required: list[int]) -> list[GateTerms]:
        """The gates that don't apply, for the record, since an edit could bring them in."""
        indexes = sorted({gate.index for gate in self._recorded})
        unmatched = (gate for index in indexes for gate in self._unmatched(index))
        unneeded = (index for index in self.policy if index not in required)
        return [
            *(gate for gate in unmatched if gate.skipped and gate.revision == self._revision),
            *(self._outline(index, self._revision, skipped=True) for index in unneeded),
        ]

    def is_passed(self, index: int) -> bool:
        return not self._unmet(index)

    def rule(self, index: int) -> Rule:
        """The rule that says whose votes a gate needs next.

        Where policies differ, those who are approvers by all of them. If there are too few such
        people, each policy's own are asked in turn.
        """
        rules = self._unmet(index) or [Rule.of(gate, self.call) for gate in self.terms(index)]
        if len(rules) > 1:
            all_at_once = Rule.strictest(rules)
            if len(all_at_once.eligible(self.directory)) == all_at_once.quorum:
                return all_at_once
        return rules[0]

    def follows_rota(self, index: int) -> bool:
        """Whether this process has the very function that named a gate's approvers on its card."""
        return any(self._has_rota(gate) for gate in self._recorded if gate.index == index)

    def _has_rota(self, recorded: GateTerms) -> bool:
        gate = self.policy.get(recorded.index)
        if gate is None or not callable(gate.approvers):
            return False
        return (code_digest(gate), data_digest(gate)) == (recorded.code, recorded.data)

    def missing_parts(self) -> Iterator[str]:
        """The parts of the recorded policy that this process doesn't have, by `policy_parts`."""
        checked = {gate.index for gate in self._recorded if gate.has_check}
        recorded = policy_parts(len({gate.index for gate in self._recorded}), len(checked))
        ours = policy_parts(len(self.policy), sum(bool(it.check) for it in self.policy.values()))
        return (part for part in recorded if part not in ours)

    def _unmet(self, index: int) -> list[Rule]:
        call, directory = self.call, self.directory
        rules = (Rule.of(gate, call) for gate in self.terms(index))
        return [rule for rule in rules if len(rule.voters(call, index, directory)) < rule.quorum]

    def _approved_before(self, index: int) -> Ids:
        # A gate that excluded `ctx.approvers` would otherwise bar its own voters.
        order = list(self.policy)
        own_and_later = order[order.index(index) :]
        votes = self.call.progress.votes
        earlier = (vote for vote in votes if vote.gate not in own_and_later)
        return as_ids([person for vote in earlier for person in (vote.by, vote.approver)])

    def _binding(self, index: int) -> list[GateTerms]:
        """Recorded terms that today's policy doesn't reproduce. Skipped ones bind after an edit."""
        return [
            gate.model_copy(update={"skipped": False})
            for gate in self._unmatched(index)
            if not (gate.skipped and gate.revision == self._revision)
        ]

    def _find_unmatched(self, index: int) -> list[GateTerms]:
        here = (gate for gate in self._recorded if gate.index == index)
        return [gate for gate in here if not (index in self.policy and self._reproduces(gate))]

    def _reproduces(self, gate: GateTerms) -> bool:
        index, revision = gate.index, gate.revision
        try:
            if gate.is_outline:
                current = self._outline(index, revision, gate.skipped)
            else:
                current = self._current_terms(index, revision, gate.after)
            if self._has_rota(gate):
                current = current.model_copy(update={"approvers": gate.approvers})
            if _sorted(current) != _sorted(gate):
                return False
            needs_when = not gate.skipped and index not in self.call.gates_opened
            return not needs_when or self._applies(index, revision, gate.after)
        except TRANSIENT_ERRORS:
            raise
        except FAILURES:
            return False

    def _outline(self, index: int, revision: int, skipped: bool) -> GateTerms:
        outline = self.functions.outline(self.policy[index], index, revision)
        return outline.model_copy(update={"skipped": skipped})

    def _evaluate_when(self, index: int, revision: int, after: Ids) -> bool:
        return self.functions.applies(self.policy[index], self._arguments_at(revision), after)

    def _evaluate_terms(self, index: int, revision: int, after: Ids) -> GateTerms:
        arguments = self._arguments_at(revision)
        return self.functions.terms(self.policy[index], index, arguments, revision, after)

    def _arguments_at(self, revision: int) -> Arguments:
        if revision not in self._by_revision:
            card = next(each for each in self.call.approvals if each.terms.revision == revision)
            self._by_revision[revision] = self.tool.parameters.restore(card.terms.arguments)
        return self._by_revision[revision]


def _sorted(gate: GateTerms) -> GateTerms:
    """The terms with people sorted, since a function may return a set, whose order varies.

    Other data that gives the same answers makes no other gate, so its digest is left out.
    """
    lists = {"approvers": sorted(gate.approvers or ()), "barred": sorted(gate.barred)}
    return gate.model_copy(update={**lists, "data": ""})
