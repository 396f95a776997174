"""Calls with a JSON Schema, and filling in the Edit form as Slack's clients do."""

import json

from signoff import Agent
from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.definitions.tools import Tool
from signoff.testing import Call
from tests.bot.slack.offers import gated
from tests.support.scripts import plays
from tests.support.world import MORGAN

MASK = "••••••"


def open_edit(world, written, hints=None, *, schema=None, approval=True):
    """Have Morgan open the form of a call. Returns the calls that have run."""
    ran = []
    if schema:
        parameters = SchemaParameters("act", schema)
        act = Tool(
            lambda **it: ran.append(it), name="act", approval=approval, parameters=parameters
        )
    else:
        act = gated(ran, hints or {name: type(it) for name, it in written.items()}, approval)
    call = Call("act", json.dumps(written, ensure_ascii=False, separators=(",", ":")))
    world.deploy(Agent("clerk", tools=[act]), script=plays(call)).ask()
    world.click(MORGAN, "Edit")
    return ran


def fields(world):
    return world.slack.modal(MORGAN).fields


def boxes(world):
    """The text of each box that has some, by label."""
    blocks = [it for it in world.slack.modal(MORGAN).view["blocks"] if it["type"] == "input"]
    return {
        it["label"]["text"]: text for it in blocks if (text := it["element"].get("initial_value"))
    }


def label_of(world, text):
    (label,) = [label for label, held in boxes(world).items() if text in held]
    return label


def replace(world, *pairs):
    """Replace text wherever it is, and submit from a client that trims every box."""
    typed = boxes(world)
    for old, new in pairs:
        assert any(old in text for text in typed.values())
        typed = {label: text.replace(old, new) for label, text in typed.items()}
    return world.submit(MORGAN, **{label: text.strip() for label, text in typed.items()})
