"""Runs a gate's functions for one call, each within its deadline."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from signoff.agents.arguments.parameters import Arguments
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.code_digests import code_digest, data_digest
from signoff.agents.definitions.context import ToolContext, call_policy
from signoff.agents.definitions.previews import as_facts
from signoff.agents.journal.entries import GateTerms
from signoff.agents.journal.facts import Facts
from signoff.agents.journal.terms import GrantOffer
from signoff.agents.people import Ids, as_ids
from signoff.agents.user_code.calls import with_timeout

# Any word but one like "Smith", which in capitals would be looked up as a group.
_MAYBE_AN_ID = re.compile(r"\b(?![Ss][a-z]+\b)\w+")


class PolicyFunctions:
    """Calls a gate's functions. Their exceptions propagate, and a late one raises `NoAnswer`."""

    def __init__(self, tool: str, context: ToolContext) -> None:
        self._tool = tool
        self._context = context

    def applies(self, gate: Approval, arguments: Arguments, approved_by: Ids) -> bool:
        return gate.when is None or needs_gate(self._run(gate, "when", arguments, approved_by))

    def terms(
        self, gate: Approval, index: int, arguments: Arguments, revision: int, after: Ids
    ) -> GateTerms:
        def ids(option: str) -> Ids:
            named = getattr(gate, option)
            return as_ids(self._run(gate, option, arguments, after) if callable(named) else named)

        answers = {"barred": self._barred(gate, ids("exclude")), "approvers": ids("approvers")}
        outline = self.outline(gate, index, revision)
        return outline.model_copy(update={**answers, "after": after, "is_outline": False})

    def outline(self, gate: Approval, index: int, revision: int) -> GateTerms:
        """The terms of a gate that are known without running any of its functions."""
        return GateTerms(
            index=index,
            revision=revision,
            code=code_digest(gate),
            data=data_digest(gate),
            is_outline=True,
            approvers=None if callable(gate.approvers) else tuple(gate.approvers),
            barred=self._barred(gate, () if callable(gate.exclude) else gate.exclude),
            quorum=gate.quorum,
            editable=None if gate.editable is None else tuple(gate.editable),
            has_check=gate.check is not None,
            require_reason=gate.require_reason,
            allow_delegation=gate.allow_delegation,
            grants=GrantOffer(**vars(gate.grants)) if gate.grants else None,
            channel=gate.channel,
            remind_after=gate.remind_after,
            escalate_after=gate.escalate_after,
            escalate_to=tuple(gate.escalate_to),
            expires_after=gate.expires_after,
        )

    def facts(self, gate: Approval, arguments: Arguments) -> Facts:
        preview = self._run(gate, "preview", arguments) if gate.preview else None
        return as_facts(preview, arguments.secrets)

    def check_failure(self, gate: Approval, arguments: Arguments) -> str | None:
        """Why the gate's check refuses the call, if it does."""
        answer = self._run(gate, "check", arguments) if gate.check else None
        if isinstance(answer, str):
            return f"its check refused it: {answer}" if answer else None
        return None if answer is None or answer else "its check refused it."

    def _barred(self, gate: Approval, excluded: Sequence[str]) -> Ids:
        # An excluded id often comes from the model's arguments, where it may be spelt any way.
        spellings = [word.upper() for each in excluded for word in _MAYBE_AN_ID.findall(each)]
        requester = () if gate.allow_self else (self._context.requester,)
        return as_ids([*excluded, *spellings, *requester])

    def _run(
        self, gate: Approval, option: str, arguments: Arguments, approved_by: Ids | None = None
    ) -> Any:
        context = self._context
        if approved_by is not None:
            context = replace(context, approvers=approved_by)
        seconds = gate.timeout.total_seconds()
        function = partial(call_policy, getattr(gate, option), arguments.namespace, context)
        return with_timeout(function, f"The {option} function of {self._tool}", seconds)


def needs_gate(answer: object) -> bool:
    """Whether a result of `when` requires the gate. None does, as a `return` may be forgotten."""
    return answer is None or bool(answer)
