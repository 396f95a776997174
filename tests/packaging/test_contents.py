"""What the wheel and the sdist hold."""

import re
import sys
import tarfile
from pathlib import Path
from zipfile import ZipFile

from tests.support.installs import Environment, run

PACKAGES = ("agents", "bot", "client", "jobs", "store")


def tracked(built, *folders):
    """Returns the files in these folders, without the links."""
    names = run("git", "ls-files", *folders, cwd=built.repository).splitlines()
    return {name for name in names if not (built.repository / name).is_symlink()}


def source(built):
    """Returns the files of the package, by their installed names."""
    facade = {name.removeprefix("src/") for name in tracked(built, "src/signoff")}
    return facade | {f"signoff/{name}" for name in tracked(built, *PACKAGES)}


def contents(wheel):
    with ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_holds_the_source_and_its_data_and_nothing_else(built):
    names = {name for name in contents(built.wheel) if ".dist-info/" not in name}

    assert names == source(built) | {"zz_signoff_old_names.pth"}
    data = {"py.typed", "openapi.yaml", "index.html", "env.txt", "0001_first_tables.py"}
    data |= {"base.html", "theme.css", "live.js", "logo.svg"}  # The console's.
    assert {Path(name).name for name in names} >= data


def test_the_sdist_holds_the_source_tests_and_docs_as_plain_files(built):
    with tarfile.open(built.sdist) as archive:
        assert all(each.isfile() for each in archive)
        names = {name.partition("/")[2] for name in archive.getnames()}

    top = {".gitignore", "PKG-INFO", "README.md", "pyproject.toml", "src/signoff_old_names.pth"}
    package = {f"src/{name}" for name in source(built)}
    assert names == top | package | tracked(built, "tests", "docs")


def test_a_wheel_built_from_the_sdist_is_the_same(built):
    assert contents(built.wheel_from_sdist) == contents(built.wheel)


TYPED = """
from signoff import Agent, Approval, Run, tool
from signoff.client import Client, gate
from signoff.frameworks import langgraph, openai_agents, pydantic_ai, strands, tool_context
from signoff.mcp import McpServer
from signoff.testing import Call, ModelServer

@tool(approval=Approval(quorum=2))
def refund(amount: int) -> str:
    return "Done"

reveal_type(Agent("desk", "Help.", [refund]))
reveal_type(McpServer("git", command="git"))
reveal_type(Call("refund", {}))
reveal_type(tool_context())
reveal_type(langgraph.wrap)
reveal_type(openai_agents.wrap)
reveal_type(pydantic_ai.wrap)
reveal_type(strands.wrap)
reveal_type(gate(policy="ops")(Client().ask)("deploy"))
Agent(name=1)  # type: ignore[arg-type]
ModelServer(1)  # type: ignore[arg-type]
"""


def test_mypy_sees_the_types_of_an_installed_copy(built, tmp_path):
    # With no dependencies to read, mypy is several times faster.
    environment = Environment(tmp_path / "venv").add(built.wheel)
    Path("mine.py").write_text(TYPED)

    mypy = (sys.executable, "-m", "mypy", "--strict", "--python-executable", environment.python)
    types = re.findall(r'Revealed type is "(.*)"', run(*mypy, "mine.py"))

    classes = ["Agent", "McpServer", "Call", "ToolContext", *["Agent"] * 4, "Outcome"]
    assert [re.search(r"signoff\.[\w.]+\.(\w+)$", each)[1] for each in types] == classes
