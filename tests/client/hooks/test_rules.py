"""Which rules a call's tool, arguments and files fall under."""

import pytest

from signoff.client.hooks.rules import asking_rules, needs_approval


def rule(tool, asks=True, **matches):
    return {"tool": [tool], "matches": {name: [it] for name, it in matches.items()}, "asks": asks}


def edit(*paths, folder="/home/riley/app"):
    return {
        "tool": "edit",
        "client_tool": "Write",
        "folder": folder,
        "paths": paths,
        "arguments": {},
    }


def merge(**arguments):
    return {"tool": "mcp__github__merge", "client_tool": "mcp_github_merge", "arguments": arguments}


def test_a_rule_names_a_tool_by_the_common_name_or_the_clients_own():
    for tool in ("mcp__github__*", "mcp_github_merge", "*"):
        assert needs_approval([rule(tool)], merge())
    assert not needs_approval([rule("mcp__jira__*"), rule("shell")], merge())
    assert not needs_approval([], merge())


def test_the_first_rule_that_matches_applies():
    rules = [rule("*", False, repo="sandbox"), rule("*", base="main"), rule("*")]
    found = [merge(repo="sandbox", base="main"), merge(repo="app", base="main"), merge()]
    assert [asking_rules(rules, each) for each in found] == [[], [1], [2]]


@pytest.mark.parametrize(
    ("name", "glob", "arguments", "matches"),
    [
        ("force", "true", {"force": True}, True),
        ("force", "true", {"force": False}, False),
        ("number", "12", {"number": 12.0}, True),
        ("base", "*", {}, False),
        ("base", "main", {"Base": "main"}, True),
        ("base", "main", {"base": "Main"}, False),
        ("body", "*DROP*", {"body": "🚀\r\n" * 60_000 + "DROP\n"}, True),
        ("pull.base", "main", {"pull": {"base": "main"}}, True),
        ("pull.base", "main", {"pull.base": "main"}, True),
        ("pull.base", "main", {"pull": "main"}, False),
        ("pull", '*"base": "main"*', {"pull": {"base": "main"}}, True),
        ("files.path", "*.tf", {"files": [{"path": "a.md"}, {"path": "b.tf"}]}, True),
        ("labels", "*", {"labels": []}, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_nested_and_other_values_are_matched_as_text(name, glob, arguments, matches):
    assert needs_approval([rule("*", **{name: glob})], merge(**arguments)) == matches


def test_an_item_of_a_list_cannot_ride_on_anothers_rule():
    rules = [rule("*", False, repos="sandbox"), rule("*", repos="docs"), rule("*")]
    assert asking_rules(rules, merge(repos=["sandbox"])) == []
    assert asking_rules(rules, merge(repos=["sandbox", "app"])) == [2]
    assert asking_rules(rules, merge(repos=["docs", "app"])) == [1, 2]


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("infra/*", "/home/riley/app/infra/prod/main.tf", True),
        ("infra/", "/home/riley/app/infra/main.tf", True),
        ("./infra/*", "infra/main.tf", True),
        ("infra/*", "/home/riley/app/docs/..//infra/./main.tf", True),
        ("infra/*", "/home/riley/app/infra/../README.md", False),
        ("infra/*", "/home/riley/app/web/infra/main.tf", False),
        ("infra/*", "/home/riley/application/infra/main.tf", False),
        ("/etc/*", "../../../etc/hosts", True),
        ("/etc/*", "//etc/hosts", True),
        ("**/.env", "/home/riley/app/.env", True),
        ("**/.env", "/home/riley/app/prod.env", False),
        ("src/**/*.py", "/home/riley/app/src/a.py", True),
        ("src/**/*.py", "/home/riley/app/src/a/b/🚀.py", True),
    ],
)
def test_a_path_is_matched_whole_and_from_the_folder(glob, path, matches):
    assert needs_approval([rule("edit", path=glob)], edit(path)) == matches


def test_a_windows_path_is_matched_with_forward_slashes():
    call = edit("c:\\work\\app\\infra\\main.tf", folder="C:\\work\\app")
    assert needs_approval([rule("edit", path="infra/*")], call)


def test_each_file_of_an_edit_takes_its_own_rule():
    rules = [rule("edit", False, path="docs/*"), rule("edit", path="*.tf"), rule("edit")]
    docs = [f"docs/{number}.md" for number in range(500)]
    assert asking_rules(rules, edit(*docs)) == []
    assert asking_rules(rules, edit(*docs, "main.tf", "docs/../app.py")) == [1, 2]


def test_an_edit_whose_files_are_unknown_is_asked_about():
    assert asking_rules([rule("edit", False, path="*.md"), rule("edit", path="*.tf")], edit()) == [
        1
    ]
