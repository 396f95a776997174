"""The page's AutoGen agent, in an environment that has none of the server's dependencies."""

import json
from pathlib import Path

import pytest

from signoff.testing import Call
from tests.client.kit import example, meanwhile, next_card
from tests.support.installs import CHECKOUT, Environment, run
from tests.support.world import MORGAN

MAIN = """
import asyncio, json
from autogen_core.tools import FunctionTool

assert FunctionTool(refund, "").schema == FunctionTool(refund.__wrapped__, "").schema

async def main():
    tasks = ("Refund A17", "Refund B2")
    print(json.dumps([(await billing.run(task=each)).messages[-1].content for each in tasks]))
    await model.close()

asyncio.run(main())
"""


@pytest.fixture
def autogen(tmp_path):
    pins = Path(__file__).with_name("autogen-requirements.txt")
    environment = Environment(tmp_path / "autogen").add("-r", pins)
    (environment.packages / "signoff.pth").write_text(f"{CHECKOUT / 'src'}\n")
    return environment


def script(turn):
    if turn.results:
        return turn.results[-1].content
    return Call("refund", {"order_id": turn.request.split()[-1], "amount": "250.10"})


def test_an_edit_runs_and_a_rejections_reason_reaches_the_model(autogen, office, monkeypatch):
    def edit_one_and_reject_the_next(world):
        world.edit(MORGAN, amount="12.50")
        assert "B2" in next_card(world).text
        world.reject(MORGAN, "Already refunded")

    office.model.script = script
    monkeypatch.setenv("OPENAI_BASE_URL", office.model.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    Path("agent.py").write_text(example("py") + MAIN)
    with meanwhile(office, edit_one_and_reject_the_next) as shown:
        answers = json.loads(run(autogen.python, "agent.py"))
    assert "250.10" in shown.result()
    assert answers == [
        "Refunded $12.50 on A17.",
        f"refund was rejected by {MORGAN}: Already refunded",
    ]
