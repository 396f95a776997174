"""Who could approve at a gate, and how one call's gates differ from another list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from signoff.agents.journal.terms import GateTerms, GrantOffer

Change = Literal["loses_gate", "looser_approvers", "gains_gate", "tighter_approvers"]
Reason = Literal[
    "agent_gone",
    "tool_gone",
    "policy_gone",
    "server_down",
    "not_in_step",
    "arguments_unfit",
    "function_raised",
    "function_hung",
    "names_nobody",
    "rota",
    "approvers_unknown",
    "earlier_calls_lost",
    "erased",
]


class CannotJudge(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


@dataclass(frozen=True)
class Gate:
    """The terms of a gate that say whose approval is enough. Groups are not looked up."""

    approvers: frozenset[str] | None = None  # None if they were never worked out.
    quorum: int = 1
    excluded: frozenset[str] = frozenset()
    escalate_to: frozenset[str] = frozenset()
    allow_self: bool = False
    allow_delegation: bool = False
    grants: GrantOffer | None = None
    code: str | None = field(default=None, compare=False)  # None if it wasn't recorded.
    has_rota: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, terms: GateTerms, requester: str) -> Self:
        # Two outlines are the same gate if their code and their fixed approvers are.
        fixed = sorted(terms.approvers or ()) if terms.is_outline else []
        return cls(
            None if terms.is_outline or terms.approvers is None else frozenset(terms.approvers),
            terms.quorum,
            frozenset(terms.barred) - {requester},
            frozenset(terms.escalate_to),
            requester not in terms.barred,
            terms.allow_delegation,
            terms.grants and _in_order(terms.grants),
            f"{terms.code} {terms.data} {fixed}",
        )

    def joined(self, later: "Gate") -> "Gate":
        """This gate over all of its cards. After an edit, its functions may name other people."""
        approvers = (self.approvers or frozenset()) | (later.approvers or frozenset())
        return replace(later, approvers=approvers, excluded=self.excluded | later.excluded)

    def is_same(self, recorded: "Gate") -> bool:
        return self == recorded and (self.approvers is not None or self.code == recorded.code)

    def may_have_rotated_from(self, recorded: "Gate") -> bool:
        is_same_function = self.has_rota and recorded.code in (None, self.code)
        is_known = self.approvers is not None and recorded.approvers is not None
        return (
            is_same_function
            and is_known
            and replace(self, approvers=recorded.approvers) == recorded
        )

    def is_as_strict_as(self, other: "Gate") -> bool:
        return (
            (self.approvers or frozenset()) <= (other.approvers or frozenset())
            and self.quorum >= other.quorum
            and self.excluded >= other.excluded
            and self.escalate_to <= other.escalate_to
            and self.allow_self <= other.allow_self
            and self.allow_delegation <= other.allow_delegation
            and _is_within(self.grants, other.grants)
        )


def _in_order(offer: GrantOffer) -> GrantOffer:
    return offer.model_copy(update={"same": offer.same and tuple(sorted(offer.same))})


def _is_within(offer: GrantOffer | None, other: GrantOffer | None) -> bool:
    """Whether its grants last no longer than the other's, and cover no other calls."""
    if offer is None or other is None:
        return offer is None
    is_as_narrow = offer.same is None or (other.same is not None and {*offer.same} >= {*other.same})
    return is_as_narrow and offer.longest <= other.longest


def compare(before: Sequence[Gate], after: Sequence[Gate]) -> Change | None:
    """How a call's gates change, whatever their order. Any loosening outweighs a tightening."""
    if len(after) < len(before):
        return "loses_gate"
    old, new, has_rotated = list(before), list(after), False
    for matches in (Gate.is_same, Gate.may_have_rotated_from):
        for recorded in list(old):
            if (at := next((n for n, it in enumerate(new) if matches(it, recorded)), -1)) >= 0:
                del new[at]
                old = [each for each in old if each is not recorded]
                has_rotated |= matches is Gate.may_have_rotated_from
    if old and any(gate.approvers is None for gate in (*old, *new)):
        raise CannotJudge("approvers_unknown")
    if not _covers(new, old):
        return "looser_approvers"
    if has_rotated:
        raise CannotJudge("rota")
    if len(new) > len(old):
        return "gains_gate"
    return "tighter_approvers" if new else None


def _covers(new: list[Gate], old: list[Gate]) -> bool:
    """Whether each old gate has a new one of its own that is at least as strict."""
    return not old or any(
        gate.is_as_strict_as(old[0]) and _covers(new[:at] + new[at + 1 :], old[1:])
        for at, gate in enumerate(new)
    )
