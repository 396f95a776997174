"""What callers may send. openapi.yaml says the same for other languages."""

import json
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from signoff.agents.arguments.parameters import problems_of, read_json_object
from signoff.agents.definitions.previews import Diff, Table, as_facts
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.facts import Facts
from signoff.agents.limits import MAX_ARGUMENT_CHARS
from signoff.bot.config.ids import as_channel_id, as_user_id
from signoff.store.threads.requests import Filters

Channel = Annotated[str, AfterValidator(as_channel_id)]
User = Annotated[str, AfterValidator(as_user_id)]


def _as_preview(fact: Any) -> Any:
    """A fact that a caller sent, as a policy's `preview` would have returned it."""
    match fact:
        case str() | int() | float():
            return fact
        case {"diff": diff} if len(fact) == 1:
            is_pair = isinstance(diff, dict) and set(diff) == {"before", "after"}
            if not (is_pair and all(isinstance(each, str | None) for each in diff.values())):
                raise ValueError('A diff is {"before": …, "after": …}, each a string or null')
            return Diff(**diff)
        case {"table": rows} if set(fact) <= {"table", "columns"}:
            columns = fact.get("columns", [])
            if not (isinstance(rows, list) and all(isinstance(it, dict | list) for it in rows)):
                raise ValueError("A table is an array of rows, each an object or an array")
            if not (isinstance(columns, list) and all(isinstance(it, str) for it in columns)):
                raise ValueError("A table's columns are an array of strings")
            return Table(rows, columns)
    raise ValueError('A fact is a string, a number, a boolean, {"diff": …} or {"table": …}')


def _checked_fact(fact: Any) -> Any:
    _as_preview(fact)
    return fact


class Body(BaseModel):
    # A stray key is a misspelling, such as of a policy's, or a payload in the wrong place.
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, raw: bytes) -> Self:
        try:
            if len(text := raw.decode("utf-8-sig").strip()) > MAX_ARGUMENT_CHARS:
                raise InvalidArguments({"": f"The body is over {MAX_ARGUMENT_CHARS:,} characters"})
            data = read_json_object(text or "{}")
            return cls.model_validate_json(json.dumps(data))
        except UnicodeError:
            raise InvalidArguments({"": "The body must be JSON in UTF-8"}) from None
        except ValidationError as error:
            raise InvalidArguments(problems_of(error)) from None


class BodyWithFacts(Body):
    facts: dict[str, Annotated[Any, AfterValidator(_checked_fact)]] = Field({}, max_length=50)

    def stored_facts(self, secrets: Collection[str] = ()) -> Facts:
        return as_facts({label: _as_preview(fact) for label, fact in self.facts.items()}, secrets)


class NewApproval(BodyWithFacts):
    action: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    arguments: dict[str, Any] = {}
    channel: Channel | None = None
    description: str | None = None
    requester: User | None = None
    json_schema: dict[str, Any] | None = Field(None, alias="schema")
    policy: str | None = None


class NewThread(Body):
    request: str
    channel: Channel | None = None
    agent: str | None = None
    requester: User | None = None


class ThreadQuery(BaseModel):
    """A query string. Whatever else it has must be a filter."""

    limit: int = Field(20, ge=1, le=100)
    after: str | None = None
    filters: Filters

    @classmethod
    def read(cls, query: Mapping[str, list[str]]) -> Self:
        filters = {"q" if it.name == "text" else it.name: it.name for it in fields(Filters)}
        known = [*filters, "limit", "after"]
        for name, values in query.items():
            if name not in known:
                raise InvalidArguments({name: f"No such parameter. Use {', '.join(known)}"})
            if len(values) > 1:
                raise InvalidArguments({name: "Give it only once"})
        given = {name: value for name, (value,) in query.items() if value}
        wanted = Filters(**{field: given.pop(name, None) for name, field in filters.items()})
        try:
            return cls.model_validate({**given, "filters": wanted})
        except ValidationError as error:
            raise InvalidArguments(problems_of(error)) from None


class Claim(Body):
    claim: str = Field(min_length=1, max_length=200)


class Cancellation(Body):
    reason: str = ""


class Signal(Body):
    """A signal, in the shape that Standard Webhooks recommends."""

    data: dict[str, Any] = Field({}, validation_alias=AliasChoices("data", "payload"))
    timestamp: AwareDatetime | None = None
    type: str | None = None
