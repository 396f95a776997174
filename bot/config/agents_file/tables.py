"""The file's tables and their keys. docs/mcp.md and docs/models.md describe them."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainValidator,
    model_validator,
)

from signoff.agents.journal.entries import Risk
from signoff.agents.models.model import DEFAULT_TIMEOUT
from signoff.bot.config.agents_file.durations import parse_duration
from signoff.bot.config.agents_file.mistakes import suggest
from signoff.bot.config.ids import CHANNEL_ID, names_people, names_requesters


class UnknownKey(ValueError):
    def __init__(self, name: str, known: list[str]) -> None:
        self.name, self.known = name, known
        super().__init__(f"this key is unknown. {suggest(name, known)}")


class Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        for name in data if isinstance(data, dict) else ():
            if name not in cls.model_fields:
                raise UnknownKey(name, list(cls.model_fields))
        return data

    def given(self, *but: str) -> dict[str, Any]:
        """Returns only the keys that the file sets, so that defaults live in the engine alone."""
        return {name: getattr(self, name) for name in self.model_fields_set - set(but)}


def _person(text: str) -> str:
    if not names_people(text):
        raise ValueError("use a Slack user or group id, like U012AB3CD or S012AB3CD")
    return text


def _requester(text: str) -> str:
    if not names_requesters(text):
        raise ValueError("use a Slack user or group id, like U012AB3CD, or a bot's, like B012AB3CD")
    return text


def _channel(text: str) -> str:
    if not CHANNEL_ID.fullmatch(text):
        raise ValueError("use the channel's id, like C012AB3CD, from the foot of its details")
    return text


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", text):
        raise ValueError("it must look like https://example.com/v1")
    return text


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _conditions(value: Any) -> Any:
    if not isinstance(value, dict) or not all(isinstance(each, dict) for each in value.values()):
        raise ValueError('write it like when.amount.above = 100, or when.branch.one_of = ["main"]')
    return value


def _not_empty(names: list[str]) -> list[str]:
    if not names:
        raise ValueError("the list is empty. Name a tool, or remove the key to offer them all")
    return names


def _as_variables(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if not all(isinstance(each, str) for each in as_list(value)):
        raise ValueError('write a list of names, like ["GITHUB_TOKEN"]')
    return {each: each for each in as_list(value)}


Names = Annotated[list[str], BeforeValidator(as_list)]
People = Annotated[list[Annotated[str, AfterValidator(_person)]], BeforeValidator(as_list)]
Requesters = Annotated[list[Annotated[str, AfterValidator(_requester)]], BeforeValidator(as_list)]
Duration = Annotated[timedelta, PlainValidator(parse_duration)]
Count = Annotated[int, Field(ge=1)]


class Condition(Table):
    above: float | None = None
    below: float | None = None
    one_of: Annotated[list[Any], Field(min_length=1)] | None = None
    not_one_of: Annotated[list[Any], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"give one of {', '.join(Condition.model_fields)}")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("no number is both, so nothing would be gated. Use two gates")
        return self


class GrantsTable(Table):
    longest: Duration
    same: Names | None = None


class Gate(Table):
    approvers: People = []
    when: Annotated[dict[str, Condition], BeforeValidator(_conditions)] = {}
    quorum: Count = 1
    allow_self: bool = False
    channel: Annotated[str, AfterValidator(_channel)] | None = None
    editable: Names | None = None
    expires_after: Duration | None = None
    remind_after: Duration | None = None
    escalate_after: Duration | None = None
    escalate_to: People = []
    exclude: People = []
    require_reason: bool = False
    batch: bool = True
    grants: GrantsTable | None = None
    allow_delegation: bool = False


class ToolTable(Table):
    name: str | None = None
    description: str | None = None
    approval: Any = None
    idempotent: bool | None = None
    secret: Names | None = None
    scopes: Names | None = None
    risk: Risk | None = None
    timeout: Duration | None = None


class ServerTable(Table):
    command: str | None = None
    args: list[str] = []
    cwd: str | None = None
    env: Annotated[dict[str, str], BeforeValidator(_as_variables)] = {}
    plain_env: dict[str, str] = {}
    url: str | None = None
    url_variable: str | None = None
    bearer_token: str | None = None
    headers: dict[str, str] = {}
    plain_headers: dict[str, str] = {}
    prefix: str = ""
    only: Annotated[Names, AfterValidator(_not_empty)] = []
    without: Names = []
    trust_hints: bool = False
    approval: Any = True
    scopes: Names = []
    risk: Risk | None = None
    timeout: Duration | None = None
    tools: dict[str, ToolTable] = {}


class ModelTable(Table):
    name: Annotated[str, Field(min_length=1)]
    base_url: Annotated[str, AfterValidator(_web_address)] | None = None
    api: Literal["responses", "chat"] | None = None
    api_key: str | None = None
    headers: dict[str, str] = {}
    plain_headers: dict[str, str] = {}
    options: dict[str, JsonValue] = {}
    context_budget: Count | None = None
    timeout: Duration = timedelta(seconds=DEFAULT_TIMEOUT)


class AgentTable(Table):
    instructions: str
    description: str = ""
    mcp: Names = []
    agents: Names = []
    handoffs: Names = []
    tools: Names = []
    approval: Any = False
    memory_approval: Any = True
    entry: bool | None = None
    requesters: Requesters = []
    allow_guests: bool = False
    scopes: Names | None = None
    private: bool = False
    model: str | None = None
    model_options: dict[str, JsonValue] = {}
    max_turns: Count | None = None
    max_depth: Count | None = None
    max_handoffs: Count | None = None


def _rule_tables(value: Any) -> Any:
    if not isinstance(value, list):
        raise ValueError("start each rule with [[hooks]], in double brackets")
    return value


def _match_table(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError('name the argument, as in matches.command = "git push*"')
    return value


class HookTable(Table):
    tool: Names
    matches: Annotated[dict[str, Any], BeforeValidator(_match_table)] = {}
    approval: Any


class HooksFile(Table):
    """The file that `SIGNOFF_HOOKS` names."""

    hooks: Annotated[list[HookTable], BeforeValidator(_rule_tables)] = []
    policies: dict[str, Any] = {}


class File(HooksFile):
    agents: dict[str, AgentTable] = {}
    mcp: dict[str, ServerTable] = {}
    models: dict[str, ModelTable] = {}
