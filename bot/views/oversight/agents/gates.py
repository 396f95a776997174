"""Gates, and the named policies and hook rules that are made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple, Self

from signoff.agents.definitions.approval import Approval, Grants
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.hook_rules import EXPIRES_AFTER
from signoff.bot.views.oversight.agents.conditions import Asks, Code, when_it_asks

# Whether a call can run with nobody asked: always, if no condition holds, under a grant, or not.
# One that is barred can't run at all, for want of scopes.
Exposure = Literal["unasked", "conditional", "granted", "asked", "barred"]


@dataclass(frozen=True)
class GateView:
    """A gate with the deployment's defaults filled in. Its functions are only named."""

    asks: Asks
    quorum: int
    approvers: tuple[str, ...]
    approvers_code: Code | None
    excluded: tuple[str, ...]
    excluded_code: Code | None
    allow_self: bool
    allow_delegation: bool
    require_reason: bool
    editable: tuple[str, ...] | None
    channel: str | None
    remind_after: timedelta | None
    escalate_after: timedelta | None
    escalate_to: tuple[str, ...]
    expires_after: timedelta | None
    grants: Grants | None
    check: Code | None

    @classmethod
    def of(cls, gate: Approval, catalog: Catalog) -> Self:
        return cls(
            asks=when_it_asks(gate),
            quorum=gate.quorum,
            approvers=_listed(gate.approvers or catalog.approvers),
            approvers_code=Code.of(gate.approvers),
            excluded=_listed(gate.exclude),
            excluded_code=Code.of(gate.exclude),
            allow_self=gate.allow_self or catalog.allow_self,
            allow_delegation=gate.allow_delegation,
            require_reason=gate.require_reason,
            editable=None if gate.editable is None else tuple(gate.editable),
            channel=gate.channel,
            remind_after=gate.remind_after,
            escalate_after=gate.escalate_after,
            escalate_to=tuple(gate.escalate_to),
            expires_after=gate.expires_after,
            grants=gate.grants,
            check=Code.of(gate.check),
        )


def _listed(people: object) -> tuple[str, ...]:
    return tuple(people) if isinstance(people, Sequence) else ()


def gate_views(gates: Sequence[Approval], catalog: Catalog) -> tuple[GateView, ...]:
    return tuple(GateView.of(gate, catalog) for gate in gates)


def exposure_of(gates: Sequence[GateView]) -> Exposure:
    """The least that a call may have to pass."""
    if not gates:
        return "unasked"
    if certain := [gate for gate in gates if gate.asks.always]:
        return "granted" if all(gate.grants for gate in certain) else "asked"
    if gates[0].asks.framework_always_wants:  # Then one of them asks, though any may be the one.
        return "granted" if any(gate.grants for gate in gates) else "asked"
    return "conditional"


class PolicyView(NamedTuple):
    name: str | None  # None for that of an approval that names no policy.
    gates: tuple[GateView, ...]
    exposure: Exposure


def policies_of(catalog: Catalog) -> list[PolicyView]:
    named: dict[str | None, Sequence[Approval]] = {None: [Approval()]}
    named.update(catalog.policies.items())
    views = {name: gate_views(gates, catalog) for name, gates in named.items()}
    return [PolicyView(name, gates, exposure_of(gates)) for name, gates in views.items()]


class HookView(NamedTuple):
    tools: Sequence[str]
    matches: Mapping[str, Sequence[str]]
    policies: tuple[str, ...]
    gates: tuple[GateView, ...]
    exposure: Exposure
    default_expiry: timedelta = EXPIRES_AFTER


def hooks_of(catalog: Catalog) -> list[HookView]:
    rules = [(rule, gate_views(rule.gates, catalog)) for rule in catalog.hooks]
    return [
        HookView(it.tool, it.matches, it.policies, gates, exposure_of(gates)) for it, gates in rules
    ]
