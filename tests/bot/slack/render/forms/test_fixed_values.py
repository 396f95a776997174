"""The Edit form says which call it approves, and says so if it doesn't show all of it."""

from typing import Literal

import pytest
from pydantic import SecretStr

from signoff import Approval
from tests.bot.slack.render.forms.kit import MASK, open_edit
from tests.support.world import MORGAN

WARNING = "doesn't show every argument whole"


def top(world):
    return world.slack.modal(MORGAN).text.partition("This approves")[0]


def test_values_that_cannot_be_changed_are_shown_masked_and_as_text(lite):
    written = {"host": "<!channel> db-1", "key": "TELLTALE", "count": 1}
    hints = {"host": str, "key": SecretStr, "count": int}
    open_edit(lite, written, hints, approval=Approval(editable=["count"]))

    form = lite.slack.modal(MORGAN)
    assert f"host  <!channel> db-1\nkey  {MASK}" in form.text
    assert list(form.fields) == ["count"]
    for absent in ("TELLTALE", "batch", WARNING):
        assert absent not in str(form.view)


def test_an_argument_that_the_schema_does_not_name_is_shown(lite):
    schema = {"type": "object", "properties": {"n": {}}, "additionalProperties": True}
    open_edit(lite, {"n": 1, "force": True}, schema=schema)

    assert "force  true" in lite.slack.modal(MORGAN).text


NOT_WHOLE = {
    "a fixed value": ({"a": 1, "b": "😀\n" * 9000}, None, ["a"]),
    "many fixed values": ({"a": 1, **{f"b{n}": "字" * 200 for n in range(60)}}, None, ["a"]),
    "no room for a value": ({"a": "字" * 50_000}, None, None),
    "no room for a field": ({f"a{n}": n for n in range(97)}, None, None),
    "a choice": ({"a": "x" * 200}, {"a": Literal["x" * 200, "y"]}, None),
}


@pytest.mark.parametrize(("written", "hints", "editable"), NOT_WHOLE.values(), ids=NOT_WHOLE)
def test_a_form_that_shows_less_than_the_call_says_so_at_its_top(lite, written, hints, editable):
    ran = open_edit(lite, written, hints, approval=Approval(editable=editable))

    assert WARNING in top(lite)
    lite.submit(MORGAN)
    assert ran == [written]


def test_a_full_form_has_room_for_its_fixed_values(lite):
    written = {"a": "字" * 36_000, "b": "😀" * 9000, "c": "😀" * 9000}
    ran = open_edit(lite, written, approval=Approval(editable=["a"]))

    assert "more characters" in lite.slack.modal(MORGAN).text
    lite.submit(MORGAN)
    assert ran == [written]


def test_the_warning_and_the_fixed_values_stay_while_new_facts_are_shown(lite):
    policy = Approval(editable=["count"], preview=lambda args: {"Total": args.count * 5})
    open_edit(lite, {"host": "db-1", "notes": "x" * 9000, "count": 1}, approval=policy)

    for count in ("2", "3"):
        text = lite.submit(MORGAN, count=count).text
        assert text.count("host  db-1") == 1
        assert "changes the facts" in text
        assert WARNING in top(lite)
