"""One past call, taken through another policy beside the cards that it really had.

The policy is asked at the moments when the planner asked: at each card, and when the call started.
It gets cards of its own, which are never shown, so an edit or a vote affects it as it really would.
"""

import json
from dataclasses import replace

from signoff.agents.approvals.replay.comparison import CannotJudge, Gate
from signoff.agents.approvals.required_gates import RequiredGates
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.terms import GateTerms, WaitTerms
from signoff.agents.journal.tree import Call, Wait


class _Gates:
    """The gates that a call has had a card for, by index, and those that it has still to meet."""

    def __init__(self) -> None:
        self.opened: dict[int, Gate] = {}
        self.ahead: list[Gate] = []

    def open(self, index: int, gate: Gate) -> None:
        self.opened[index] = self.opened[index].joined(gate) if index in self.opened else gate

    def every(self) -> list[Gate]:
        return [*self.opened.values(), *self.ahead]


class CallReplay:
    """Give it each card of its call, and None for the start, before the journal applies them."""

    def __init__(self, journal: Journal, call: Call) -> None:
        self.call = call
        self.recorded, self.replayed = _Gates(), _Gates()
        self._journal, self._requester = journal, journal.state.info.requester
        self._cards: list[Wait] = []
        self._counterparts: dict[int, int] = {}  # Our gate's index, by the recorded one's.
        self._would_have_run = False

    def note(self, card: WaitTerms | None) -> None:
        """Takes in what was recorded."""
        if card is None:
            self.recorded.ahead = []
            return
        index = card.gate or 0
        if not card.gates:  # The first release recorded its own gate, and only counted later ones.
            own = card.model_dump(include={"approvers", "barred", "quorum", "escalate_to"})
            gate = replace(Gate.of(GateTerms(index=index, **own), self._requester), code=None)
            self.recorded.opened.setdefault(index, gate)  # A later card may show a reassignment.
            self.recorded.ahead = [Gate() for _ in range(card.step[1] - card.step[0])]
            return
        gates = {it.index: Gate.of(it, self._requester) for it in card.gates if not it.skipped}
        self.recorded.open(index, gates[index])
        self.recorded.ahead = [it for at, it in gates.items() if at not in self.recorded.opened]

    def judge(self, catalog: Catalog, card: WaitTerms | None) -> None:
        """Asks the catalog's policy. What its functions raise is passed on."""
        if self._would_have_run:
            return
        gates = self._required_gates(catalog)
        required, opened = gates.indexes(), self.replayed.opened
        unopened = [index for index in required if index not in opened]
        if card is None:
            # With no further card, only the edit's own vote was needed. Ours may need more.
            is_edited = self.call.progress.revision > 1
            due = [
                it for it in required if it in unopened or (is_edited and not gates.is_passed(it))
            ]
        elif (recorded_index := card.gate or 0) in self._counterparts:
            due = [self._counterparts[recorded_index]] if card.gates else []
        elif due := unopened[:1]:
            self._counterparts[recorded_index] = due[0]
        else:
            self._would_have_run = True
        # Only a gate whose turn it is must name its approvers. A later one may need the votes.
        now = due if card else due[:1]
        terms = {it: gates.terms(it) if it in now else gates.expected_terms(it) for it in required}
        if any(not terms[index][-1].approvers for index in now):
            raise CannotJudge("names_nobody")
        for index in due:
            self.replayed.open(index, self._gate(gates, terms[index][-1]))
            self._add_card(gates, index, terms)
        self.replayed.ahead = [
            self._gate(gates, terms[it][-1]) for it in required if it not in opened
        ]

    def _gate(self, gates: RequiredGates, terms: GateTerms) -> Gate:
        has_rota = callable(gates.policy[terms.index].approvers)
        return replace(Gate.of(terms, self._requester), has_rota=has_rota)

    def _add_card(
        self, gates: RequiredGates, index: int, terms: dict[int, list[GateTerms]]
    ) -> None:
        card = WaitTerms(
            id="",
            kind="approval",
            path=self.call.caller.path,
            arguments=gates.arguments.stored,
            revision=self.call.progress.revision,
            gate=index,
            gates=(*(it for each in terms.values() for it in each), *gates.skipped(list(terms))),
        )
        material = len(self._journal.state.info.material)
        self._cards.append(Wait(terms=card, opened_at=self._journal.clock(), material=material))

    def _required_gates(self, catalog: Catalog) -> RequiredGates:
        call, progress, ours = self.call, self.call.progress, self._counterparts
        tool = _tool_of(catalog, call)
        # Unless people changed them, as they were written: the tool's defaults may have changed.
        is_edited = progress.revision > 1
        written = json.dumps(progress.arguments, ensure_ascii=False) if is_edited else call.written
        try:
            arguments = tool.parameters.parse(written)
        except InvalidArguments as error:
            raise CannotJudge("arguments_unfit", str(error)) from None
        own = {
            # So that a memory tool doesn't check it against today's notes. It passed that then.
            "attempts": 1,
            "waits": [*self._cards, *(it for it in progress.waits if it.terms.kind != "approval")],
            "votes": [
                vote.model_copy(update={"gate": ours[vote.gate]})
                for vote in progress.votes
                if vote.gate in ours
            ],
            "reassigned": {ours[at]: to for at, to in progress.reassigned.items() if at in ours},
            "escalated": {ours[at]: to for at, to in progress.escalated.items() if at in ours},
        }
        as_ours = replace(call, progress=progress.model_copy(update=own))
        return RequiredGates(self._journal, catalog, as_ours, tool, arguments)


def _tool_of(catalog: Catalog, call: Call) -> AnyTool:
    frame = call.caller
    if (agent := catalog.agent_at(frame.path)) is None:
        raise CannotJudge("agent_gone", "/".join(frame.path))
    if (tool := agent.find_tool(call.name)) is None:
        absent = catalog.absent_at(frame.path)
        raise CannotJudge("server_down" if absent else "tool_gone", ", ".join(absent))
    if tool not in agent.offered(frame.step):
        raise CannotJudge("not_in_step", frame.step or "")
    return tool
