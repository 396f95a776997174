"""Reads the gates that a call's cards recorded, and matches a policy's gates to them."""

from itertools import count

from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.code_digests import code_digest
from signoff.agents.journal.entries import GateTerms
from signoff.agents.journal.tree import Call


def recorded_gates(call: Call, gates_today: int) -> list[GateTerms]:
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
        # It only counted the later ones, which says which they are unless there are more today.
        later = range(index + 1, index + 1 + terms.step[1] - terms.step[0])
        if not terms.gates and later.stop >= gates_today:
            gates += [GateTerms(index=each, is_outline=True) for each in later]
    return gates


def by_index(policy: list[Approval], recorded: list[GateTerms]) -> dict[int, Approval]:
    """A policy's gates in its own order, each under the index that this call knows it by.

    Votes name an index, so a recorded gate keeps its own, and an added one gets one that is free.
    """
    alike = [[it.index for it in recorded if _is_alike(gate, it)] for gate in policy]
    found = {place: place for place, indexes in enumerate(alike) if place in indexes}
    for place, indexes in enumerate(alike):
        if place not in found and (free := sorted(set(indexes) - set(found.values()))):
            found[place] = free[0]
    unused = count(max([len(policy), *(gate.index + 1 for gate in recorded)]))
    for place in range(len(policy)):
        if place not in found:
            found[place] = next(unused) if place in found.values() else place
    return {found[place]: gate for place, gate in enumerate(policy)}


def _is_alike(gate: Approval, recorded: GateTerms) -> bool:
    if callable(gate.approvers):
        return code_digest(gate) == recorded.code
    return set(gate.approvers) == set(recorded.approvers or ())
