"""Lists of simple values are edited one to a line."""

from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field, SecretStr

from tests.bot.slack.render.forms.kit import MASK, boxes, fields, label_of, open_edit, replace
from tests.support.world import MORGAN

ODD = ["007", " a ", "", "x\ny", '"q"', "null", "[1]", "a\u200bb"]
ODD_LINES = '007\n" a "\n""\n"x\\ny"\n"\\"q\\""\n"null"\n"[1]"\n"a\\u200bb"'
CASES = [  # The hint, the value, its box, what is typed, and what the tool gets.
    (list[str], ["a", "b"], "a\nb", "b\r\n\r\n 12 \r\ntrue\r\n", ["b", "12", "true"]),
    (list[str], ODD, ODD_LINES, f"new\n{ODD_LINES}", ["new", *ODD]),
    (list[str], [], None, "a", ["a"]),
    (list[str], ["a"], "a", None, []),
    (list[str] | None, ["a"], "a", None, []),
    (list[str] | None, ["a"], "a", "null", None),
    (list[str] | None, None, "null", "a", ["a"]),
    (list[int], [1], "1", f"1\n{2**70}", [1, 2**70]),
    (list[float | None], [1.0, None], "1.0\nnull", "null\n1.0", [None, 1.0]),
    (list[Decimal], ["1.10"], "1.10", "1.10\n2.50", [Decimal("1.10"), Decimal("2.50")]),
    (list[bool], [True], "true", "False\ntrue", [False, True]),
    (list[Literal["r", "w"]], ["r"], "r", "r\nw", ["r", "w"]),
    (list[Any], ["1", 1, "a"], '"1"\n1\na', '"1"\n2\nb', ["1", 2, "b"]),
    (set[int], [2, 1], "1\n2", "3\n1", {1, 3}),
    (tuple[str, int], ["1", 1], "1\n1", "2\n2", ("2", 2)),
]


def test_each_kind_of_list_is_shown_and_read_one_to_a_line(lite):
    hints, written, shown, typed, wanted = (
        {f"a{n}": each for n, each in enumerate(column)} for column in zip(*CASES, strict=True)
    )
    ran = open_edit(lite, written, hints)
    assert fields(lite) == shown

    assert lite.submit(MORGAN, **typed).errors == {}
    assert repr(ran) == repr([wanted])


def test_a_schemas_list_can_be_emptied_left_out_or_added(lite):
    tags = {"type": "array", "items": {"type": "string"}}
    schema = {"properties": dict.fromkeys("abcde", tags)}
    ran = open_edit(lite, {"a": ["x"], "b": ["x"], "e": []}, schema=schema)

    lite.submit(MORGAN, a="[]", b=None, c="1\n2")

    assert ran == [{"a": [], "c": ["1", "2"], "e": []}]


@pytest.mark.parametrize(
    ("hint", "typed", "problem"),
    [
        (list[int], "1\n\nmany", "Line 3: Enter a number."),
        (list[Annotated[int, Field(le=9)]], "1\n\n10", "Line 3: Input should be less than"),
        (list[Literal["r", "w"]], "r\nx", "Line 2: Input should be 'r' or 'w'"),
        (list[str], 'a\n"b",', 'Line 2: Text that starts with "'),
    ],
)
def test_a_wrong_item_is_named_by_its_line(lite, hint, typed, problem):
    ran = open_edit(lite, {"items": []}, {"items": hint})

    assert lite.submit(MORGAN, items=typed).errors["items"].startswith(problem)
    assert ran == []


def test_a_very_long_list_has_its_errors_at_the_right_box(lite):
    items = [f"user{n}@example.com" for n in range(5000)]
    schema = {"properties": {"to": {"type": "array", "items": {"type": "string", "pattern": "@"}}}}
    ran = open_edit(lite, {"to": items}, schema=schema)
    label = label_of(lite, "user4000@")
    line = boxes(lite)[label].split("\n").index(items[4000]) + 1

    errors = replace(lite, ("user4000@", "nobody.")).errors
    assert errors[label].startswith(f"Line {line} of this box: 'nobody.example.com'")

    replace(lite, ("user4000@", "kim@example.com\nlee@"))
    assert ran == [{"to": [*items[:4000], "kim@example.com", "lee@example.com", *items[4001:]]}]


def test_secrets_in_a_list_survive_an_addition_but_not_a_guess(lite):
    ran = open_edit(lite, {"keys": ["TELLTALE-1", "TELLTALE-2"]}, {"keys": list[SecretStr]})
    assert fields(lite) == {"keys": f"{MASK}\n{MASK}"}

    assert "Line 1: •••••• stands for a secret" in lite.submit(MORGAN, keys=MASK).errors["keys"]
    lite.submit(MORGAN, keys=f"new\n{MASK}\n{MASK}")

    assert [key.get_secret_value() for key in ran[0]["keys"]] == ["new", "TELLTALE-1", "TELLTALE-2"]


def test_a_pasted_json_array_is_read_as_the_list_that_it_spells(lite):
    hints = {"names": list[str], "sizes": list[Annotated[int, Field(le=9)]]}
    ran = open_edit(lite, {"names": [], "sizes": []}, hints)

    errors = lite.submit(MORGAN, names='["a", "b"]', sizes="[1, 2, 10]").errors
    lite.submit(MORGAN, names='["a", "b"]', sizes="[1, 2]")

    assert "less than" in errors["sizes"]
    assert "Line" not in errors["sizes"]
    assert ran == [{"names": ["a", "b"], "sizes": [1, 2]}]
