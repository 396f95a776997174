"""The field for a small object, which has a field for each of its keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.bot.views.fields.fields import Choice, Field, Input, Json, Mistakes

_AS_BELOW = "as below"


class Member(NamedTuple):
    key: str
    field: Field
    description: str


@dataclass
class Members(Field):
    members: list[Member]
    takes_more: bool  # Keys can be added to it.

    @property
    def size(self) -> int:
        """How many values it has, at all its levels."""
        return sum(it.field.size if isinstance(it.field, Members) else 1 for it in self.members)

    @property
    def _presence(self) -> Choice | None:
        """The way to send null or nothing in the object's place, where that is allowed."""
        others = [it for it, can in [(None, self.nullable), (LEFT_OUT, self.optional)] if can]
        return Choice(_AS_BELOW, False, False, [_AS_BELOW, *others]) if others else None

    def for_a_browser(self) -> Self:
        members = [it._replace(field=it.field.for_a_browser()) for it in self.members]
        return replace(self, members=members)

    def _inputs(self) -> list[Input]:
        inputs = list(self._presence.inputs) if self._presence else []
        for key, field, description in self.members:
            first, *rest = (replace(it, path=(key, *it.path)) for it in field.inputs)
            inputs += [replace(first, description=first.description or description), *rest]
        if self.takes_more:
            inputs.append(
                Input("more", "line", "", False, 'JSON, such as {"key": "value"}.', "more keys")
            )
        return inputs

    def read(self, sent: Sequence[str]) -> Any:
        if self._presence and (instead := self._presence.read(sent)) != _AS_BELOW:
            return instead
        value, mistakes, start = {}, dict[int, str](), 1 if self._presence else 0
        for key, field, _ in self.members:
            try:
                if (item := field.read(sent[start : start + len(field.inputs)])) is not LEFT_OUT:
                    value[key] = item
            except Mistakes as error:
                mistakes |= {start + index: words for index, words in error.by_input.items()}
            start += len(field.inputs)
        if self.takes_more:
            try:
                value |= _more_keys(sent[start], value)
            except Mistakes as error:
                mistakes[start] = error.by_input[0]
        if mistakes:
            raise Mistakes(mistakes)
        return value


def _more_keys(sent: str, value: dict[str, Any]) -> dict[str, Any]:
    more = Json(LEFT_OUT, nullable=False, optional=True).read([sent])
    if more is LEFT_OUT:
        return {}
    if not isinstance(more, dict):
        raise Mistakes({0: 'Enter a JSON object, such as {"key": "value"}.'})
    if more.keys() & value.keys():
        raise Mistakes({0: "One of these keys has a field above. Change it there."})
    return more
