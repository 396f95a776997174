"""`earlier_calls(where=...)` finds the calls that had a value, however they stored it."""

from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated
from uuid import UUID

import pytest
from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    BeforeValidator,
    Field,
    Json,
    PlainSerializer,
    SecretStr,
)

from signoff import Agent, Approval, tool
from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import Tool
from signoff.agents.errors import DefinitionError
from signoff.agents.journal.entries import Asked
from signoff.agents.journal.journal import Journal
from signoff.agents.workflows.earlier_calls import earlier_calls
from signoff.agents.workflows.where import Where
from signoff.store.derived import argument_index
from signoff.testing import Call
from tests.bot.slack.offers import deploy, gated
from tests.support.scripts import plays

Dollars = Annotated[int, BeforeValidator(lambda text: int(float(text.removeprefix("$"))))]


class Region(Enum):
    EU = "eu"


class Address(BaseModel):
    zip_code: str = Field(alias="zip")
    forward_to: "Address | None" = None


@pytest.mark.parametrize(
    ("hint", "name", "written"),
    [
        (UUID, "key", "8D6F3A0E-0000-4000-8000-000000000001"),
        (date, "key", "2026-03-01"),
        (Region, "key", "eu"),
        (float, "key", 17),
        (set[str], "key", ["b", "a"]),
        (Annotated[str, Field(exclude=True)], "key", "A17"),
        (Annotated[str, Field(validation_alias=AliasPath("order", 0))], "key", "A17"),
        (Json[list[int]], "key", "[1, 2]"),
        (Address, "key", {"zip": "90210"}),
        (Annotated[str, Field(alias="orderId")], "orderId", "A17"),
        (Annotated[str, Field(validation_alias="orderId")], "orderId", "A17"),
    ],
)
def test_the_value_that_a_policy_is_given_finds_the_calls_that_had_it(lite, hint, name, written):
    again = Approval(when=lambda args, ctx: bool(ctx.earlier_calls(where={name: args.key})))
    ran = deploy(lite, {name: written}, {"key": hint}, approval=again)
    lite.ask()
    argument_index.catch_up(lite.database)
    lite.ask()

    assert (len(ran), len(lite.cards())) == (1, 1)


@pytest.mark.parametrize(
    ("name", "cause"), [("order", "which act doesn't take"), ("card", "which is a secret")]
)
def test_a_filter_that_could_never_match_keeps_the_tool_from_running(lite, name, cause):
    ran = []
    policy = Approval(when=lambda args, ctx: bool(ctx.earlier_calls(where={name: args.card})))
    act = gated(ran, {"order_id": str, "card": SecretStr}, policy)
    script = plays(Call("act", {"order_id": "A17", "card": "4242424242"}))
    lite.deploy(Agent("clerk", "", [act]), script=script).ask()

    assert ran == []
    assert f"where= names {name}, {cause}" in lite.answer
    assert "4242424242" not in lite.answer


def found(world, *tools, **where):
    """The arguments of the calls of `act` that have run, for a process with these tools."""
    argument_index.catch_up(world.database)
    catalog = Catalog([Agent(f"agent{at}", "", [each]) for at, each in enumerate(tools)])
    calls = earlier_calls(world.thread.journal, catalog, "act", None, where)
    return [call.arguments for call in calls.values()]


def run(world, act, *calls):
    script = plays([Call("act", each) for each in calls])
    world.deploy(Agent("clerk", "", [act]), script=script).ask()


@pytest.mark.parametrize(
    ("hint", "same", "other", "value"),
    [
        (Decimal, [17, "17.00"], "1.7", Decimal("17.0")),
        (Decimal, [17, "17.00"], "1.7", 17),
        (list[Decimal], [[17], ["17.00"]], [1], [Decimal("17.0")]),
        (
            datetime,
            ["2026-03-01T09:00Z", "2026-03-01T10:00+01:00"],
            "2026-03-01T10:00Z",
            datetime.fromisoformat("2026-03-01T04:00-05:00"),
        ),
        (Annotated[int, PlainSerializer(str)], [17, "17"], 18, 17),
        (Dollars, ["$17", "$17.00"], "$18", 17),
        (Annotated[str, AfterValidator(str.upper)], ["a17", "A17"], "a18", "a17"),
        (Annotated[int, AfterValidator(lambda it: it * 100)], [17, 17], 1700, 1700),
    ],
)
def test_equal_values_match_however_they_are_spelt(lite, hint, same, other, value):
    act = gated([], {"key": hint, "n": int}, approval=False)
    run(lite, act, *({"key": key, "n": n} for n, key in enumerate([other, *same])))

    assert [each["n"] for each in found(lite, act, key=value)] == [1, 2]


@pytest.mark.parametrize(
    ("hint", "value"),
    [(str, "A17"), (Annotated[str, AfterValidator(str.upper)], "A17"), (UUID, UUID(int=17))],
)
def test_an_id_goes_through_the_index_and_a_decimal_beside_it_does_not(hint, value):
    act = gated([], {"key": hint, "amount": Decimal})

    assert list(Where({"key": value, "amount": 17}, [act]).by_json.wanted) == ["key"]


def test_a_decimal_matches_by_its_value_in_a_tool_with_no_hints(lite):
    schema = {"allOf": [{"properties": {"amount": {}}}], "properties": {"note": {}}}
    act = Tool(lambda **_: None, name="act", parameters=SchemaParameters("act", schema))
    run(lite, act, {"amount": "17.50"}, {"amount": "many"}, {})

    assert found(lite, act, amount=Decimal("17.5")) == [{"amount": "17.50"}]
    assert found(lite, act, amount=None) == [{}]


def test_a_call_from_before_an_argument_was_added_has_its_default(lite):
    run(lite, gated([], {"order_id": str}, approval=False), {"order_id": "A17"})

    @tool
    def act(order_id: str, currency: str = "USD") -> None: ...

    assert found(lite, act, order_id="A17", currency="USD") == [{"order_id": "A17"}]
    assert found(lite, act, order_id="A17", currency="EUR") == []


def test_two_tools_of_one_name_may_store_a_value_in_two_ways(lite):
    hints = int, Annotated[int, PlainSerializer(str)]
    tools = [gated([], {"key": hint}, approval=False) for hint in hints]
    for act in tools:
        run(lite, act, {"key": 17}, {"key": 18})

    assert found(lite, *tools, key=17) == [{"key": 17}, {"key": "17"}]


def test_only_a_value_of_another_type_is_refused(lite):
    act = gated([], {"key": Annotated[str, Field(min_length=3)]}, approval=False)
    run(lite, act, {"key": "A17"})

    for value in (17, ["A17", "A18"]):
        with pytest.raises(DefinitionError, match="gives key a value of a type that act"):
            found(lite, act, key=value)
    assert found(lite, act, key="A") == found(lite, act, key=None) == []


def test_an_api_approvals_policy_is_refused_a_secret_of_an_agents_tool():
    catalog = Catalog([Agent("clerk", "", [gated([], {"card": SecretStr})])], approvers=["bob"])
    journal = Journal.begin("api", "Go", "api", asked=Asked(action="deploy", parameters={}))

    with pytest.raises(DefinitionError, match="which is a secret"):
        earlier_calls(journal, catalog.for_thread(journal.state), "act", None, {"card": "4242"})
