"""Any valid schema is offered in a form that providers take, and that allows what it allows."""

import json
from copy import deepcopy
from types import SimpleNamespace

import pytest
from jsonschema import Draft202012Validator

from signoff import Agent, Model, tool
from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.journal.messages import calls_in, tool_message, user_message
from signoff.agents.models.tool_schemas import schema_for_model
from signoff.testing import Call
from tests.agents.models.kit import ask
from tests.support.scripts import plays

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7))
CARD = {"properties": {"kind": {"const": "card"}, "number": TEXT}, "required": ["kind", "number"]}
BANK = {"properties": {"kind": {"const": "bank"}, "iban": TEXT}, "required": ["kind", "iban"]}
NODE = {"type": "object", "properties": {"kids": {"items": {"$ref": "#/$defs/node"}}}}


def one(part, value, **more):
    return {"properties": {"x": part}, "required": ["x"], **more}, {"x": value}


ODD = {
    "no items": one({"type": "array"}, [1, "a", {"b": []}, None]),
    "no items, deep": one({"anyOf": [{"items": {"type": ["array", "null"]}}, TEXT]}, [[1], None]),
    "tuple": one({"type": "array", "prefixItems": [TEXT, NUMBER], "items": False}, ["a", 1]),
    "old tuple": one({"type": "array", "items": [TEXT, NUMBER]}, ["a", 1], **{"$schema": DRAFT_7}),
    "any object": one({"type": "object"}, {"a": 1}),
    "map": one({"type": "object", "additionalProperties": NUMBER}, {"a": 1}),
    "patterned keys": one(
        {"patternProperties": {"^a": TEXT}, "additionalProperties": False}, {"a": ""}
    ),
    "true": one(True, [1]),
    "false": ({"properties": {"x": False, "y": {"items": True}}}, {"y": [1]}),
    "unicode classes": one({"type": "string", "pattern": r"^[\p{L}\p{N} _-]+$"}, "Zoë 2"),
    "types": one({"type": ["string", "integer", "null"], "enum": ["a", 1, None]}, 1),
    "old bound": one({"minimum": 0, "exclusiveMinimum": True}, 1.5, **{"$schema": DRAFT_4}),
    "huge length": one({**TEXT, "maxLength": 200_000, "format": "uri", "x-mcp": 1}, "a:b"),
    "keyword names": ({"properties": {"pattern": TEXT, "items": TEXT}}, {"pattern": "a"}),
    "nothing": ({}, {}),
    "only required": ({"required": ["x"]}, {"x": 1}),
    "top oneOf": ({"oneOf": [CARD, BANK]}, {"kind": "bank", "iban": "DE1"}),
    "top anyOf": ({"properties": {"a": TEXT}, "anyOf": [{"required": ["a"]}, CARD]}, {"a": ""}),
    "top allOf": ({"allOf": [CARD, {"properties": {"n": NUMBER}}]}, {"kind": "card", "number": ""}),
    "top $ref": ({"$ref": "#/$defs/c", "$defs": {"c": CARD}}, {"kind": "card", "number": "4"}),
    "top not": ({"properties": {"a": TEXT}, "not": {"required": ["b"]}}, {"a": ""}),
    "if": ({"if": {"required": ["kind"]}, "then": BANK}, {"kind": "bank", "iban": "DE1"}),
    "inner oneOf": one({"type": "object", "oneOf": [CARD, BANK]}, {"kind": "bank", "iban": "D"}),
    "tree": one({"$ref": "#/$defs/node"}, {"kids": [{"kids": []}]}, **{"$defs": {"node": NODE}}),
    "itself": ({"properties": {"not": {"$ref": "#"}}}, {"not": {"not": {}}}),
}


def served(schema, name="odd"):
    return SimpleNamespace(name=name, description="", parameters=SchemaParameters(name, schema))


@pytest.mark.parametrize(
    ("provider", "api"), [("openai", "chat"), ("openai", "responses"), ("gemini", "chat")]
)
def test_odd_schemas_are_offered_and_usable(other, provider, api):
    turns, tools = [], [served(it, f"t{n}") for n, (it, _) in enumerate(ODD.values())]
    originals = deepcopy([each.parameters.schema for each in tools])
    other.provider, other.script = provider, lambda turn: turns.append(turn) or "Hi"

    ask(Model("m", base_url=other.base_url, api=api), tools=tools)

    assert len(other.refusals) == (provider == "gemini")  # Which asks for its plainer subset.
    assert [each.parameters.schema for each in tools] == originals
    for each, (name, (_, arguments)) in zip(tools, ODD.items(), strict=True):
        each.parameters.parse(json.dumps(arguments))
        sent = turns[0].tools[each.name]
        Draft202012Validator.check_schema(sent)
        assert Draft202012Validator(sent).is_valid(arguments), name
        assert arguments.keys() <= sent["properties"].keys(), name


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("unicode classes", r"regular expression ^[\p{L}\p{N} _-]+$"),
        ("tuple", "in order: string, integer"),
        ("top oneOf", 'kind="card", number; kind="bank", iban'),
        ("huge length", '"maxLength": 200000'),
    ],
)
def test_what_is_no_longer_enforced_is_said_in_words(name, told):
    sent = schema_for_model(served(ODD[name][0]).parameters, False)

    assert told in sent["properties"].get("x", sent)["description"]


def test_an_ordinary_schema_is_sent_as_it_is():
    amount = {"type": "number", "description": "In euros", "exclusiveMinimum": 0, "default": 1}
    tags = {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}, "maxItems": 3}
    schema = {"type": "object", "properties": {"amount": amount, "tags": tags}}
    schema |= {"required": ["tags"], "additionalProperties": False}

    assert schema_for_model(served(schema).parameters, False) == schema


def test_references_that_multiply_are_cut_short_and_say_so():
    def level(n):
        return {"properties": {key: {"$ref": f"#/$defs/l{n + 1}"} for key in "abcdef"}}

    schema = {**level(0), "$defs": {f"l{n}": level(n) for n in range(1, 20)} | {"l20": TEXT}}

    sent = json.dumps(schema_for_model(served(schema).parameters, False))

    assert len(sent) < 60_000
    assert "details are left out" in sent


def test_a_name_that_starts_with_a_digit_or_dash_runs_its_own_tool(bench, api):
    names = ["2fa", "_2fa", "-x", "9" * 64]
    tools = [tool((lambda it: lambda: it)(name), name=name, description=name) for name in names]

    def script(turn):
        return plays([Call(name, {}) for name in turn.tools])(turn)

    assert bench.start(Agent("clerk", "clerk", tools), script).answer.split() == names


def test_an_argument_whose_name_providers_refuse_keeps_it_everywhere_else(bench, api):
    schema = {"properties": {"$top": {}, "page[size]": {}, "_top": {}}, "required": ["$top"]}
    written = '{"_top_2": 0.10000000000000000001, "page_size_": {"_top_2": "\\""}, "_top": 1}'
    turns, tools = [], [served(schema)]
    bench.server.script = lambda turn: turns.append(turn) or Call("odd", written)

    items = ask(bench.model(), tools=tools).items
    (slot,) = calls_in(items)
    ask(bench.model(), [user_message("Go"), *items, tool_message(slot.provider_id, "OK")], tools)

    assert turns[0].tools["odd"]["required"] == ["_top_2"]
    true = '{"$top": 0.10000000000000000001, "page[size]": {"_top_2": "\\""}, "_top": 1}'
    assert slot.function["arguments"] == true
    assert turns[1].results[0].arguments == json.loads(written)


@pytest.mark.parametrize("plain", [False, True])
def test_no_secret_default_is_sent_to_a_model(plain):
    pin = {**TEXT, "writeOnly": True, "default": "servers-pin"}
    options = {"properties": {"pin": pin}, "default": {"pin": "servers-pin"}}
    properties = {
        "key": {**TEXT, "format": "password", "default": "servers-key"},
        "options": {"$ref": "#/$defs/options"},
        "tries": {**NUMBER, "default": 3},
    }
    parameters = SchemaParameters(
        "log_in", {"properties": properties, "$defs": {"options": options}}
    )

    sent = schema_for_model(parameters, plain)
    assert ("servers-" in json.dumps(sent), sent["properties"]["tries"]["default"]) == (False, 3)
    assert parameters.parse("{}").namespace.key == "servers-key"
