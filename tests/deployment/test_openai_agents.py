"""An agents file for the OpenAI Agents SDK, whose package has Signoff's first name."""

import subprocess
import sys
from pathlib import Path

import pytest

from signoff.testing import Call
from tests.support.installs import CHECKOUT, Environment, without_the_sdk
from tests.support.processes import Process
from tests.support.scripts import plays
from tests.support.world import MORGAN

SHOP = """
from agents import Agent, function_tool
from signoff.frameworks.openai_agents import wrap

@function_tool(needs_approval=True)
def refund(order_id: str, amount: int) -> str:
    with open("refunds.txt", "a") as file:
        print(order_id, amount, file=file)
    return f"Refunded ${amount} on {order_id}."

shop = wrap(Agent(name="Shop", instructions="Refund orders.", tools=[refund]))
"""
LOAD = "from signoff.bot.config.loading import load_agents; load_agents('shop.py')"


def test_its_call_outlives_the_worker_and_runs_once_as_edited(deploy, migrated):
    Path("agents.py").write_text(SHOP)
    script = plays(Call("refund", {"order_id": "A17", "amount": 250}))
    site = deploy(script, SIGNOFF_AGENTS="agents.py", OPENAI_API_KEY="made-up", **migrated)
    site.start("web", "worker")
    site.ask("Refund A17")
    card = site.card()
    site.kill_all()

    site.start("web", "worker")
    site.edit(MORGAN, card, amount="200")

    assert "Refunded $200 on A17." in site.answer(card)
    assert Path("refunds.txt").read_text() == "A17 200\n"


def test_the_demo_loads_it_beside_the_checkouts_own_agents_folder():
    Path("agents").symlink_to(CHECKOUT / "agents")
    Path("shop.py").write_text(SHOP)
    settings = {"SIGNOFF_AGENTS": "shop.py", "PORT": "0", "OPENAI_BASE_URL": ""}

    with Process("demo", environment=settings) as demo:
        assert "Open http://" in demo.wait_for("Ctrl-C").output


def last_error(python, code):
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, timeout=120)
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("first_line", "code"),
    [
        ("from agents.decorators import tool", LOAD),
        ("from agents import Runner", "import shop"),
        ("from signoff.frameworks import openai_agents", "import shop"),
    ],
)
def test_without_the_extra_the_error_says_how_to_install_it(tmp_path_factory, first_line, code):
    environment = Environment(Path("venv").absolute(), without_the_sdk(tmp_path_factory))
    source = CHECKOUT / "src"
    (environment.packages / "signoff.pth").write_text(f"{source}\n{source}/signoff/_old_names\n")
    Path("shop.py").write_text(first_line + SHOP)

    error = last_error(environment.python, code)

    assert error.endswith("Run: pip install '/path/to/signoff[openai-agents]'")


def test_a_package_that_hides_the_sdk_is_named():
    Path("agents.py").touch()

    error = last_error(sys.executable, "import signoff.frameworks.openai_agents")

    assert f"`import agents` finds {Path('agents.py').resolve()}" in error
