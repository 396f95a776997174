"""A gate as it applies to one call: whose word counts, and how many of them are needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agents.approval import Approval, Policy
from agents.arguments import Arguments
from agents.context import ToolContext, call_policy
from agents.entries import WaitTerms
from agents.people import Directory, as_ids
from agents.tree import Call

# Any word but one like "Smith", which in capitals would be looked up as a group.
_MAYBE_AN_ID = re.compile(r"\b(?![Ss][a-z]+\b)\w+")


@dataclass(frozen=True)
class Rule:
    approvers: tuple[str, ...]
    barred: tuple[str, ...]  # Those excluded, and the requester unless they may decide.
    quorum: int = 1
    editable: tuple[str, ...] | None = None

    @classmethod
    def today(
        cls, context: ToolContext, call: Call, arguments: Arguments, gate: Approval, index: int
    ) -> "Rule":
        """From the policy as it stands now. Raises whatever its functions raise."""
        progress = call.progress
        # A gate that excluded `ctx.approvers` would otherwise bar its own voters.
        earlier = as_ids([vote.by for vote in progress.votes if vote.gate < index])
        context = replace(context, approvers=earlier)

        def ids(named: Sequence[str] | Policy) -> tuple[str, ...]:
            return as_ids(call_policy(named, arguments, context) if callable(named) else named)

        # An excluded id often comes from the model's arguments, where it may be spelt any way.
        excluded = ids(gate.exclude)
        spellings = [word.upper() for each in excluded for word in _MAYBE_AN_ID.findall(each)]
        requester = () if gate.allow_self else (context.requester,)
        editable = None if gate.editable is None else tuple(gate.editable)
        if progress.attempts:  # A retry has the same idempotency key, so it is the same call.
            editable = ()
        escalated = gate.escalate_to if index in progress.escalated else ()
        return cls(
            as_ids([*progress.reassigned.get(index, ids(gate.approvers)), *escalated]),
            as_ids([*excluded, *spellings, *requester]),
            gate.quorum,
            editable,
        )

    @classmethod
    def recorded(cls, terms: WaitTerms, call: Call | None) -> "Rule":
        """As the card showed it, for a wait whose policy is gone or that never had one."""
        approvers = call.approvers_at(terms.gate, terms.approvers) if call else terms.approvers
        return cls(approvers, terms.barred, terms.quorum, terms.editable)

    def bars(self, person: str, directory: Directory) -> bool:
        return person in self.barred or person in directory.expand(self.barred)

    def admits(self, person: str, directory: Directory) -> str | None:
        """The user or group by which this person may decide."""
        via = directory.admits(person, self.approvers)
        return None if via is None or self.bars(person, directory) else via

    def voters(self, call: Call, index: int, directory: Directory) -> list[str]:
        """The votes that this rule accepts. Membership was checked when each was cast."""
        votes = (vote for vote in call.progress.votes if vote.gate == index)
        listed = (vote.by for vote in votes if not {vote.by, vote.via}.isdisjoint(self.approvers))
        return [person for person in dict.fromkeys(listed) if not self.bars(person, directory)]

    def eligible(self, directory: Directory) -> list[str]:
        """People who could decide: as many as the quorum, if there are that many."""
        admitted = (
            each for each in directory.expand(self.approvers) if self.admits(each, directory)
        )
        return list(islice(admitted, self.quorum))


def applies(gate: Approval, arguments: Arguments, context: ToolContext) -> bool:
    if gate.when is None:
        return True
    answer = call_policy(gate.when, arguments, context)
    return answer is None or bool(answer)  # A forgotten `return` must not open the gate.
