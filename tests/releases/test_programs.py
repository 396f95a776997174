"""Programs that were written for baf7e80 still run.

baf7e80/starter holds that commit's templates, and baf7e80/docs the Python examples of each of its
pages, joined into one file. They are never changed.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from cryptography.fernet import Fernet

from tests.deployment.conftest import deploy  # noqa: F401
from tests.deployment.rig import READY
from tests.support.installs import CHECKOUT, Environment, built, run, without_the_sdk
from tests.support.processes import Process
from tests.support.world import MORGAN

RELEASED = Path(__file__).with_name("baf7e80")
SAME_OBJECTS = """
from importlib import import_module

released = {
    ("agents", "signoff"): "Agent Approval DefinitionError EarlierCall Handoff InvalidArguments "
    "Model ModelUnavailable OutcomeUnknown Pending Refused Run Signal SignoffError Step Suspend "
    "ToolContext Usage ask_requester sleep_until tool __all__",
    ("agents.mcp", "signoff.mcp"): "McpServer",
    ("agents.frameworks", "signoff.frameworks"): "tool_context",
    ("agents.frameworks.langgraph", "signoff.frameworks.langgraph"): "wrap",
    ("agents.frameworks.pydantic_ai", "signoff.frameworks.pydantic_ai"): "wrap",
    ("agents.frameworks.strands", "signoff.frameworks.strands"): "wrap",
    ("bot.sandbox.model", "signoff.testing"): "Call ModelServer Raw Result Turn",
}
for modules, names in released.items():
    for name in names.split():
        old, new = (getattr(import_module(each), name) for each in modules)
        assert old is new or old == new == import_module("signoff").__all__, (modules, name)
print(import_module("agents").__file__)
"""
LOAD_EACH = """
import sys

from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Settings

for file in sys.argv[1:]:
    print(file, *build_catalog(Settings(signoff_approvers="U0MORGAN", signoff_agents=file)).agents)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, with the dependencies and the extras that the first release had."""
    base = without_the_sdk(tmp_path_factory)
    wheel = built(tmp_path_factory).wheel
    return Environment(tmp_path_factory.mktemp("programs"), base).add(wheel)


def test_the_old_names_give_the_same_objects_when_installed(installed):
    assert run(installed.python, "-c", SAME_OBJECTS).startswith(str(installed.packages))


def test_the_old_names_give_the_same_objects_inside_the_checkout(installed):
    assert run(installed.python, "-c", SAME_OBJECTS, cwd=CHECKOUT).startswith(f"{CHECKOUT}/agents")


def test_the_starter_project_passes_its_test_and_runs_an_approval(installed, deploy):  # noqa: F811
    for name in ("my_agents.py", "test_my_agents.py"):
        shutil.copy(RELEASED / "starter" / f"{name}.txt", name)
    settings = (RELEASED / "starter" / "env.txt").read_text()
    Path(".env").write_text(settings.format(key=Fernet.generate_key().decode()))
    run(installed.python, "-m", "unittest", "test_my_agents.DeployTest")

    site = deploy(PYTHONPATH="")
    site.launch("run", program=installed.signoff).wait_for(READY["run"])
    site.ask("Deploy billing 1.4.2 to production")
    card = site.card()
    site.click(MORGAN, card, "Approve")
    assert "billing 1.4.2 is live in production." in site.answer(card)


def test_the_doc_examples_run_and_a_deployment_would_accept_their_agents(installed, monkeypatch):
    run("git", "init")  # For mcp-server-git, which is installed beside pytest.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    pages = sorted(RELEASED.glob("docs/*.py.txt"))
    files = [shutil.copy(page, f"{page.name.partition('.')[0]}.example.py") for page in pages]

    loaded = run(installed.python, "-P", "-c", LOAD_EACH, *files)

    assert len(re.findall(r"^\w+\.example\.py \w+", loaded, re.MULTILINE)) == 6


@pytest.mark.parametrize("has_sdk", [False, True], ids=["new", "after make test"])
def test_the_readmes_example_runs_in_the_demo_from_inside_the_checkout(
    tmp_path_factory, tmp_path, has_sdk
):
    checkout = tmp_path / "checkout"
    run("git", "clone", built(tmp_path_factory).repository, checkout)
    shutil.copy(RELEASED / "docs" / "README.py.txt", checkout / "billing.py")
    base = Environment(Path(sys.prefix)) if has_sdk else without_the_sdk(tmp_path_factory)
    environment = Environment(checkout / ".venv", base)
    environment.add("--editable", checkout)

    settings = {
        "SIGNOFF_AGENTS": "billing.py",
        "PORT": "0",
        "PYTHONPATH": "",
        "OPENAI_BASE_URL": "",
    }
    with Process("demo", environment=settings, program=environment.signoff, cwd=checkout) as demo:
        url = re.search(r"Open (\S+)", demo.wait_for("Ctrl-C").output)[1]
        body = json.dumps({"user": MORGAN, "channel": "C0GENERAL"}).encode()
        request = Request(f"{url}/page/state", body, {"Content-Type": "application/json"})
        with urlopen(request, timeout=30) as reply:
            assert b"/signoff billing " in reply.read()
