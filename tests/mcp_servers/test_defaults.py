"""A schema's default is an annotation: the server gets what the model or the editor gave."""

import pytest

from agents import Agent, Approval, tool
from agents.masking import MASK
from agents.schemas import SchemaParameters
from bot.sandbox.model import Call
from tests.mcp_servers import toy
from tests.mcp_servers.kit import DESK, TOY, write
from tests.support.scripts import plays
from tests.support.world import MORGAN

PAGE = toy.listed(
    "page",
    id=toy.TEXT,
    archived={"type": "boolean", "default": True},
    view={"enum": ["list", "board"], "default": "list"},
    size={"type": "integer", "default": 10},
)


def ask(world, arguments, more=""):
    toy.note("more_tools", PAGE)
    script = plays(Call("page", arguments))
    world.deploy(script=script, SIGNOFF_AGENTS=write(DESK + TOY + more)).ask()


def sent():
    ((_, arguments),) = toy.notes("calls")
    return arguments


def test_the_server_is_sent_no_default(lite):
    ask(lite, {"id": "p1"})
    lite.click(MORGAN, "Approve")

    assert sent() == {"id": "p1"}


def test_an_ungated_call_is_sent_no_default(lite):
    ask(lite, {"id": "p1"}, "approval = false")

    assert sent() == {"id": "p1"}


def test_an_edit_sets_and_takes_out_arguments_and_adds_none_that_it_left_alone(lite):
    ask(lite, {"id": "p1", "size": 3})
    lite.edit(MORGAN, view="board", size="")

    assert sent() == {"id": "p1", "view": "board"}


def test_a_python_policy_still_reads_the_default_of_an_argument_that_is_left_out(lite, stdio):
    toy.note("more_tools", PAGE)
    page = stdio().tool("page", approval=Approval(when=lambda args: args.archived))
    lite.deploy(Agent("desk", tools=[page]), script=plays(Call("page", {"id": "p1"}))).ask()
    lite.click(MORGAN, "Approve")

    assert sent() == {"id": "p1"}


def test_a_condition_does_not_take_a_default_as_a_reason_to_skip_its_gate(lite):
    ask(lite, {"id": "p1"}, "tools.page.approval = { when.size.above = 100 }")

    assert "Approve" in lite.card.buttons


def test_a_call_that_was_stored_with_its_defaults_is_restored_as_its_card_showed_it():
    parameters = SchemaParameters("page", PAGE["inputSchema"])
    shown = {"id": "p1", "archived": True, "view": "list", "size": 10}

    assert parameters.restore(shown).values == shown
    assert parameters.left_out(shown) == {}
    assert parameters.fingerprint == "dae027ec"  # As 0.1.0 gives it.


@pytest.mark.parametrize(
    ("schema", "left_out"),
    [
        ({"properties": {"a": {"default": None}, "b": {}, "id": {"default": 1}}}, {"a": None}),
        ({"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"default": 1}}}, {"a": 1}),
        ({"properties": {"a": {"allOf": [{"default": 1}], "default": 2}}}, {"a": 2}),
        ({"allOf": [{"properties": {"a": {"allOf": [{"default": 1}]}}}]}, {"a": 1}),
        ({"$ref": "#/$defs/x", "$defs": {"x": {"properties": {"a": {"default": 1}}}}}, {"a": 1}),
        ({"properties": {"a": {"default": "hunter2", "writeOnly": True}}}, {"a": MASK}),
        ({"properties": {"a": {"properties": {"b": {"default": 1}}}}}, {}),
    ],
)
def test_what_is_left_to_the_server_is_listed_with_its_default(schema, left_out):
    assert SchemaParameters("act", schema).left_out({"id": 5}) == left_out


def test_a_python_tool_leaves_nothing_out():
    @tool
    def act(days: int = 9): ...

    assert act.parameters.parse("{}").stored == {"days": 9}
    assert act.parameters.left_out({}) == {}
