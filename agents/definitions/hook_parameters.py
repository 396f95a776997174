"""The parameters of a coding agent's call, which refuse an edit that would escape the rules."""

from collections.abc import Sequence

from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.arguments.parameters import Arguments, JsonObject
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.hook_rules import HookRule, rules_for
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.kinds.conversation import Hooked


class HookParameters(SchemaParameters):
    """They are checked in the form, and again before the call is released."""

    def __init__(
        self,
        tool: str,
        schema: JsonObject,
        call: Hooked,
        gates: Sequence[Approval],
        rules: Sequence[HookRule],
        proposed: JsonObject | None,
    ) -> None:
        super().__init__(tool, schema)
        self._call, self._gates, self._rules, self._proposed = call, gates, rules, proposed

    def _validate(self, text: str) -> Arguments:
        arguments = super()._validate(text)
        if self._proposed is None or arguments.stored == self._proposed:
            return arguments
        for rule in rules_for(self._rules, self._call, arguments.stored):
            if not all(gate in self._gates for gate in rule.gates):
                changed = [it for it, new in arguments.stored.items() if new != self._proposed[it]]
                problem = (
                    "With this change, another rule's approvers must be asked. "
                    "Reject the call, and tell the agent what to do instead"
                )
                raise InvalidArguments({changed[0]: problem})
        return arguments
