"""A call's arguments as an Edit form may show them, and the way back from what the form sends."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from signoff.agents.approvals.rules import Rule
from signoff.agents.arguments.edits import LEFT_OUT
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.agents.schemas.masking import MASK
from signoff.agents.schemas.subschemas import IN_PLACE, Schema, Subschemas
from signoff.bot.views.text import show_json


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
        return cls(tool.name, parameters.subschemas, arguments, quorum, require_reason)


def unmasked(edit: Mapping[str, Any], state: State, wait: Wait, tool: AnyTool) -> dict[str, Any]:
    """A form's values, with each secret put back whose mask was left in place."""
    before, masker = wait.terms.arguments, state.argument_masker
    restored, problems = dict(edit), {}
    for name, new in edit.items():
        if name in before and new is not LEFT_OUT:
            try:
                restored[name] = _restore(new, masker.value(before[name]), before[name])
            except ValueError as error:
                if not _is_a_choice(new, name, tool.parameters.subschemas):
                    problems[name] = str(error)
    if problems:
        raise InvalidArguments(problems)
    return restored


def _is_a_choice(value: Any, name: str, schemas: Subschemas) -> bool:
    """Whether the argument's schema lists the value, which then only looks like a mask."""
    parts = schemas.applying([schemas.root["properties"][name]], IN_PLACE)
    return any(value in part.get("enum", [part.get("const")]) for part in parts)


def _restore(new: Any, shown: Any, old: Any) -> Any:
    if show_json(new) == show_json(shown):
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        real = dict(zip(shown, old, strict=False))  # A key may be masked too.
        return {
            real.get(key, key): _restore(item, shown.get(key), old.get(real.get(key)))
            for key, item in new.items()
        }
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [_restore(*each) for each in zip(new, shown, old, strict=True)]
    if MASK in show_json(new):
        raise ValueError(f"{MASK} stands for a secret. To change the text around it, type it out.")
    return new
