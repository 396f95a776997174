"""The schema of a scenario file, and how one is read. docs/scenarios.md describes it."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveInt,
    Tag,
    ValidationError,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from signoff.agents.errors import Refused
from signoff.agents.journal.entries import Verdict
from signoff.bot.config.agents_file.durations import parse_duration
from signoff.bot.config.agents_file.tables import as_list
from signoff.store.database.tables import Status

DEFAULTS = "defaults"  # The stem of the file that every scenario in its folder builds on.
SUFFIXES = (".yaml", ".yml")
Data = dict[str, Any]
Texts = Annotated[list[str], BeforeValidator(as_list)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Question(Part):
    question: str
    choices: list[str] = []


class Stub(Part):
    """What one call of a tool does in place of its function."""

    asks: list[Question] = []
    sleeps_until: list[AwareDatetime] = []
    result: Any = None
    update: Annotated[list[Data], BeforeValidator(as_list)] = []
    move: str | None = None
    references: Texts = []
    error: str | None = None
    unknown: str | None = None
    crash: bool = False


class Call(Part):
    call: str
    arguments: Data = Field({}, alias="with")


class Calls(Part):
    calls: list[Call]


class Say(Part):
    say: str


class Decide(Part):
    decide: Verdict
    by: str
    tool: str | None = None
    nth: PositiveInt = 1
    edit: Data | None = None
    reason: str = ""
    refused: str | None = None


class Send(Part):
    signal: str
    data: Data = {}
    key: str | None = None
    to: str | None = None
    happened_at: AwareDatetime | None = None
    reply: Literal["accepted", "duplicate", "refused"] = "accepted"


class Write(Part):
    write: str


class Wait(Part):
    wait: Annotated[timedelta, BeforeValidator(parse_duration)]


class Restart(Part):
    restart: Literal[True]


class Cancel(Part):
    cancel: str


class Retry(Part):
    retry: str


class Reassign(Part):
    reassign: Texts
    tool: str | None = None
    nth: PositiveInt = 1


class Facts(Part):
    status: Status | None = None
    owner: str | None = None
    step: str | None = None
    state: Data | None = None
    ran: Texts | None = None
    waits_for: Texts | None = None
    answer_has: Texts = []
    prompt_has: Texts = []
    prompt_lacks: Texts = []


class Expect(Part):
    expect: Facts


ModelReply = Call | Calls | Say
Action = Decide | Send | Write | Wait | Restart | Cancel | Retry | Reassign | Expect
_KEYWORDS = [next(iter(kind.model_fields)) for kind in get_args(ModelReply | Action)]


def _keyword(item: Any) -> str | None:
    return next((word for word in _KEYWORDS if isinstance(item, Mapping) and word in item), None)


Item = Annotated[
    Annotated[Call, Tag("call")]
    | Annotated[Calls, Tag("calls")]
    | Annotated[Say, Tag("say")]
    | Annotated[Decide, Tag("decide")]
    | Annotated[Send, Tag("signal")]
    | Annotated[Write, Tag("write")]
    | Annotated[Wait, Tag("wait")]
    | Annotated[Restart, Tag("restart")]
    | Annotated[Cancel, Tag("cancel")]
    | Annotated[Retry, Tag("retry")]
    | Annotated[Reassign, Tag("reassign")]
    | Annotated[Expect, Tag("expect")],
    Discriminator(
        _keyword,
        custom_error_type="unknown_item",
        custom_error_message=f"Start it with one of: {', '.join(_KEYWORDS)}",
    ),
]


class Scenario(Part):
    agent: str
    request: str
    requester: str = "U0REQUESTER"
    approvers: Texts = ["U0APPROVER"]
    admins: Texts = ["U0ADMIN"]
    groups: dict[str, Texts] = {}
    scopes: Texts | None = None
    allow_self: bool = False
    starts: AwareDatetime = datetime(2030, 1, 7, 9, tzinfo=UTC)
    real_tools: Texts = []
    tools: dict[str, Annotated[list[Stub], BeforeValidator(as_list), Field(min_length=1)]] = {}
    timeline: list[Item]


def files_in(place: Path) -> list[Path]:
    every = [place] if place.is_file() else sorted(place.rglob("*"))
    found = [each for each in every if each.suffix.lower() in SUFFIXES and each.stem != DEFAULTS]
    if not found:
        raise Refused(f"There are no scenarios in {place}. They are files that end in .yaml.")
    return found


def read(file: Path) -> Scenario:
    data: Data = {}
    for each in (*(file.with_name(DEFAULTS + suffix) for suffix in SUFFIXES), file):
        own = _read_yaml(each) if each.exists() else {}
        both = [part.get("tools") for part in (data, own)]
        data |= own
        if all(isinstance(tools, dict) for tools in both):
            data["tools"] = {name: stub for tools in both for name, stub in (tools or {}).items()}
    try:
        scenario = Scenario.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = (f"item {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        why = problem["msg"].removeprefix("Value error, ")
        raise Refused(f"{', '.join(dict.fromkeys(place))}: {why}.") from None
    expectations = (item.expect for item in scenario.timeline if isinstance(item, Expect))
    if not any(facts.model_fields_set for facts in expectations):
        raise Refused("It expects nothing, so it can't fail. Add an expect to its timeline.")
    return scenario


def _read_yaml(file: Path) -> Data:
    try:
        data = YAML(typ="safe").load(file.read_bytes())
    except (YAMLError, OSError, ValueError) as error:
        raise Refused(f"{file.name} can't be read: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict):
        raise Refused(f"{file.name} must hold keys, such as agent, request and timeline.")
    return data
