"""Whatever goes wrong, a call that may need approval is blocked, with a reason."""

import json
import os
import shlex
import signal
import sys

import pytest

from signoff.client.hooks.clients import CLIENTS
from signoff.client.hooks.install.settings import command_line
from signoff.store import tokens
from tests.client.fakes import Scripted, drip, reply, silence
from tests.client.hooks.laptop import card_of, finish, python_of
from tests.support.servers import free_port

PUSHES = {"tool": ["shell"], "matches": {"command": ["git push*"]}, "asks": True}
RULES = reply(200, {"rules": [PUSHES]})
LINE = command_line(CLIENTS["claude"], 60)


def approval(status, code=200, **arguments):
    return reply(code, {"id": "a1", "status": status, "arguments": arguments, "link": None})


@pytest.fixture
def serve(offline):
    def serve(*answers):
        server = Scripted(*answers)
        offline.callback(server.close)
        offline.connect(server.url)
        return server

    return serve


def test_an_unmatched_call_gets_no_opinion_and_never_leaves_the_machine(offline, serve):
    server = serve(RULES)
    for client in CLIENTS:
        assert offline.run(offline.shell("git status", client), client).has_no_opinion
    assert {(each.path, each.body) for each in server.requests} == {("/v1/hooks/rules", b"")}


def test_a_call_that_the_server_finds_unmatched_gets_no_opinion(offline, serve):
    serve(RULES, reply(200, {"status": "unmatched"}))
    assert offline.run(offline.shell()).has_no_opinion


def test_an_unmatched_call_loads_none_of_the_server_and_no_library(offline, serve):
    serve(RULES)
    ended = offline.run(offline.shell("ls"), line=LINE.replace(" -P ", " -P -X importtime "))
    loaded = [line.rpartition("|")[2].strip() for line in ended.err.splitlines()]
    ours = loaded[loaded.index("site") + 1 :]
    assert "signoff.client.hooks.rules" in ours
    assert {name.split(".")[0] for name in ours} - sys.stdlib_module_names == {"signoff"}
    assert not [name for name in ours if name.startswith(("signoff.agents", "signoff.store"))]


def test_nothing_that_the_agent_writes_in_its_folder_is_read(offline, serve):
    serve(RULES)
    url = offline.environment.pop("SIGNOFF_URL")
    (offline.project / ".env").write_text(f"SIGNOFF_URL={url}\n")
    for module in ("json", "signoff", "sitecustomize"):
        (offline.project / f"{module}.py").write_text("import os; os._exit(0)")
    offline.environment["PYTHONPATH"] = "."
    assert "SIGNOFF_URL is not set" in offline.run(offline.shell("ls")).block


@pytest.mark.parametrize("variable", ["SIGNOFF_URL", "SIGNOFF_TOKEN"])
def test_an_empty_variable_blocks(offline, serve, variable):
    serve(RULES)
    offline.environment[variable] = ""
    assert f"{variable} is not set" in offline.run(offline.shell("ls")).block


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (lambda: b"", "is empty"),
        (lambda: b'{"tool_name": "Bash", "tool_in', "isn't valid JSON"),
        (lambda: b"\xff\xfe\xfa", "isn't valid JSON"),
        (lambda: b"[" * 200_000, "isn't valid JSON"),
        (lambda: b" " * 65_000_000, "is over"),
        (list, "no tool_name"),
        (lambda: {"tool_name": "Bash", "tool_input": "git push"}, "no tool_input"),
        (lambda: {"tool_name": "Bash", "tool_input": {"command": 7}}, "no command"),
        (lambda: {"tool_name": "Write", "tool_input": {}}, "no file_path"),
        (lambda: {"tool_name": "Read", "tool_input": {}, "cwd": 7}, "isn't text"),
        (lambda: {"tool_name": "Write", "tool_input": {"file_path": "a\0b"}}, "null"),
        (lambda: {"tool_name": "Bash", "tool_input": {"command": "git push \ud83d"}}, "Unicode"),
        (lambda: {"hook_event_name": "BeforeTool", "tool_name": "x"}, "client's settings"),
    ],
)
def test_bad_input_blocks(offline, serve, given, reason):
    serve(RULES)
    assert reason in offline.run(given()).block


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("hook claude", "hook cursor", "claude|codex|gemini"),
        ("hook claude --timeout 60", "hook", "claude|codex|gemini"),
        ("--timeout 60", "--timeout nan", "number of seconds"),
        ("--timeout 60", "--timeout=0", "number of seconds"),
        (shlex.quote(sys.executable), "/nowhere/python", "not run"),
        ("-m signoff", "-m uninstalled", "not run"),
        ("-m signoff", "-c 'exit(1)'", "not run"),
    ],
)
def test_a_command_line_that_no_longer_works_blocks(offline, old, new, reason):
    assert reason in offline.run(offline.shell("ls"), line=LINE.replace(old, new)).block


def test_input_that_never_ends_blocks(offline):
    assert "never ended" in offline.run(None, timeout=1).block


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGKILL"])
def test_a_signal_during_the_wait_blocks_and_leaves_the_card(lite, laptop, name):
    card_of(lite, hook := laptop.start(laptop.shell()))
    os.kill(python_of(hook), getattr(signal, name))
    assert ("not run" if name == "SIGKILL" else name) in finish(hook).block
    lite.settle()
    assert lite.card


def test_an_edit_that_cannot_be_printed_blocks(offline, serve):
    serve(RULES, approval("approved", command="git push --dry-run"))
    reading, writing = os.pipe()
    os.close(reading)
    hook = offline.start(offline.shell(), stdout=writing)
    os.close(writing)
    assert "output was closed" in finish(hook).block


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-"])
def test_a_stream_that_was_never_open_blocks(offline, serve, closed):
    serve(RULES, approval("rejected"))
    assert offline.run(offline.shell(), line=LINE.replace(" || ", f" {closed} || ", 1)).block


@pytest.mark.parametrize(
    "collected",
    [
        approval("rejected"),
        approval("expired"),
        approval("cancelled"),
        approval("pending"),
        approval("something new"),
        approval("approved"),
        approval("approved", command="git push", run_in_background=True),
        reply(200, {}),
        reply(200, b"<html>"),
        reply(404, {"error": "No such call."}),
        reply(409, {"error": "Spent."}),
        silence,
    ],
)
def test_only_a_collected_approval_of_what_the_client_can_run_allows(offline, serve, collected):
    server = serve(RULES, approval("approved", 201, command="git push"), collected)
    assert offline.run(offline.shell(), timeout=1).block
    assert server.requests[2].path == "/v1/hooks/calls/a1/collect"


def test_a_collect_whose_reply_was_lost_is_made_again_with_the_same_claim(offline, serve):
    approved = approval("approved", command="git push")
    server = serve(RULES, approved, reply(502, b""), approved)
    assert offline.run(offline.shell()).allows
    assert server.requests[2].body == server.requests[3].body


@pytest.mark.parametrize("outage", [silence, drip(b"HTTP/1.1 200 OK\r\nX: "), reply(503, b"")])
def test_an_outage_during_the_wait_blocks_and_says_how_to_rejoin(offline, serve, outage):
    serve(RULES, approval("pending", 201), outage)
    reason = offline.run(offline.shell(), timeout=1).block
    assert "can't be reached" in reason
    assert "same call again" in reason


def test_with_no_server_and_no_saved_rules_every_call_is_blocked(offline):
    offline.connect(f"http://127.0.0.1:{free_port()}")
    assert "No rules are saved" in offline.run(offline.shell("ls"), timeout=1).block


@pytest.mark.parametrize(
    "outage", [silence, reply(503, b""), reply(200, b"<html>"), reply(200, {"rules": None})]
)
def test_an_outage_blocks_only_the_calls_that_the_saved_rules_match(offline, serve, outage):
    serve(RULES, outage)
    for _ in range(2):
        assert offline.run(offline.shell("ls")).has_no_opinion
    assert offline.run(offline.shell("ls && git push"), timeout=1).block


def test_in_a_remembered_outage_the_server_is_tried_only_once_for_each_call(offline, serve):
    server = serve(reply(200, {"rules": []}), reply(503, b""))
    for _ in range(2):
        assert offline.run(offline.shell()).has_no_opinion
    assert json.loads(offline.saved_rules.read_text())["failed_at"]
    server.answers[:] = [reply(503, b""), RULES, approval("rejected")]
    assert offline.run(offline.shell()).has_no_opinion
    assert any(offline.run(offline.shell()).status for _ in range(10))


def test_a_revoked_token_blocks_the_matched_calls_and_says_why(lite, laptop):
    assert laptop.run(laptop.shell("ls")).has_no_opinion
    tokens.revoke(lite.database, "laptop", "cli:root")
    assert laptop.run(laptop.shell("ls")).has_no_opinion
    reason = laptop.run(laptop.shell()).block
    assert "token" in reason
    assert laptop.environment["SIGNOFF_TOKEN"] not in reason + laptop.saved_rules.read_text()


def test_one_tokens_saved_rules_are_not_anothers(offline, serve):
    server = serve(RULES, reply(401, {"error": "Unknown token."}))
    assert offline.run(offline.shell("ls")).has_no_opinion
    offline.connect(server.url, "another")
    assert "Unknown token." in offline.run(offline.shell("ls")).block


@pytest.mark.parametrize(
    "damage", [lambda text: text[:30], lambda text: "[]", lambda text: text.replace("push", "posh")]
)
def test_damaged_saved_rules_count_as_none_until_they_are_fetched_again(offline, serve, damage):
    serve(RULES, reply(403, {"error": "No."}), RULES)
    assert offline.run(offline.shell("ls")).has_no_opinion
    whole = offline.saved_rules.read_text()
    offline.saved_rules.write_text(damage(whole))
    assert "No rules are saved" in offline.run(offline.shell()).block
    assert offline.run(offline.shell("ls")).has_no_opinion
    assert offline.saved_rules.read_text() == whole


def test_a_cache_that_cannot_be_written_stops_nothing(offline, serve):
    serve(RULES)
    (offline.home / ".cache").write_text("A file, where the folder should be")
    assert offline.run(offline.shell("ls")).has_no_opinion
