"""The policy that gates a tool."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from signoff.agents.errors import DefinitionError, require_flags
from signoff.agents.people import as_ids
from signoff.agents.user_code.calls import ANSWER_SECONDS

Policy = Callable[..., Any]  # Takes the arguments, and the context as an optional second parameter.
_A_YEAR = timedelta(days=366)


@dataclass(frozen=True)
class Grants:
    """Lets an approver allow a requester's later calls of the tool, with **Allow…**.

    Args:
        longest: The longest time for which they may do so.
        same: The arguments whose values a later call must repeat. By default, all.
    """

    longest: timedelta
    same: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.longest, timedelta) or not timedelta(0) < self.longest <= _A_YEAR:
            raise DefinitionError(
                f"Grants(longest=...) takes a positive timedelta of at most a year, "
                f"not {self.longest!r}."
            )
        try:
            object.__setattr__(self, "same", None if self.same is None else as_ids(self.same))
        except TypeError as error:
            raise DefinitionError(f"Grants(same=...) takes a list of names: {error}.") from None


@dataclass(frozen=True)
class Approval:
    """Who must agree before a call runs.

    Args:
        approvers: User or group ids, or a function that returns them. None means the defaults.
        when: False skips this gate.
        quorum: How many different people must approve.
        allow_self: Lets a listed approver decide on their own request.
        channel: The id of the channel for the card, if not the thread's own.
        editable: The arguments that approvers may change. By default, all.
        expires_after: Unanswered for this long, the call is rejected.
        remind_after: Unanswered for this long, the approvers are reminded.
        escalate_after: Unanswered for this long, `escalate_to` may decide as well.
        escalate_to: User or group ids.
        exclude: Ids that never count, or a function that returns them.
        preview: Returns facts for the card: text, a `Diff`, a `Table`, or a dict of them.
        check: Runs just before the tool. Text, False or an exception refuses the call.
        timeout: How long each of its functions may take. A later one refuses the call.
        require_reason: Whoever approves or rejects must say why.
        batch: False gives each call a card of its own, however many a turn makes.
        grants: Offers approvers a way to allow later calls too.
        allow_delegation: An approver who is away may have a colleague decide for them.
    """

    approvers: Sequence[str] | Policy = ()
    when: Policy | None = None
    quorum: int = 1
    allow_self: bool = False
    channel: str | None = None
    editable: Sequence[str] | None = None
    expires_after: timedelta | None = None
    remind_after: timedelta | None = None
    escalate_after: timedelta | None = None
    escalate_to: Sequence[str] = ()
    exclude: Sequence[str] | Policy = ()
    preview: Policy | None = None
    check: Policy | None = None
    timeout: timedelta = timedelta(seconds=ANSWER_SECONDS)
    require_reason: bool = False
    batch: bool = True
    grants: Grants | None = None
    allow_delegation: bool = False

    def __post_init__(self) -> None:
        for name in ("when", "preview", "check"):
            if (function := getattr(self, name)) is not None and not callable(function):
                raise DefinitionError(f"Approval({name}=...) takes a function of the arguments.")
        for name in ("approvers", "exclude", "escalate_to", "editable"):
            self._make_list(name)
        flags = ("allow_self", "require_reason", "batch", "allow_delegation")
        require_flags(**{name: getattr(self, name) for name in flags})
        if not isinstance(self.grants, Grants | None):
            raise DefinitionError(f"Approval(grants=...) takes a Grants, not {self.grants!r}.")
        if not isinstance(self.quorum, int) or self.quorum < 1:
            raise DefinitionError(f"Approval(quorum=...) takes 1 or more, not {self.quorum!r}.")
        for name in ("expires_after", "remind_after", "escalate_after", "timeout"):
            self._check_duration(name)
        if bool(self.escalate_after) != bool(self.escalate_to):
            raise DefinitionError("Approval needs both escalate_after and escalate_to, or neither.")

    def _make_list(self, name: str) -> None:
        value = getattr(self, name)
        is_function = callable(value) and name in ("approvers", "exclude")
        if is_function or (value is None and name == "editable"):
            return
        try:
            object.__setattr__(self, name, as_ids(value))
        except TypeError as error:
            raise DefinitionError(f"Approval({name}=...) takes a list of names: {error}.") from None

    def _check_duration(self, name: str) -> None:
        value = getattr(self, name)
        if value is None and name != "timeout":
            return
        if not isinstance(value, timedelta) or value <= timedelta(0):
            raise DefinitionError(
                f"Approval({name}=...) takes a positive timedelta, not {value!r}."
            )
        is_before_expiry = name in ("remind_after", "escalate_after")
        if is_before_expiry and self.expires_after and value >= self.expires_after:
            raise DefinitionError(f"Approval's {name} must be shorter than its expires_after.")

    def with_defaults(self, approvers: Sequence[str], allow_self: bool) -> "Approval":
        """A copy. Unlike `replace`, it doesn't check every option again."""
        gate = copy(self)
        vars(gate).update(
            approvers=self.approvers or as_ids(approvers), allow_self=self.allow_self or allow_self
        )
        return gate

    @property
    def named(self) -> list[str]:
        """The ids that are known without a call."""
        lists = (self.approvers, self.exclude, self.escalate_to)
        return [each for ids in lists if not callable(ids) for each in ids]


ApprovalSpec = Approval | Sequence[Approval] | bool | None


def gates_of(approval: ApprovalSpec) -> tuple[Approval, ...]:
    """The gates that an `approval=` argument stands for, in order."""
    if approval is None or approval is False:
        return ()
    if approval is True:
        return (Approval(),)
    gates = tuple(approval) if isinstance(approval, list | tuple) else (approval,)
    if not gates or not all(isinstance(gate, Approval) for gate in gates):
        raise DefinitionError(
            f"approval= takes True, an Approval or a list of them, not {approval!r}. "
            "To name people, pass Approval(approvers=[...])."
        )
    return gates
