"""Small objects are edited as fields."""

from datetime import date
from typing import Any

import pytest
from pydantic import BaseModel, Field, SecretStr

from signoff.agents.definitions.api_approvals import schema_like
from tests.bot.http.kit import ask, read, serve
from tests.bot.slack.render.forms.kit import boxes, fields, label_of, open_edit, replace
from tests.support.world import MORGAN


class Door(BaseModel):
    floor: int = Field(1, le=9)
    code: SecretStr


class Address(BaseModel):
    city: str = Field(max_length=9)
    since: date | None = None
    lines: list[int] = []
    door: Door


ADDRESS = {"city": "Oslo", "lines": [1], "door": {"code": "TELLTALE"}}


def test_each_key_has_its_kind_of_field_and_secrets_stay(lite):
    ran = open_edit(lite, {"address": ADDRESS}, {"address": Address})
    assert fields(lite) == {
        "address.city": "Oslo",
        "address.since": None,
        "address.lines": "1",
        "address.door.floor": "1",
        "address.door.code": None,
    }

    lite.submit(MORGAN, **{"address.since": "2026-05-01", "address.door.floor": "3"})

    door = Door(floor=3, code="TELLTALE")
    assert ran == [{"address": Address(city="Oslo", since="2026-05-01", lines=[1], door=door)}]


@pytest.mark.parametrize(
    ("label", "typed", "problem"),
    [
        ("address.city", "Llanfairpwll", "String should have at most 9"),
        ("address.door.floor", "10", "Input should be less than or equal to 9"),
        ("address.lines", "1\n1.5", "Line 2: Input should be a valid integer"),
        ("address.lines", "x", "Line 1: Enter a number"),
        ("address.door.code", "a••••••", "Line 1: •••••• stands for a secret"),
    ],
)
def test_an_error_shows_at_its_own_field(lite, label, typed, problem):
    ran = open_edit(lite, {"first": 1, "address": ADDRESS}, {"first": int, "address": Address})

    errors = lite.submit(MORGAN, **{label: typed}).errors

    assert (list(errors), ran) == ([label], [])
    assert errors[label].startswith(problem)


def test_an_object_with_no_schema_goes_by_its_values(lite):
    spec = {"n": 1, "on": True, "id": "7", "a.b": "dot", "a": {"b": "in"}, "": None, "gone": "x"}
    written = {"spec": spec, "0.1": "an id", "spec.n": 5}
    ran = open_edit(lite, written, schema=schema_like(written))

    typed = {"spec.on": "false", "spec.id": "8", 'spec["a.b"]': "DOT", "spec.gone": None}
    lite.submit(MORGAN, **typed, **{"spec (more keys)": '{"new": [1]}', "0.1": "mine"})

    spec = {"n": 1, "on": False, "id": "8", "a.b": "DOT", "a": {"b": "in"}, "": None, "new": [1]}
    assert repr(ran) == repr([{"spec": spec, "0.1": "mine", "spec.n": 5}])


def test_keys_that_the_value_lacks_are_offered_and_sent_only_if_filled_in(lite):
    keys = {
        "a": {"type": "integer"},
        "b": {"type": "boolean", "default": True},
        "c": {"type": ["string", "null"]},
        "d": {"type": "string", "format": "date"},
        "e": {"type": "object", "properties": {"f": {"type": "string"}}},
        "g": {"type": "string"},
    }
    schema = {"properties": {"it": {"type": "object", "properties": keys}}, "required": ["it"]}
    ran = open_edit(lite, {"it": {"a": 1}}, schema=schema)

    lite.submit(MORGAN, **{"it.g": "new"})

    assert ran == [{"it": {"a": 1, "g": "new"}}]


def test_a_nullable_object_can_be_cleared_and_a_null_one_given(lite):
    hints = {"a": Door | None, "b": Door | None}
    ran = open_edit(lite, {"a": {"code": "TELLTALE"}, "b": None}, hints)

    lite.submit(MORGAN, a="null", b='{"code": "1234"}')

    assert ran == [{"a": None, "b": Door(code="1234")}]


def test_unions_and_large_objects_are_json(lite):
    written = {"either": ADDRESS, "large": {f"k{n}": n for n in range(21)}}
    open_edit(lite, written, {"either": Address | Door, "large": dict[str, Any]})

    assert list(fields(lite)) == ["either", "large"]


def test_objects_that_the_form_has_no_blocks_for_are_json(lite):
    written = {f"a{n}": {f"k{key}": key for key in range(15)} for n in range(10)}
    ran = open_edit(lite, written)

    lite.submit(MORGAN, **{"a0.k3": "4", "a9": "{}"})

    assert ran == [{**written, "a0": {**written["a0"], "k3": 4}, "a9": {}}]


def test_the_caller_of_an_api_approval_gets_an_edit_of_each_kind(lite):
    script = "".join(f"echo {n};\r\n" for n in range(900))
    ask(serve(lite), arguments={"script": script, "hosts": ["a"], "env": {"PORT": "80"}})
    lite.click(MORGAN, "Edit")
    label = label_of(lite, "echo 800;")
    typed = {label: fields(lite)[label].replace("echo 800;", "exit").strip(), "env.PORT": "81"}

    lite.submit(MORGAN, hosts="a\n1", **typed)

    edited = {"script": script.replace("echo 800;", "exit"), "hosts": ["a", "1"]}
    assert read(lite)["arguments"] == {**edited, "env": {"PORT": "81"}}


def test_curled_quotes_are_straightened_only_where_they_were_typed_as_json(lite):
    mails = [{"to": "kim", "body": "It’s done, she said."}, {"to": "lee", "body": "l’été"}]
    ran = open_edit(lite, {"mails": mails})

    replace(lite, ('"kim"', "“sam”"))

    assert ran == [{"mails": [{**mails[0], "to": "sam"}, mails[1]]}]


def test_an_indented_secret_comes_back_as_it_was_laid_out(lite):
    values = "key: |\r\n  TELLTALE-1\r\n  TELLTALE-2\r\nreplicas: 3\r\n"
    schema = {"properties": {"key": {"type": "string", "writeOnly": True}, "values": {}}}
    ran = open_edit(lite, {"key": "TELLTALE-1\nTELLTALE-2", "values": values}, schema=schema)
    assert "TELLTALE" not in str(boxes(lite))

    replace(lite, ("replicas: 3", "replicas: 5"))

    assert ran[0]["values"] == values.replace("replicas: 3", "replicas: 5")
