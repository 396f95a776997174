"""`signoff ask`."""

import io
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from signoff.bot.cli.callers import ask as command
from signoff.client import Client
from signoff.client.connection import Connection
from signoff.store.threads import lookup
from tests.client.fakes import PENDING, Scripted, reply
from tests.client.kit import PAGE, approve, is_withdrawn, meanwhile, next_card
from tests.support.processes import SIGNOFF, signoff
from tests.support.world import MORGAN, RILEY

TEXT = "größe = 4\nname = “Café Müller”\nkommentar = Änderungen für die Übersicht\n"


@pytest.fixture
def ask(cli, office):
    # The server's settings are not read, so a broken one does no harm.
    return lambda *words, **more: cli("ask", "deploy", *words, SIGNOFF_CONCURRENCY="x", **more)


def facts_of(ask, office, *words):
    assert ask(*words, "--timeout", "0").status == 14
    return office.thread.state.info.asked.facts


def test_an_approval_exits_zero_with_only_json_on_stdout(ask, office):
    pairs = "version=1.10", "zip=007", "n:=3", 'hosts:=["a", null]', "q=a:=b", "é=😀\r\n", "none="
    options = "--policy", "deploy", "--requester", RILEY, "--description", "Ship <!here>"
    with meanwhile(office, lambda world: world.edit(MORGAN, n="5")) as shown:
        ran = ask(*pairs, *options, "--timeout", "1h30m")
    printed = json.loads(ran.text)
    assert printed["arguments"] == {
        "version": "1.10",
        "zip": "007",
        "n": 5,
        "hosts": ["a", None],
        "q": "a:=b",
        "é": "😀\r\n",
        "none": "",
    }
    assert (printed["requester"], printed["decided_by"]) == (RILEY, [MORGAN])
    assert "Ship <!here>" in shown.result()
    assert "Waiting for a decision" in ran.err


def respond(world):
    world.click(MORGAN, "Respond")
    world.submit(MORGAN, Response="Use staging")


@pytest.mark.parametrize(
    ("status", "code", "act"),
    [
        ("rejected", 10, lambda world: world.reject(MORGAN, "No\n::error::\x1b[2J")),
        ("responded", 11, respond),
        ("expired", 12, lambda world: world.wait(hours=2)),
        ("cancelled", 13, lambda world: Client().cancel(world.thread.row.id)),
    ],
)
def test_each_ending_has_its_code(ask, office, status, code, act):
    with meanwhile(office, act):
        ran = ask("replicas:=3", "--policy", "two")
    assert (ran.status, json.loads(ran.out)["status"]) == (code, status)
    assert all(it.startswith("signoff: ") and it.isprintable() for it in ran.err.splitlines())


def test_the_page_gives_every_code():
    assert [code for code in command.EXIT_CODES.values() if f"\n| {code} |" not in PAGE] == []


def test_a_timeout_withdraws_the_card(ask, office):
    ran = ask("--timeout", "0.2s")
    assert (ran.status, json.loads(ran.out)["status"]) == (14, "cancelled")
    assert is_withdrawn(office)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_withdraws_the_card(office, number):
    words = [SIGNOFF, "ask", "deploy", "--timeout", "60"]
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # Even under nohup.
    ) as child:
        next_card(office)
        child.send_signal(number)
        assert json.load(child.stdout)["status"] == "cancelled"
    assert child.returncode == 128 + number
    assert is_withdrawn(office)


def test_a_signal_that_comes_too_late_says_so_and_still_stops_the_script(ask, office, monkeypatch):
    send = Connection.send

    def signalled(connection, method, path, *rest, **options):
        if method == "GET":
            next_card(office)
            approve(office)
        if path != "/approvals":  # The second comes during the withdrawal.
            signal.raise_signal(signal.SIGTERM)
        return send(connection, method, path, *rest, **options)

    monkeypatch.setattr(Connection, "send", signalled)
    ran = ask()
    assert (ran.status, json.loads(ran.out)["status"]) == (143, "approved")
    assert f"too late to withdraw the card: deploy was approved by {MORGAN}" in ran.err


@pytest.mark.parametrize("status", ["cancelled", "approved"])
def test_a_signal_that_lands_in_a_finalizer_still_stops_it(ask, office, monkeypatch, status):
    class Garbage:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    send, garbage = Connection.send, [Garbage()]

    def signalled(connection, method, *rest, **options):
        if method == "GET" and status == "approved":
            next_card(office)
            approve(office)
        answer = send(connection, method, *rest, **options)
        if method == ("GET" if status == "approved" else "POST"):
            garbage.clear()
        return answer

    monkeypatch.setattr(Connection, "send", signalled)
    ran = ask("--timeout", "20")
    assert (ran.status, json.loads(ran.out)["status"]) == (143, status)
    assert status == "approved" or "The card is withdrawn" in ran.err


def test_it_imports_none_of_the_server(tmp_path):
    (tmp_path / "plan.txt").write_text("Add 1")
    words = "-X", "importtime", "-m", "signoff", "ask", "deploy", "n:=1", "--file", "plan.txt"
    with closing(Scripted(reply(201, PENDING | {"status": "approved"}))) as server:
        variables = {"SIGNOFF_URL": server.url, "SIGNOFF_TOKEN": "a-token"}
        ran = signoff(*words, program=sys.executable, environment=variables, cwd=tmp_path)
    loaded = set(re.findall(r"\| +signoff\.((?:bot\.)?\w+)", ran.stderr))
    assert (ran.returncode, loaded - {"bot", "__main__"}) == (0, {"bot.cli", "client"})


def test_a_token_that_is_revoked_meanwhile_says_that_the_card_is_open(cli):
    server = Scripted(reply(201, PENDING), reply(401, {"error": "That token is revoked."}))
    with closing(server):
        ran = cli("ask", "deploy", SIGNOFF_URL=server.url, SIGNOFF_TOKEN="a-token")
    assert (ran.status, json.loads(ran.out)["status"]) == (15, "pending")
    assert "revoked. The card couldn't be withdrawn, and may still be open." in ran.err


def test_the_same_key_gives_the_same_approval(ask, office):
    with meanwhile(office):
        first = ask("n:=1", "--idempotency-key", "büild 7")
    assert ask("n:=1", "--idempotency-key", "büild 7").text == first.text
    assert ask("n:=2", "--idempotency-key", "büild 7").status == 15


@pytest.mark.parametrize(
    "words",
    [
        *(["web"], ["=web"], ["a=1", "a:=2"], ["a:=web"], ["a:=NaN"], ["a:=1e999"]),
        *(['a:={"b": 1, "b": 2}'], ["--timeout", "soon"], ["--timeout", "-1"]),
        *(["--timeout", "1h30"], ["--diff", "-", "-"]),
    ],
    ids=" ".join,
)
def test_a_mistake_in_the_command_line_exits_two(ask, words):
    ran = ask(*words)
    assert (ran.status, ran.out) == (2, "")


@pytest.mark.parametrize(
    ("words", "settings", "why"),
    [
        ([], {"SIGNOFF_TOKEN": ""}, "SIGNOFF_TOKEN is not set"),
        ([], {"SIGNOFF_TOKEN": "wrong"}, "token"),
        (["--policy", "nope"], {}, "nope"),
        (["--policy", ""], {}, "policy"),
        (["--requester", ""], {}, "requester"),
        (["a=\udcff"], {}, "Unicode"),
        (["--file", "missing"], {}, "missing can't be read"),
        (["--file", "."], {}, "can't be read"),
        (["--file", "plan"], {}, "not text"),
        (["--file", "/dev/zero"], {}, "too long"),
        (["--diff", "half", "half"], {}, "the limit is 200,000"),
    ],
    ids=range(11),
)
def test_an_error_has_its_code_and_posts_nothing(ask, office, words, settings, why):
    Path("plan").write_bytes(b"PK\x03\x04\x14\0\x08\0" + bytes(range(256)) * 4)
    Path("half").write_text("a line\n" * 20_000)
    ran = ask(*words, **settings)
    assert (ran.status, ran.out) == (15, "")
    assert why in ran.refusal
    assert lookup.list_threads(office.database, lookup.Filters()).threads == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_shown_however_it_was_saved(ask, office, encoding):
    Path("app.conf").write_text(TEXT, encoding, newline="\r\n")
    assert facts_of(ask, office, "--file", "app.conf") == {"app.conf": TEXT}


def test_two_files_are_shown_as_their_difference(ask, office):
    lines = [f"setting_{n} = {n}\n" for n in range(2000)]
    Path("old").write_text("".join(lines))
    Path("new").write_text("".join(lines).replace("_1500 = 1500", "_1500 = off"))
    with meanwhile(office) as shown:
        assert ask("--diff", "old", "new").status == 0
    for words in ("old → new", "1501", "setting_1500 = off"):
        assert words in shown.result()
    assert "setting_7 " not in shown.result()


def test_a_new_file_and_a_change_of_encoding_say_what_they_are(ask, office):
    Path("a").write_text(TEXT, "utf-8")
    Path("b").write_text(TEXT, "utf-16")
    assert facts_of(ask, office, "--diff", os.devnull, "a")["a"].notes == ["All of it is new."]
    assert "not the same bytes" in facts_of(ask, office, "--diff", "a", "b")["Encoding"]


def test_a_plan_from_stdin_is_shown_without_its_colours(ask, office, monkeypatch):
    plan = b'\x1b[1m  # web\x1b[0m will be \x1b[31mdestroyed\x1b[0m\n  \x1b[31m-\x1b[0m ami = "a"\n'
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(plan)))
    assert facts_of(ask, office, "--file", "-", "--file", os.devnull) == {
        "Input": '  # web will be destroyed\n  - ami = "a"\n',
        os.devnull: "(empty)",
    }
