"""A call's arguments as an Edit form may show them, and the way back from what the form sends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from signoff.agents.approvals.rules import Rule
from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.agents.schemas.subschemas import IN_PLACE, Schema, Subschemas
from signoff.bot.views.calls.unmasking import UnclearMask, Unmasker


@dataclass(frozen=True)
class ArgumentView:
    schema: Schema
    value: Any  # LEFT_OUT if the call has no such argument.
    has_secret: bool
    is_number: bool  # A mask is text, so the value alone can't say.
    optional: bool  # The call may go without it.
    editable: bool


@dataclass(frozen=True)
class EditView:
    tool: str
    subschemas: Subschemas
    arguments: dict[str, ArgumentView]
    quorum: int
    require_reason: bool
    fills_in_defaults: bool  # As type hints do. A JSON Schema's defaults are never sent.
    number: int | None = None  # The call's, if it is in a batch.
    undeclared: dict[str, Any] = field(default_factory=dict)  # Sent, but not in the schema.
    decimals: tuple[str, ...] = ()

    @classmethod
    def of(cls, state: State, wait: Wait, tool: AnyTool, rule: Rule | None) -> Self:
        parameters, masker, arguments = tool.parameters, state.argument_masker, {}
        for name, schema in parameters.schema["properties"].items():
            value = wait.terms.arguments.get(name, LEFT_OUT)
            shown = value if value is LEFT_OUT else masker.value(value)
            arguments[name] = ArgumentView(
                schema,
                shown,
                has_secret=shown != value,
                is_number=isinstance(value, int | float),
                optional=value is LEFT_OUT or parameters.can_leave_out(name),
                editable=rule is None or rule.editable is None or name in rule.editable,
            )
        quorum, require_reason = (rule.quorum, rule.require_reason) if rule else (1, False)
        fills_in = not parameters.can_leave_out("")  # With type hints, no name can be left out.
        others = {name: it for name, it in wait.terms.arguments.items() if name not in arguments}
        return cls(
            tool.name,
            parameters.subschemas,
            arguments,
            quorum,
            require_reason,
            fills_in,
            number=wait.place if wait.batch else None,
            undeclared=masker.arguments(others),
            decimals=wait.terms.decimals,
        )


def unmasked(edit: Mapping[str, Any], state: State, wait: Wait, tool: AnyTool) -> dict[str, Any]:
    """A form's values, with each secret put back whose mask was left in place."""
    before, unmasker = wait.terms.arguments, Unmasker(state.info.valid_secrets)
    restored, problems = dict(edit), dict[str, str]()
    for name, new in edit.items():
        if new is not LEFT_OUT:
            try:
                restored[name] = unmasker.restore(new, before.get(name))
            except UnclearMask as error:
                if not _is_a_choice(new, name, tool.parameters.subschemas):
                    problems[name] = error.problem
    if problems:
        raise InvalidArguments(problems)
    return restored


def _is_a_choice(value: Any, name: str, schemas: Subschemas) -> bool:
    """Whether the argument's schema lists the value, which then only looks like a mask."""
    parts = schemas.applying([schemas.root["properties"][name]], IN_PLACE)
    return any(value in part.get("enum", [part.get("const")]) for part in parts)
