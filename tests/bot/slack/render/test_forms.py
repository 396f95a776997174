"""The Edit form: each kind of field, left alone, changed, and filled in wrongly."""

from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, TypeAdapter

from tests.bot.slack.offers import offer
from tests.support.world import MORGAN

MOMENT = "2026-05-01T10:00:00.000001+02:00"


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Line(BaseModel):
    sku: str
    count: int = 1


def test_each_kind_of_argument_gets_its_kind_of_field(lite):
    hints = {"n": int, "speed": Speed, "ok": bool, "day": date, "note": str, "line": Line}
    line = {"sku": "A", "count": 2}
    offer(lite, dict(zip(hints, [3, "slow", True, "2026-05-01", "Hi", line], strict=True)), hints)

    lite.click(MORGAN, "Edit")

    form = lite.slack.modal(MORGAN)
    kinds = [block["element"]["type"] for block in form.view["blocks"] if "element" in block]
    assert [*zip(form.fields.items(), kinds, strict=True)] == [
        (("n", "3"), "number_input"),
        (("speed", "slow"), "static_select"),
        (("ok", "true"), "static_select"),
        (("day", "2026-05-01"), "datepicker"),
        (("note", "Hi"), "plain_text_input"),
        (("line.sku", "A"), "plain_text_input"),
        (("line.count", "2"), "number_input"),
    ]


# Each holds hints, the values as a model writes them, and the values that the tool must get.
UNTOUCHED = {
    "numbers": [
        (int, 2**70 + 1, 2**70 + 1),
        (float, 0.1 + 0.2, 0.1 + 0.2),
        (float, 1e-7, 1e-7),
        (float, -0.0, -0.0),
        (int | float, 2.0, 2.0),
        (int | None, None, None),
        (int | None, 0, 0),
        (Decimal, "10.10", Decimal("10.10")),
    ],
    "text": [
        *((str, text, text) for text in ["", " ", " a \n", "a\r\nb", "a\0b", "007", "x" * 3001]),
        *((str, text, text) for text in ["“a” &amp; <b>", "😀" * 1600, "••••••"]),
        *((str | None, text, text) for text in [None, "", "null"]),
    ],
    "choices": [
        (bool, False, False),
        (bool | None, None, None),
        (Speed, "fast", Speed.FAST),
        (Literal[1, "1"], "1", "1"),
        (Literal["", "a"], "", ""),
        (Literal["x" * 200, "x" * 201], "x" * 201, "x" * 201),
        (Literal[tuple(range(150))], 149, 149),
    ],
    "dates": [
        (date, "2026-05-01", date(2026, 5, 1)),
        (date | None, None, None),
        (datetime, MOMENT, TypeAdapter(datetime).validate_python(MOMENT)),
    ],
    "a date or a word": [(date | Literal["never"], "never", "never")],
    "anything, and null": [(Any, None, None)],
    "nested": [
        (Any, "7", "7"),
        (int | str, "7", "7"),
        (dict[str, Any], {"b": 1.0, "a": [None, "“"]}, {"b": 1.0, "a": [None, "“"]}),
        (list[int], list(range(2000)), list(range(2000))),
        (set[int], [2, 1], {1, 2}),
        (Line, {"sku": "A"}, Line(sku="A")),
    ],
}


@pytest.mark.parametrize("cases", UNTOUCHED.values(), ids=UNTOUCHED)
def test_untouched_fields_keep_their_exact_value_and_type(lite, cases):
    hints, written, expected = (
        {f"a{n}": each for n, each in enumerate(column)} for column in zip(*cases, strict=True)
    )
    ran = offer(lite, {**written, "other": 1}, {**hints, "other": int})

    lite.click(MORGAN, "Edit")
    refusals, lite.slack.refusals = lite.slack.refusals, []
    assert refusals == []
    lite.submit(MORGAN, other="2")

    assert repr(ran) == repr([{**expected, "other": 2}])
    assert lite.answer.startswith(f"Edited by {MORGAN} before approval: other = 2.")


CHANGED = {
    "int": (int, 1, str(2**70 + 1), 2**70 + 1),
    "float": (float, 1.5, "2", 2.0),
    "Decimal": (Decimal, "1", "0.10000000000000000001", Decimal("0.10000000000000000001")),
    "number cleared": (int | None, 1, None, None),
    "number given": (int | None, None, "0", 0),
    "bool": (bool, True, "false", False),
    "enum": (Speed, "slow", "fast", Speed.FAST),
    "choice cleared": (Speed | None, "slow", "null", None),
    "date": (date, "2026-05-01", "2027-01-31", date(2027, 1, 31)),
    "date cleared": (date | None, "2026-05-01", None, None),
    "text": (str, "a", "“007” <b> &amp;\nbye", "“007” <b> &amp;\nbye"),
    "text with a NUL": (str, "a\0b", '"a\\u0000c"', "a\0c"),
    "json": (list[Line], [], '[{"sku": "B"}]', [Line(sku="B")]),
    "json with curled quotes": (list[list[str]], [], "[[“a”]]", [["a"]]),
}


@pytest.mark.parametrize(("hint", "written", "typed", "received"), CHANGED.values(), ids=CHANGED)
def test_a_changed_field_reaches_the_tool_in_its_own_type(lite, hint, written, typed, received):
    ran = offer(lite, {"value": written}, {"value": hint})

    assert lite.edit(MORGAN, value=typed).errors == {}
    assert repr(ran) == repr([{"value": received}])


WRONG = {
    "bound": (Annotated[int, Field(le=9)], 1, "10", "less than or equal to 9"),
    "infinity": (float, 1e-7, "inf", "Enter a number"),
    "Decimal NaN": (Decimal, "1", "NaN", "finite"),
    "pattern": (Annotated[str, Field(pattern="^A")], "A1", "B1", "should match pattern"),
    "broken json": (list[Line], [], "[1,", "Not valid JSON"),
    "duplicate key": (dict[str, int], {}, '{"a": 1, "a": 2}', "appears twice"),
    "nested": (list[Line], [], '[{"sku": "A", "count": "many"}]', "0.count: Input should be"),
    "misspelt nested key": (list[Line], [{"sku": "A"}], '[{"sku": "A", "cuont": 5}]', "cuont"),
}


@pytest.mark.parametrize(("hint", "written", "typed", "problem"), WRONG.values(), ids=WRONG)
def test_a_wrong_value_is_explained_at_its_field_and_can_be_put_right(
    lite, hint, written, typed, problem
):
    ran = offer(lite, {"first": 1, "value": written}, {"first": int, "value": hint})

    errors = lite.edit(MORGAN, value=typed).errors

    assert (list(errors), ran) == (["value"], [])
    assert problem in errors["value"]
    lite.submit(MORGAN, first="2")
    assert [each["first"] for each in ran] == [2]


def test_a_form_sent_unchanged_is_a_plain_approval(lite):
    ran = offer(lite, {"amount": 5.0})
    card = lite.card

    lite.edit(MORGAN, amount="5.00")

    assert (ran, lite.answer) == ([{"amount": 5.0}], "Done.")
    assert "Edited" not in lite.slack.latest(card).text


def test_a_form_that_is_closed_decides_nothing(lite):
    ran = offer(lite)
    for label in ("Edit", "Reject"):
        lite.click(MORGAN, label)
        lite.slack.close(MORGAN)

    assert ran == []
    assert "Approve" in lite.card.buttons
