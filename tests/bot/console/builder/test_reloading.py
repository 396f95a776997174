"""Who has the Builder, how it starts, and what a reload keeps."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from signoff.agents.errors import Unavailable
from signoff.agents.examples import effects
from signoff.bot.slack.client import Slack
from tests.agents.mcp import toy
from tests.agents.mcp.kit import DESK, TOY, is_running
from tests.support.console import Visitor
from tests.support.servers import eventually
from tests.support.world import ADMIN, AUDITOR, FRANKIE, MORGAN, RILEY

SAVE = "Save and reload"
FILE = Path("agents.toml")
ALONE = '[agents.desk]\ninstructions = "Help."\n'
PATHS = (
    "/builder",
    "/builder/agents?name=desk",
    "/builder/mcp",
    "/builder/agents/delete?name=desk",
)


def test_a_deployment_has_no_builder(lite):
    """`web` and `run` both serve a Service's own console."""
    FILE.write_text(ALONE)
    admin = Visitor(lite.deploy(SIGNOFF_AGENTS=str(FILE)), ADMIN)
    assert "Builder" not in admin.get("/agents").texts("nav a")
    assert {it.status for path in PATHS for it in (admin.get(path), admin.post(path))} == {404}


def assert_shut(visitor, words):
    for path in PATHS:
        for page in (visitor.get(path), visitor.post(path, do="save", name="x", instructions="x")):
            assert (page.status, words in page.text) == (403, True), page.text


def test_it_is_for_admins_at_this_machines_own_address(demo):
    site = demo(ALONE)
    assert "Builder" in site.admin.get("/builder").texts("nav a")
    for person in (AUDITOR, RILEY, MORGAN):
        assert_shut(site.visitor(person), "The Builder is for admins")
    assert site.admin.post("/builder", csrf="wrong").status == 403
    cookies, headers = site.admin.session.cookies.get_dict(), {"Host": "demo.example.com"}
    proxied = requests.get(f"{site.url}/console/builder", cookies=cookies, headers=headers)
    assert (proxied.status_code, "own address" in proxied.text) == (403, True)
    assert FILE.read_text() == ALONE


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_it_is_off_and_says_why_when_the_demo_listens_beyond_loopback(demo, host):
    assert_shut(demo(ALONE, host=host).admin, "Start the demo with HOST=127.0.0.1")


def test_it_says_why_python_agents_cannot_be_edited(demo):
    program = "from signoff import Agent\n\ndesk = Agent('desk', 'Help.')\n"
    assert_shut(demo(program, source="built_desk.py").admin, "written in Python, in built_desk.py")
    assert not FILE.exists()


def test_a_first_file_runs_beside_the_examples_whose_threads_go_on(demo):
    site = demo()
    card = site.card_for("refunds Refund $250 on order A17")
    page = site.form("agents").press(SAVE, name="HR", instructions="Help.")
    assert "SIGNOFF_AGENTS=agents.toml signoff demo" in page.text
    assert FILE.read_text() == '[agents.HR]\ninstructions = "Help."\n'
    assert site.slack.suggestions[0] == "/signoff HR "
    assert not any(each.startswith("/signoff hr") for each in site.slack.suggestions)
    site.slack.click(FRANKIE, card, "Approve")
    assert len(eventually(effects.recorded)) == 1


def test_a_file_that_is_there_but_not_named_runs_only_when_asked(demo):
    FILE.write_text(DESK + TOY)
    site = demo()
    page = site.admin.get("/builder")
    assert ("desk" in site.agents, toy.notes("starts")) == (False, [])
    assert "agents.toml is running now" in page.press("Reload agents.toml").text
    assert "desk" in site.agents


def test_a_reload_keeps_waits_calls_and_the_address_and_closes_the_old_servers(demo):
    site = demo(DESK + TOY)
    site.slack.click(MORGAN, site.card_for("desk look"), "Approve")
    eventually(lambda: toy.notes("calls") and not site.cards())
    old_process, card = toy.notes("starts")[-1], site.card_for("desk pay amount=5")
    token = site.app.service.console.extensions["signoff"].settings.signoff_api_token
    api = requests.Session()
    api.headers["Authorization"] = f"Bearer {token.get_secret_value()}"
    asked = {"action": "deploy", "arguments": {}, "channel": "C0GENERAL", "requester": RILEY}
    approval = api.post(f"{site.url}/v1/approvals", json=asked).json()["id"]
    eventually(lambda: len(site.cards()) == 2)
    assert is_running(old_process)

    def is_approved():
        reply = api.get(f"{site.url}/v1/approvals/{approval}?wait=25")
        return reply.json().get("status") == "approved"

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(eventually, is_approved, 120)  # A dropped connection would raise.
        for turns in ("7", "8"):
            assert (
                "Saved desk" in site.form("agents", name="desk").press(SAVE, max_turns=turns).text
            )
        eventually(lambda: not is_running(old_process))
        site.slack.click(MORGAN, site.cards()[1], "Approve")
        assert poll.result()
    site.slack.click(MORGAN, card, "Approve")
    eventually(lambda: toy.notes("calls") == [["look", {}], ["pay", {"amount": 5}]])


def test_a_reload_waits_for_no_running_tool_and_lets_it_finish(demo):
    server = toy.ToyHttp()
    toy.released.clear()
    site = demo(f'{DESK}[mcp.toy]\nurl = "{server.url}"\napproval = false\n')
    try:
        site.slack.command(RILEY, "desk hang")
        eventually(lambda: toy.notes("calls"))
        assert "Saved desk" in site.form("agents", name="desk").press(SAVE, max_turns="7").text
    finally:
        toy.released.set()
    eventually(lambda: any("hang {}" in it.text for it in site.slack.messages("C0GENERAL")))
    assert toy.notes("calls") == [["hang", {}]]
    server.stop()


def test_a_reload_that_fails_leaves_the_old_agents_running(demo, monkeypatch):
    site = demo(DESK + TOY)
    # Only the server's list shows this mistake, and other arguments make it another server.
    page = site.form("mcp", name="toy").press(SAVE, args=f"{toy.__file__}\n-v", without="lok")
    assert ("Did you mean look?" in page.text, FILE.read_text()) == (True, DESK + TOY)

    def refuse(slack):
        raise Unavailable("Slack is away.")

    with monkeypatch.context() as patch:
        patch.setattr(Slack, "check_token", refuse)
        page = site.form("agents", name="desk").press(SAVE, name="other")
    assert "saved, but the earlier agents are still running. Slack is away." in page.text
    site.slack.click(MORGAN, site.card_for("desk look"), "Approve")
    eventually(lambda: toy.notes("calls") == [["look", {}]])
    page.press("Reload agents.toml")
    assert list(site.agents) == ["other"]
