"""`[[hooks]]`: which calls of coding agents need approval, and the gates of one such call."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.approval import Approval, Policy
from signoff.agents.definitions.context import ToolContext, call_policy
from signoff.agents.journal.kinds.conversation import Asked, Hooked
from signoff.client.hooks.calls import INCIDENTAL
from signoff.client.hooks.rules import asking_rules

EXPIRES_AFTER = timedelta(days=1)  # The session that would collect it is over by then.


@dataclass(frozen=True)
class HookRule:
    tool: Sequence[str]
    matches: Mapping[str, Sequence[str]]
    gates: tuple[Approval, ...]
    policies: tuple[str, ...] = ()  # The named ones among its gates.

    @cached_property
    def id(self) -> str:
        """It comes from what the rule matches, so its place and its gates may change."""
        matches = {name: sorted(globs) for name, globs in self.matches.items()}
        text = json.dumps([sorted(self.tool), matches], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        """For people."""
        globs = [glob for each in self.matches.values() for glob in each] or self.tool
        return f"The hook for {' or '.join(globs)}"

    @property
    def for_clients(self) -> JsonObject:
        matches = {name: list(globs) for name, globs in self.matches.items()}
        return {"tool": list(self.tool), "matches": matches, "asks": bool(self.gates)}


def rules_for(
    rules: Sequence[HookRule], call: Hooked, arguments: JsonObject
) -> tuple[HookRule, ...]:
    """The rules whose gates a call with these arguments must pass."""
    sent = {**call.model_dump(), "arguments": arguments}
    return tuple(rules[at] for at in asking_rules([each.for_clients for each in rules], sent))


def gates_of_call(
    rules: Sequence[HookRule], policies: Mapping[str, Sequence[Approval]], call: Hooked
) -> list[Approval]:
    """In order. A gate that two of its rules share is passed once.

    The gates of a rule that is gone still bind, from the record on the call's card. No record
    can stand in for a function such as `check`, so its named policies are looked up as well.
    """
    known = {rule.id: rule.gates for rule in rules if rule.gates}
    lists: list[Sequence[Approval]] = [known[each] for each in call.rules if each in known]
    if len(lists) < len(call.rules):
        lists += [policies[name] for name in call.policies if name in policies]
    gates: list[Approval] = []
    for each in lists:
        gates += [gate for gate in each if gate not in gates]
    return gates


def fitted(gate: Approval, asked: Asked, call: Hooked) -> Approval:
    """A gate as it applies to one call. Its policy may have been written for other arguments."""
    names = list(asked.parameters["properties"])
    grants = gate.grants
    if grants and (grants.same is None or not set(grants.same) <= set(names)):
        # Dropping only the names that the call lacks would widen the grant.
        ignored = INCIDENTAL if call.tool == "shell" else ()
        grants = replace(grants, same=sorted(name for name in names if name not in ignored))
    last_notice = max(gate.remind_after or timedelta(), gate.escalate_after or timedelta())
    expiry = EXPIRES_AFTER if last_notice < EXPIRES_AFTER else last_notice + EXPIRES_AFTER
    return replace(
        gate,
        when=gate.when and _WhenGiven(gate.when),
        editable=[it for it in call.editable if gate.editable is None or it in gate.editable],
        grants=grants,
        expires_after=gate.expires_after or expiry,
    )


@dataclass(frozen=True)
class _WhenGiven:
    """A `when` that holds if it reads an argument that the call lacks."""

    when: Policy

    def __call__(self, arguments: SimpleNamespace, context: ToolContext) -> Any:
        try:
            return call_policy(self.when, arguments, context)
        except AttributeError as error:
            if error.obj is not arguments:
                raise
            return True
