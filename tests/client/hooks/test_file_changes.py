"""The paths and diffs of file tools. What each client leaves on the disk was seen by running it."""

import json
import os
import random

import pytest

from signoff.client.errors import ClientError
from signoff.client.hooks.calls import read_call
from signoff.client.hooks.clients import CLIENTS
from signoff.client.hooks.diffs.facts import facts_for, size_of

CLIENT_OF = {"apply_patch": "codex", "write_file": "gemini", "replace": "gemini"}


@pytest.fixture(autouse=True)
def no_project(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


@pytest.fixture
def call(tmp_path):
    def call(tool, given, **more):
        event = {"cwd": str(tmp_path), "tool_name": tool, "tool_input": given, **more}
        return read_call(CLIENTS[CLIENT_OF.get(tool, "claude")], json.dumps(event).encode())

    return call


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])}


def update(*lines):
    return patch("*** Update File: f", *lines)


def edit(old, new, **more):
    return {"file_path": "f", "old_string": old, "new_string": new, **more}


def write(content):
    return {"file_path": "f", "content": content}


def diff(before, after):
    return {"diff": {"before": before, "after": after}}


@pytest.mark.parametrize(
    ("tool", "given", "before", "after"),
    [
        ("Write", write("a\n"), None, "a\n"),
        ("Write", write("a\n"), "b\r\n", "a\n"),
        ("Write", write("a\n"), "\ufeffb\n", "\ufeffa\n"),
        ("write_file", write("a\n"), "b\r\n", "a\r\n"),
        ("write_file", write("a\n"), "\ufeffb\n", "a\n"),
        ("Edit", edit("", "a\n"), None, "a\n"),
        ("Edit", edit("b", r"$& \1 😀"), "\ufeffa\nb", "\ufeffa\n$& \\1 😀"),
        ("Edit", edit("a\nb", "c\nd"), "a\r\nb\r\n", "c\r\nd\r\n"),
        ("Edit", edit("b", ""), "a\r\nb\r\nc\r\n", "a\r\nc\r\n"),
        ("Edit", edit("a", "b", replace_all=True), "a a\n", "b b\n"),
        ("MultiEdit", {"file_path": "f", "edits": [edit("a", "b"), edit("b", "c")]}, "a", "c"),
        ("replace", edit("b", ""), "a\nb\nc\n", "a\n\nc\n"),
        ("replace", edit("b", "c\n"), "a\r\nb", "a\r\nc"),
        ("replace", edit("a", "b", allow_multiple=True), "a a\n", "b b\n"),
        ("apply_patch", patch("*** Add File: f", "+a", "+"), "b\n", "a\n\n"),
        ("apply_patch", update("@@", "-b", "+c"), "a\r\nb\r\n", "a\r\nc\r\n"),
        ("apply_patch", update(" b", "+x", " c"), "a\r\nb\nc\n", "a\r\nb\nx\r\nc\n"),
        ("apply_patch", update("-a", "+A"), "a\nb", "A\nb\n"),
        ("apply_patch", update("-a", "+A", "", "@@", "-b", "+B"), "a\nb\n", "A\nB\n"),
        ("apply_patch", update("-a", "+A", "*** End of File"), "a\na\n", "a\nA\n"),
        ("apply_patch", update("@@ two", "-x", "+y"), "x\n  two\nx\n", "x\n  two\ny\n"),
        ("apply_patch", update("@@ a", "+new"), "a\nb\n", "a\nb\nnew\n"),
    ],
)
def test_the_diff_is_what_the_client_will_do(call, tmp_path, tool, given, before, after):
    if before is not None:
        (tmp_path / "f").write_bytes(before.encode())
    assert facts_for(call(tool, given), 10_000) == {"Change to f": diff(before, after)}


@pytest.mark.parametrize(
    ("tool", "given", "before", "why"),
    [
        ("Write", write("a"), "café".encode("latin-1"), "isn't UTF-8"),
        ("Write", write("a"), "café".encode("utf-16"), "isn't UTF-8"),
        ("Write", write("a"), b"\0\1\2", "isn't UTF-8"),
        ("Write", write("a\n"), b"b\n" * 10_000, "too large"),
        ("Edit", edit("x", "y"), b"a\n", "0 times"),
        ("replace", edit("a", "b"), b"a a\n", "2 times"),
        ("replace", edit("x", "y", instruction="Turn TLS off"), b"a\n", "Turn TLS off"),
        ("apply_patch", update("-a", "+b"), b"  a\n", "doesn't fit"),
        ("NotebookEdit", {"notebook_path": "f", "new_source": "a"}, b"{", "no such cell"),
    ],
)
def test_without_a_diff_the_card_says_why_and_is_for_that_state_of_the_file(
    call, tmp_path, tool, given, before, why
):
    (tmp_path / "f").write_bytes(before)
    facts = facts_for(call(tool, given), 10_000)
    assert list(facts) == ["About f"]
    assert why in facts["About f"]
    (tmp_path / "f").write_bytes(before[:-1] + b"!")
    assert facts_for(call(tool, given), 10_000) != facts


def test_a_reworded_instruction_makes_no_other_call_of_an_edit_that_fits(call):
    reworded = edit("a", "b", instruction="Again", wait_for_previous=True)
    assert call("replace", reworded).body == call("replace", edit("a", "b")).body


def test_a_pipe_is_not_read(call, tmp_path):
    os.mkfifo(tmp_path / "f")
    assert "isn't a regular file" in facts_for(call("Write", write("a")), 1000)["About f"]


def test_a_file_on_another_machine_is_not_read_here(call, tmp_path):
    (tmp_path / "f").write_text("a\n")
    facts = facts_for(call("apply_patch", update("-a", "+b"), tool_target_is_remote=True), 1000)
    assert facts == {"About f": "No diff can be shown. The file may be on another machine."}


def test_a_patch_names_and_shows_each_file_that_it_moves_overwrites_or_deletes(call, tmp_path):
    for name in "fgh":
        (tmp_path / name).write_text(f"{name}\n")
    given = update("*** Move to: sub/../g", "-f", "+F", "*** Delete File: h", " *** Add File: i")
    (tmp_path / "sub").mkdir()
    read = call("apply_patch", {"command": given["command"].replace("\n", "\r\n")})
    assert read.body["paths"] == [str(tmp_path / name) for name in "fghi"]
    facts = facts_for(read, 10_000)
    assert [facts[f"Change to {name}"] for name in "fgh"] == [
        *(diff("f\n", None), diff("g\n", "F\n"), diff("h\n", None))
    ]
    assert "moved to" in facts["About f"]


def test_a_patch_that_names_no_file_is_refused(call):
    with pytest.raises(ClientError, match="names no file"):
        call("apply_patch", {"command": "--- a/f\n+++ b/f\n"})


def test_a_link_is_matched_by_both_names_and_the_card_says_where_it_leads(call, tmp_path):
    (real := tmp_path / "real").write_text("a")
    (tmp_path / "f").symlink_to(real)
    read = call("Write", write("b"))
    assert read.body["paths"] == [str(tmp_path / "f"), str(real)]
    assert facts_for(read, 1000) == {
        "Change to f": diff("a", "b"),
        "About f": f"A link leads from this path to {real}.",
    }


@pytest.mark.parametrize("path", ["app.conf", "@deploy/app.conf", "deploy/app\0.conf"])
def test_a_path_is_matched_as_the_file_that_gemini_takes_it_for(call, tmp_path, path):
    (tmp_path / "deploy").mkdir()
    (file := tmp_path / "deploy/app.conf").write_text("a")
    assert call("replace", edit("a", "b", file_path=path)).body["paths"] == [str(file)]


def test_rules_paths_start_at_the_project_wherever_the_agent_is(call, tmp_path, monkeypatch):
    inside = str(tmp_path / "deploy")
    codex = call("apply_patch", update("+a"), cwd=inside, workspace_cwd=str(tmp_path))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    for read in (codex, call("Write", write("a"), cwd=inside)):
        assert (read.body["folder"], read.body["paths"]) == (str(tmp_path), [f"{inside}/f"])


@pytest.mark.parametrize(
    ("given", "before", "after"),
    [
        ({"cell_id": "a"}, "x\ny", "z"),
        ({"cell_id": "cell-0", "edit_mode": "delete"}, "x\ny", None),
        ({"cell_id": "a", "edit_mode": "insert"}, None, "z"),
    ],
)
def test_a_notebooks_diff_is_of_the_cell(call, tmp_path, given, before, after):
    (tmp_path / "f").write_text(json.dumps({"cells": [{"id": "a", "source": ["x\n", "y"]}]}))
    read = call("NotebookEdit", {"notebook_path": "f", "new_source": "z", **given})
    assert facts_for(read, 1000)["Change to f"] == diff(before, after)


@pytest.mark.parametrize("seed", range(5))
def test_a_large_files_diff_keeps_every_changed_line_and_says_what_it_left_out(
    call, tmp_path, seed
):
    marked = set(random.Random(seed).sample(range(20_000), 30))
    lines = [f"{number} {'old' if number in marked else 'same'}\n" for number in range(20_000)]
    (tmp_path / "f").write_text("".join(lines))
    facts = facts_for(call("Edit", edit("old", "new", replace_all=True)), 20_000)
    assert size_of(facts) <= 20_000
    sides = facts["Change to f"]["diff"]
    assert sides["before"].count("old") == 30
    assert sides["after"] == sides["before"].replace("old", "new")
    assert "left out" in facts["About f"]
    assert f"line {min(marked) + 1:,}." in facts["About f"]


@pytest.mark.parametrize("tool", ["PowerShell", "Monitor"])
def test_claude_codes_other_ways_to_run_a_command_are_the_shell(call, tool):
    body = call(tool, {"command": "git push", "description": "Push", "timeout_ms": 5}).body
    assert (body["tool"], body["arguments"]) == ("shell", {"command": "git push"})
