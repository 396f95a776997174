"""The manual's examples run, its links lead somewhere, and it leaves no public name out."""

import inspect
import re
import subprocess
from pathlib import Path
from typing import get_args, get_overloads, get_type_hints

import pytest
from typer.main import get_command

import signoff
from signoff import Agent, Approval, Model, Run, ToolContext, client, tool
from signoff.agents import limits
from signoff.agents.journal.entries import FORMAT_VERSION
from signoff.bot.cli.commands import app
from signoff.bot.config.loading import build_catalog, load_agents
from signoff.bot.config.settings import Settings
from signoff.bot.sandbox.model.script import demo_script
from signoff.bot.slack.listeners import command_parser
from signoff.bot.slack.manifest import OPTIONAL_SCOPES, REQUIRED_SCOPES
from signoff.client.hooks.rules import needs_approval
from signoff.store.database.tables import STATUSES
from signoff.store.derived import measures
from signoff.testing import ModelServer, Result, Turn
from tests.agents.mcp.conftest import servers_are_closed  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = {
    page.stem: page
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
}
TEXT = {name: page.read_text("utf-8") for name, page in PAGES.items()}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
OLD_IMPORT = re.compile(r"^\s*(?:from|import) (?:agents|bot|jobs|store)\b.*", re.MULTILINE)
OLD_MODULE = re.compile(r"(?<![\w./-])(?:agents\.(?:mcp|frameworks|examples)|bot\.sandbox)\b")


def examples(page):
    """As one file, since a page's later examples build on its earlier ones."""
    return "\n\n".join(code for kind, code in FENCED.findall(TEXT[page]) if kind == "python")


def load_examples(page, folder):
    file = folder / f"{page}.example.py"
    file.write_text(examples(page), "utf-8")
    return load_agents(str(file))


def left_out(names, text):
    """The names that start no code span."""
    return [name for name in names if not re.search(rf"`{re.escape(name)}(?![\w-])", text)]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", page.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def commands(command, words="signoff"):
    if not hasattr(command, "commands"):
        yield words, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{words} {name}")


# The tutorial's examples are several files, which test_tutorial.py runs.
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and page != "tutorial"])
def test_the_examples_run_and_a_deployment_would_accept_their_agents(page, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)  # For mcp-server-git.
    build_catalog(Settings(signoff_approvers="U0MORGAN"), load_examples(page, tmp_path))


def test_the_readmes_request_waits_for_approval_in_the_demo(tmp_path):
    (agent,) = load_examples("README", tmp_path)
    request = re.search(r"`/signoff (.+?)`", TEXT["README"])[1]
    with ModelServer(demo_script) as server:
        model = Model(base_url=server.base_url)
        run = Run(agent, request, model=model, approvers=["U0MORGAN"]).advance()
        run.approve(run.pending[0].id, by="U0MORGAN").advance()
    assert run.answer == "Refunded $250 on A17."


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"]+)', FENCED.sub("", TEXT[page])):
        path, _, anchor = link.partition("#")
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    assert {"README", *re.findall(r"\((?:docs/)?([\w-]+)\.md", TEXT["README"])} == PAGES.keys()


@pytest.mark.parametrize("page", PAGES)
def test_the_paths_that_are_named_exist(page):
    paths = re.findall(r"[` ]((?:agents|bot|client|jobs|store|src|tests)/[\w./-]*)`", TEXT[page])
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_docs_the_examples_and_the_starter_use_only_the_new_name():
    files = [*ROOT.glob("agents/examples/*.py"), *ROOT.glob("bot/cli/starter/*.txt")]
    assert {"refunds.py", "my_agents.py.txt"} <= {file.name for file in files}
    texts = TEXT | {file.name: file.read_text("utf-8") for file in files}
    before, _, rest = TEXT["reference"].partition("## The first release's names")
    texts["reference"] = before + rest.partition("\n## ")[2]
    # There, `agents` is the OpenAI Agents SDK.
    texts["frameworks"] = TEXT["frameworks"].replace("from agents import Agent, function_tool", "")
    for name, text in texts.items():
        assert OLD_IMPORT.findall(text) + OLD_MODULE.findall(text) == [], name


def test_every_folder_is_on_the_map():
    packages = ["agents", "bot", "client", "jobs", "store"]
    folders = [file.parent for name in packages for file in ROOT.glob(f"{name}/*/__init__.py")]
    names = [folder.relative_to(ROOT).as_posix() for folder in folders]
    assert left_out(names, TEXT["architecture"]) == []


def test_every_make_target_is_described():
    targets = re.search(r"^\.PHONY: (.+)", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)[1]
    assert left_out([f"make {each}" for each in targets.split()], TEXT["CONTRIBUTING"]) == []


def test_the_tests_that_are_named_exist():
    sources = "".join(file.read_text("utf-8") for file in ROOT.glob("tests/**/test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", "".join(TEXT.values())))
    assert named
    assert named - set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE)) == set()


def test_every_python_name_is_in_the_reference():
    members = [name for each in (Run, ToolContext) for name in vars(each) if name[0] != "_"]
    assert left_out([*signoff.__all__, *members], TEXT["reference"]) == []


def test_every_name_of_the_client_is_in_the_reference():
    assert left_out(client.__all__, TEXT["reference"]) == []


def test_the_rules_for_coding_agents_load_and_match_what_their_page_says(tmp_path):
    tomls = [code for kind, code in FENCED.findall(TEXT["coding-agents"]) if "[[hooks]]" in code]
    (tmp_path / "agents.toml").write_text("".join(tomls), "utf-8")
    settings = Settings(signoff_agents=str(tmp_path / "agents.toml"), signoff_approvers="U0MORGAN")
    rules = [rule.for_clients for rule in build_catalog(settings).hooks]
    matching, _, rest = TEXT["coding-agents"].partition("also matches:")[2].partition("It doesn't")
    gated = re.findall(r"^- `(.+?)`", matching, re.MULTILINE)
    commands = [*gated, re.search(r"`(.+?)`", rest)[1], "terraform plan"]
    calls = [{"tool": "shell", "arguments": {"command": each}} for each in commands]
    assert [needs_approval(rules, call) for call in calls] == [True] * 3 + [False] * 2


def test_the_scripted_models_names_and_fields_are_in_the_reference():
    section = TEXT["reference"].partition("\n## Testing")[2].partition("\n## ")[0]
    names = [name for name in vars(signoff.testing) if name[0] != "_"]
    fields = [*get_type_hints(Turn), *get_type_hints(Result)]
    assert left_out([*names, *fields], section) == []


@pytest.mark.parametrize(
    ("definition", "page"),
    [(Agent, "reference"), (get_overloads(tool)[-1], "reference"), (Approval, "policies")],
)
def test_every_option_is_described(definition, page):
    assert left_out(inspect.signature(definition).parameters, TEXT[page]) == []


@pytest.mark.parametrize("page", ["configuration", "reference"])
def test_every_setting_is_listed(page):
    assert left_out(map(str.upper, Settings.model_fields), TEXT[page]) == []


def test_every_variable_that_is_named_is_a_setting():
    named = re.findall(r"\b(?:SIGNOFF|SLACK|OPENAI)_[A-Z_]+", "".join(TEXT.values()))
    # Our client's, Bolt's, and the openai client's.
    others = {"signoff_token", "slack_client_id", "slack_client_secret"}
    others |= {"openai_org_id", "openai_project_id", "openai_custom_headers"}
    others |= {"signoff_source"}  # The example workflow's own.
    assert set(map(str.lower, named)) - Settings.model_fields.keys() == others


def test_every_command_is_in_the_reference_with_its_options():
    for words, command in commands(get_command(app)):
        row = re.search(rf"^\|[^|]*`{words}\b.*", TEXT["reference"], re.MULTILINE)
        assert row, words
        options = [name for each in command.params for name in each.opts if name.startswith("--")]
        assert left_out(options, row[0]) == [], words


def test_every_slash_word_is_in_the_reference():
    # The parser keeps no list of its words, so they are read from its comparisons too.
    compared = re.findall(
        r"\bword (?:==|in) (\(.*?\)|\".*?\")", inspect.getsource(command_parser.parse)
    )
    words = {
        *re.findall(r'"(\w+)"', "".join(compared)),
        *get_args(get_type_hints(command_parser.OnThread)["verb"]),
    }
    assert words >= {"help", "inbox", "threads"}
    assert left_out([f"/signoff {word}" for word in words], TEXT["reference"]) == []


def test_the_statuses_and_slack_scopes_are_listed():
    assert left_out(STATUSES, TEXT["using"]) == []
    assert left_out([*REQUIRED_SCOPES, *OPTIONAL_SCOPES], TEXT["slack-setup"]) == []


def test_the_limits_and_the_format_version_are_todays():
    table = TEXT["guarantees"].partition("\n## Limits")[2].partition("\n## ")[0]
    fixed = {f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert fixed - set(re.findall(r"\d+(?:,\d+)*", table)) == set()
    assert f"version {FORMAT_VERSION}." in TEXT["reference"]


def test_every_measure_is_described():
    names = [each.name if each.buckets else f"{each.name}_total" for each in measures.ALL]
    assert left_out(names, TEXT["measures"]) == []


def test_the_example_scenario_passes(cli):
    Path("example.yaml").write_text(FENCED.search(TEXT["scenarios"])[2], "utf-8")
    assert cli("eval", "example.yaml").text.endswith("1 passed, 0 failed\n")
