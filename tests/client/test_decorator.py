"""`@gate`."""

import asyncio
import inspect
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict
from uuid import UUID

import pytest
from pydantic import AfterValidator, BaseModel, Field, Secret, SecretStr, TypeAdapter

from signoff.client import ClientError, NotApproved, TimedOut, gate
from signoff.store.threads import lookup
from tests.client.fakes import finish
from tests.client.kit import approve, is_withdrawn, meanwhile, next_card
from tests.support.world import MORGAN, RILEY


class Tier(Enum):
    FREE = "free"
    PAID = "paid"


@dataclass
class Line:
    sku: str
    price: Decimal


class Point(NamedTuple):
    x: int
    y: int


class Patch(BaseModel):
    user_id: int = Field(alias="userId")
    email: str | None = None
    tier: Tier = Tier.FREE


class Wider(Patch):
    is_admin: bool = True


class Login(BaseModel):
    user: str
    password: SecretStr


class Address(TypedDict):
    city: str
    since: date


class Unlisted(BaseModel):
    force: bool = Field(False, exclude=True)


def echo(hint=inspect.Parameter.empty, **options):
    def act(value):
        return value

    if hint is not inspect.Parameter.empty:
        act.__annotations__["value"] = hint
    return gate(timeout=60, **options)(act)


def editing(**values):
    return lambda world: world.edit(MORGAN, **values)


def refund(order: str, amount: Decimal, notify: bool = True):
    """Refund an order.

    More than a card needs."""
    return order, amount, notify


async def refund_later(order: str, amount: Decimal, notify: bool = True):
    """Refund an order."""
    return order, amount, notify


both = pytest.mark.parametrize("function", [refund, refund_later])


@both
def test_it_runs_with_the_edit_in_its_own_types(office, function):
    with meanwhile(office, editing(amount="12.50")) as shown:
        ran = finish(gate(function, timeout=60)("A17", Decimal("250.10")))
    assert repr(ran) == repr(("A17", Decimal("12.50"), True))
    for words in ("250.10", "notify", "Refund an order.", function.__name__):
        assert words in shown.result()
    assert "More than" not in shown.result()


@both
def test_a_framework_sees_the_same_function(function):
    gated = gate(policy="refunds")(function)
    for read in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction):
        assert read(gated) == read(function)
    assert TypeAdapter(gated).json_schema() == TypeAdapter(function).json_schema()


@both
def test_a_rejection_raises_with_its_reason(office, function):
    rejecting = meanwhile(office, lambda world: world.reject(MORGAN, "Too much"))
    with rejecting, pytest.raises(NotApproved, match=f"rejected by {MORGAN}: Too much$") as no:
        finish(gate(function)("A17", 5))
    assert no.value.outcome.reason == "Too much"


@both
def test_a_timeout_withdraws_the_card(office, function):
    with pytest.raises(TimedOut):
        finish(gate(function, timeout=timedelta(seconds=0.1))("A17", 5))
    assert is_withdrawn(office)


def test_cancelling_the_task_withdraws_the_card(office):
    async def main():
        task = asyncio.create_task(gate(refund_later)("A17", 5))
        await asyncio.to_thread(next_card, office)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert is_withdrawn(office)


VALUES = {
    "decimal": (Decimal, Decimal("0.10000000000000000000001")),
    "exponent": (Decimal, Decimal("1E+3")),
    "aware": (datetime, datetime(2027, 1, 2, 3, 4, 5, 6, UTC)),
    "naive": (datetime, datetime.fromisoformat("2027-01-02T03:04")),
    "date": (date, date(2027, 1, 2)),
    "duration": (timedelta, timedelta(days=400, seconds=1.5)),
    "enum": (Tier, Tier.PAID),
    "path": (Path, Path("a b/ü.txt")),
    "uuid": (UUID, UUID(int=7)),
    "dataclass": (Line, Line("a", Decimal("1.10"))),
    "model": (Patch, Patch(userId=7, email=None)),
    "tuple": (Point, Point(1, 2)),
    "set": (set[Tier], set(Tier)),
    "keys": (dict[int, Decimal], {1: Decimal("2.0")}),
    "rows": (list[Line], [Line(f"sku-{n}", Decimal(n)) for n in range(500)]),
    "union": (Literal["all"] | int | None, None),
    "text": (str, "a\r\n\u202e😀\0<!channel>" * 5000),
    "bytes": (bytes, b"abc"),
    "big": (int, 2**70),
    "text or path": (str | Path, Path("a")),
    "path or text": (Path | str, "a"),
    "sequence": (Sequence[str], ("a", "b")),
    "iterable": (Annotated[Iterable[str], "Hosts"], ["a"]),
    "protocol": (PathLike, Path("a")),
    "typed dict": (Address, {"city": "Oslo", "since": date(2027, 1, 2)}),
    "open dict": (dict[str, Any], {"price": Decimal(1), "at": (1, 2), "note": None}),
    "open rows": (Any, [{"id": UUID(int=n), "tiers": {Tier.PAID}} for n in range(500)]),
    "subclass": (Patch, Wider(userId=1)),
    "no callback": (Callable[[], None] | None, None),
    "unknown name": ("list[OnlyForCheckers]", [Line("a", Decimal(1))]),
    "unknown attribute": ("io.OnlyForCheckers", 5),
    "words": ("the amount", 5),
}


@pytest.mark.parametrize("name", VALUES)
def test_a_value_arrives_as_it_was_given(office, name):
    hint, value = VALUES[name]
    with meanwhile(office):
        ran = echo(hint)(value)
    assert (ran, type(ran)) == (value, type(value))


def test_an_edit_keeps_the_types_that_the_value_had(office):
    with meanwhile(office, editing(**{"value.price": "2.50"})):
        ran = echo(dict)({"price": Decimal(1), "to": Path("a")})
    assert repr(ran) == repr({"price": Decimal("2.50"), "to": Path("a")})


def test_an_edit_must_fit_a_hint_that_was_too_open_to_show_the_value(office):
    edit = editing(**{"value.stage": "prod"})
    with meanwhile(office, edit), pytest.raises(ClientError, match="Nothing ran"):
        echo(dict[str, Literal["dev"] | Sequence[int]])({"stage": "dev", "ports": (1, 2)})


def test_a_default_that_cannot_be_shown_is_named_and_passed_on(office):
    unset = object()

    @gate(timeout=60)
    def act(size: int, label=unset, seconds: float = float("inf")):
        return size, label, seconds

    with meanwhile(office) as shown:
        assert act(1) == (1, unset, float("inf"))
    assert "label, seconds" in shown.result()
    with pytest.raises(ClientError, match="label can't be shown"):
        act(1, object())


@pytest.mark.parametrize("function", [lambda cls: cls, lambda self: self], ids=["cls", "self"])
def test_data_that_is_named_like_a_methods_owner_is_shown(office, function):
    with meanwhile(office) as shown:
        assert gate(function, timeout=60)("first-class") == "first-class"
    assert "first-class" in shown.result()


def test_a_decorator_below_gets_by_name_what_was_given_by_name(office):
    @wraps(refund)
    def below(*args, **kwargs):
        return args, kwargs

    with meanwhile(office):
        assert gate(below, timeout=60)("A17", amount=5) == (("A17",), {"amount": 5, "notify": True})


def test_arguments_without_hints_keep_their_types(office):
    @gate(timeout=60)
    def act(first, /, *rest, flag=False, **more):
        return first, rest, flag, more

    given = Path("a"), Decimal("1.10"), Tier.PAID
    with meanwhile(office, editing(price="2.5")):
        ran = act(*given, price=Decimal(3), line=Line("a", Decimal(1)), nothing=None)
    more = {"price": Decimal("2.5"), "line": Line("a", Decimal(1)), "nothing": None}
    assert repr(ran) == repr((given[0], given[1:], False, more))


def test_a_function_with_no_arguments_or_with_pydantics_defaults_is_gated(office):
    def act(size: int = Field(5, gt=0), tags: list[str] = Field(default_factory=list)):  # noqa: B008
        return size, tags

    for function, result in ((act, (5, [])), (lambda: "ran", "ran"), (partial(act, 1), (1, []))):
        with meanwhile(office):
            assert gate(function, timeout=60)() == result


def test_what_changes_during_the_wait_does_not_run(office):
    lines = [Line("a", Decimal(1))]

    def change_and_approve(world):
        lines[0].price = Decimal(1000)
        lines.append(lines[0])
        approve(world)

    with meanwhile(office, change_and_approve):
        assert echo(list[Line])(lines) == [Line("a", Decimal(1))]


def test_a_models_unset_fields_stay_unset_through_an_edit(office):
    def edit_the_tier(world):
        world.click(MORGAN, "Edit")
        world.submit(MORGAN, **{"value.tier": "paid"})

    with meanwhile(office, edit_the_tier):
        ran = echo(Patch)(Patch(userId=7))
    assert ran.model_dump(exclude_unset=True) == {"user_id": 7, "tier": Tier.PAID}


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Any, io.StringIO("hunter2")),
        (int, "hunter2"),
        (float, float("nan")),
        (float, float("inf")),
        (str, "hunter2\ud83d"),
        (bytes, b"hunter2\xff"),
        (dict, {"file": io.StringIO("hunter2")}),
        (list, [Decimal(1), "1"]),
        (dict, {1: "a", "1": "b"}),
        (Annotated[str, AfterValidator(int)], "hunter2"),
        (Unlisted, Unlisted(force=True)),
        (Annotated[int, AfterValidator(lambda n: n * 100)], 5),
    ],
    ids=range(12),
)
def test_what_cannot_be_shown_is_refused_before_any_card(office, hint, value):
    with pytest.raises(ClientError, match=r"value can't be shown.*hidden=") as refused:
        echo(hint)(value)
    assert "hunter2" not in str(refused.value)
    assert lookup.list_threads(office.database, lookup.Filters()).threads == []


def refuse_prod(name):
    if name == "PROD":
        raise ValueError("not that one")
    return name


@pytest.mark.parametrize("validator", [str.lower, refuse_prod])
def test_an_edit_that_its_type_changes_or_refuses_does_not_run(office, validator):
    with meanwhile(office, editing(value="PROD")), pytest.raises(ClientError, match="Nothing ran"):
        echo(Annotated[str, AfterValidator(validator)])("dev")


@pytest.mark.parametrize(
    ("hint", "value", "options"),
    [
        (SecretStr, SecretStr("hunter2"), {}),
        (Any, SecretStr("hunter2"), {}),
        (Secret[str], Secret("hunter2"), {}),
        (list[Login], [Login(user="kim", password="hunter2")], {}),
        (str, "hunter2", {"secret": ["value"]}),
        (dict, {"key": SecretStr("hunter2")}, {}),
        (dict[str, SecretStr], {"key": SecretStr("hunter2")}, {}),
        (Any, {7: [SecretStr("hunter2"), None]}, {}),
        (Any, (1, Login(user="kim", password="hunter2")), {}),
        (tuple[SecretStr, Any], ("hunter2", Path("a")), {}),
    ],
)
def test_a_secret_reaches_the_function_but_not_slack(office, hint, value, options):
    with meanwhile(office):
        assert echo(hint, **options)(value) == value
    assert "hunter2" not in "".join(each.text for each in office.slack.messages("C0GENERAL"))


def test_keywords_can_be_secret_or_hidden(office):
    @gate(secret=["headers"], hidden=["session"], timeout=60)
    def fetch(url, **headers):
        return headers

    given = {"authorization": "hunter2", "session": object()}
    with meanwhile(office) as shown:
        assert fetch("/orders", **given) == given
    assert "authorization" in shown.result()
    assert "hunter2" not in shown.result()


def test_self_and_a_context_stay_off_the_card(office):
    class Context:
        user = RILEY

    class Bank:
        @gate(hidden="context", requester=lambda given: given["context"].user, timeout=60)
        def pay(self, context: "OnlyForCheckers", amount: "Decimal"):  # noqa: F821
            return self, context, amount

        @gate(timeout=60)
        @classmethod
        def close(cls):
            return cls

    bank, context = Bank(), Context()
    with meanwhile(office) as shown:
        assert bank.pay(context, 5) == (bank, context, Decimal(5))
    assert "Not shown" in shown.result()
    assert office.thread.row.requester == RILEY
    with meanwhile(office):
        assert Bank.close() is Bank


@pytest.mark.parametrize(
    ("mistake", "why"),
    [
        (lambda: gate("deploy"), "policy="),
        (lambda: gate(refund, polcy="deploy"), "no option polcy"),
        (lambda: gate(refund, secret=["ammount"]), "no argument named ammount"),
        (lambda: gate(lambda: (yield)), "generator"),
        (lambda: gate(refund)("A17"), "amount"),
    ],
)
def test_a_mistake_is_a_type_error(mistake, why):
    with pytest.raises(TypeError, match=why):
        mistake()
