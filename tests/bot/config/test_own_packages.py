"""What an agents file gets when it imports `agents`, `bot`, `jobs` or `store`."""

import importlib
import pkgutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import signoff
from signoff.agents import examples
from signoff.bot.config import own_packages
from signoff.bot.config.loading import load_agents
from signoff.bot.config.store_settings import SettingError
from tests.support.installs import CHECKOUT, LIBRARIES, without_the_sdk

NAMES = ("agents", "bot", "jobs", "store")
MINE = 'mine = Agent(name="mine", instructions="Help.")\n'
NEW = "from signoff import Agent\n" + MINE
OLD = "from agents import Agent\nfrom agents.mcp import McpServer\n" + MINE
NEVER = "raise SystemExit('This must not be imported')\n"


@pytest.fixture(autouse=True)
def as_installed(monkeypatch, tmp_path_factory):
    """Imports as in a new process of an installed copy, with no checkout or SDK in sight."""

    def take_out():
        tops = {*NAMES, "company", "helper", "signoff_agents", "team"}
        names = [name for name in sys.modules if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in names}

    libraries = [each for each in sys.path if each and Path(each) != CHECKOUT]
    libraries = [each for each in libraries if Path(each).name != "_old_names"]
    others = str(without_the_sdk(tmp_path_factory).packages)
    libraries = [others if Path(each) == LIBRARIES else each for each in libraries]
    old_names = Path(signoff.__file__).with_name("_old_names")
    monkeypatch.setattr(sys, "path", [*libraries, str(old_names)])
    # An earlier test that loaded an agents file may have left its project's finder.
    finders = [each for each in sys.meta_path if each.__module__ != own_packages.__name__]
    monkeypatch.setattr(sys, "meta_path", finders)
    before = take_out()
    yield
    take_out()
    sys.modules.update(before)


@pytest.fixture
def library(tmp_path_factory):
    """Other distributions' packages with these names, as the OpenAI Agents SDK has one."""
    folder = tmp_path_factory.mktemp("site-packages")
    write({folder / name / "__init__.py": "WHOSE = 'library'\n" for name in NAMES})
    sys.path.insert(0, str(folder))


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def load(files, source="team.py"):
    write(files)
    assert [agent.name for agent in load_agents(source)] == ["mine"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("lazily", [False, True], ids=["at the top", "lazily"])
@pytest.mark.parametrize(
    ("files", "module"),
    [
        (["{}.py"], "{}"),
        (["{}/__init__.py"], "{}"),
        (["{}/__init__.py", "{}/orders.py"], "{}.orders"),
        (["{}/orders.py"], "{}.orders"),
    ],
    ids=["file", "package", "submodule", "namespace"],
)
def test_a_file_imports_its_projects_own(name, lazily, files, module):
    module = module.format(name)
    write({f"app/{each.format(name)}": "WHOSE = 'project'\n" for each in files})

    load({"app/team.py": NEW if lazily else f"import {module}\n{NEW}"}, "app/team.py")

    assert importlib.import_module(module).WHOSE == "project"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("file", "whose"),
    [("{}.py", "project"), ("{}/__init__.py", "project"), ("{}/orders.py", "library")],
)
def test_a_library_of_the_same_name_wins_only_where_it_would_for_a_script(
    library, name, file, whose
):
    load({file.format(name): "WHOSE = 'project'\n", "team.py": NEW})
    assert whose == importlib.import_module(name).WHOSE


def test_a_file_named_agents_py_can_import_the_sdk(library):
    load({"agents.py": f"from agents import WHOSE\n{NEW}"}, "agents.py")


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"team.py": f"from agents import WHOSE\n{NEW}"}, "team.py"),
        ({"team.py": f"import helper\n{NEW}", "helper.py": "from agents import WHOSE"}, "team"),
        ({"team.py": OLD}, "team.py"),
    ],
    ids=["new", "through a helper", "old"],
)
def test_in_a_checkout_with_the_sdk_each_file_gets_the_agents_that_it_means(library, files, source):
    Path("agents").symlink_to(CHECKOUT / "agents")
    load(files, source)


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("agents", {"agents/__init__.py": NEW}),
        ("agents.team", {"agents/__init__.py": "", "agents/team.py": NEW}),
        ("agents.team", {"agents/team.py": NEW}),
        ("bot.team", {"bot/__init__.py": "", "bot/team.py": NEW}),
        ("company.team", {"company/team.py": "from agents import mine", "agents.py": NEW}),
        ("team.py", {"team.py": "from agents.desk import mine", "agents/desk.py": NEW}),
    ],
)
def test_the_agents_can_live_in_the_projects_own_package(source, files):
    load(files, source)


def test_a_projects_own_names_win_over_the_old_ones():
    own = {"agents/__init__.py": "Agent = 1", "agents/tool.py": "X = 2", "agents/mcp.py": "X = 3"}
    check = "from agents import Agent, tool, mcp\nassert (Agent, tool.X, mcp.X) == (1, 2, 3)\n"
    load({**own, "team.py": check + NEW})

    agents = sys.modules["agents"]
    assert [each.name for each in pkgutil.iter_modules(agents.__path__)] == ["mcp", "tool"]
    assert not hasattr(agents, "missing")


def test_a_namespace_packages_own_modules_win_over_the_old_ones():
    load({"agents/mcp.py": "X = 1", "team.py": f"from agents.mcp import X\n{NEW}"})


def test_a_mistake_in_the_projects_own_package_is_placed():
    write({"agents/__init__.py": "\n1 / 0\n", "team.py": f"import agents\n{NEW}"})
    with pytest.raises(SettingError, match=r"ZeroDivisionError.*agents/__init__.py, line 2\)\.$"):
        load_agents("team.py")


@pytest.mark.parametrize("name", ["email", "mcp", "redis"])
def test_another_neighbour_hides_no_library(monkeypatch, name):
    load({f"{name}.py": NEVER, "team.py": NEW})

    monkeypatch.delitem(sys.modules, name, raising=False)
    assert find_spec(name).origin.endswith(f"{name}/__init__.py")


@pytest.mark.parametrize("source", ["agents.py", "agents", "bot.py", "bot", "store.py"])
@pytest.mark.parametrize("through_a_helper", [False, True])
def test_an_old_file_can_have_one_of_these_names(source, through_a_helper):
    code = f"from bot.sandbox.model import Call\n{OLD}"
    file = f"{source.removesuffix('.py')}.py"
    once = "open('runs', 'x').close()\n"
    code_of_file = "from helper import mine" if through_a_helper else code
    load({"helper.py": code, file: once + code_of_file}, source)


@pytest.mark.parametrize(
    "neighbour", ["agents.py", "agents/__init__.py", "agents/mcp.py", "bot.py"]
)
@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("team.py", "team.py"),
        ("company.team", "company/team.py"),
        ("company", "company/__init__.py"),
    ],
)
def test_an_old_file_never_runs_a_neighbour_with_an_old_name(neighbour, source, file):
    load({neighbour: NEVER, file: f"from bot.sandbox.model import Call\n{OLD}"}, source)


@pytest.mark.parametrize("names", ["*", "(\n    Agent,\n)", "Step, Agent"])
def test_an_old_file_is_known_however_it_imports(names):
    load({"agents.py": NEVER, "team.py": f"from agents import {names}\n{MINE}"})


@pytest.mark.parametrize("neighbour", ["{}.py", "{}/__init__.py", "{}/notes.txt"])
def test_an_old_helper_finds_the_old_names_behind_a_neighbour(neighbour):
    write({neighbour.format(name): "" for name in ("agents", "bot")})
    more = "from agents.frameworks import tool_context\nfrom bot.sandbox.model import Call\n"
    load({"helper.py": OLD + more, "team.py": "from helper import mine"})


def test_an_old_file_can_start_to_import_its_own_modules():
    own = {"agents/prompts.py": "", "bot/__init__.py": "X = 1", "store/orders.py": ""}
    load({**own, "team.py": f"import agents.prompts, store.orders\nfrom bot import X\n{OLD}"})


@pytest.mark.parametrize("neighbours", [{}, {"agents.py": OLD}])
def test_the_examples_keep_their_old_names(neighbours):
    write(neighbours)
    assert load_agents("agents.examples.hr") == load_agents("signoff.agents.examples.hr")
    assert set(map(id, load_agents("agents.examples"))) == set(map(id, load_agents(None)))
    assert importlib.import_module("agents.examples.effects") is examples.effects
    assert isinstance(examples.hr, signoff.Agent)
