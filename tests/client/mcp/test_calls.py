"""The official MCP client, over stdio."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
from mcp import MCPError, types

from signoff import tool
from signoff.agents.schemas.masking import MASK
from tests.agents.mcp import toy
from tests.agents.mcp.kit import DESK, SECRET, TOY, write
from tests.client.mcp.kit import REFUND, Shop, environment, status, texts
from tests.support.processes import signoff
from tests.support.servers import eventually
from tests.support.world import MORGAN


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_held_call_reports_progress_and_runs_once_when_approved(lite, shop, connect, mode):
    session, notices = connect(mode=mode), []

    async def note(progress, total, message):
        notices.append(message)

    held = session.start("refund", REFUND, progress_callback=note)
    session.until(lambda: any("waiting for approval" in each for each in notices))
    assert shop.refunds == []
    assert lite.thread.state.info.client_call.client == "Editor"
    lite.click(MORGAN, "Approve")

    result = session.finish(held)
    assert not result.is_error
    assert texts(result) == ["Refunded 40 on A-1.", f"[Signoff] Approved by {MORGAN}."]
    assert shop.refunds == [("A-1", 40)]


def test_asking_again_rejoins_the_card_and_a_new_process_gets_the_one_result(lite, shop, connect):
    first = connect(hold=0.5)
    first.call("refund", **REFUND)
    pending = first.call("refund", **REFUND)
    assert (status(pending), pending.is_error) == ("pending", False)
    assert lite.thread.row.link in texts(pending)[0]
    assert "again with exactly the same arguments" in texts(pending)[0]
    first.close()
    lite.click(MORGAN, "Approve")  # It fails unless there is exactly one card.
    lite.wait(days=6)

    second = connect(hold=0.5)
    result = second.call("refund", amount=40.0, order="A-1")
    assert texts(result)[0] == "Refunded 40 on A-1."
    assert "as first made at" in texts(result)[1]

    assert status(second.call("refund", **REFUND)) == "pending"  # It has had the result.
    second.until(lite.cards)
    assert shop.refunds == [("A-1", 40)]


def test_ungated_calls_each_run_and_post_nothing(lite, shop, connect):
    session = connect()

    assert [texts(session.call("take_one")) for _ in range(3)] == [
        ["2 left"],
        ["1 left"],
        ["0 left"],
    ]
    assert lite.slack.messages("C0GENERAL") == []


def test_a_listing_keeps_schemas_and_says_what_needs_approval(shop, connect):
    tools = connect().tools()

    refund, count = tools["refund"], tools["count_stock"]
    assert refund.input_schema == shop.agent.tools[0].parameters.schema
    assert refund.input_schema["properties"]["amount"]["description"] == "In euros."
    assert refund.description.startswith("Pay an order back.\n\nPeople approve each call")
    assert refund.annotations.destructive_hint
    # It is safe to repeat with one idempotency key, and a second call would get another.
    assert (count.annotations, count.meta["signoff/approval"]) == (None, "never")


def test_mistakes_and_rejections_are_tool_errors_that_say_why(lite, shop, connect):
    session = connect()
    invalid, unknown = session.call("refund", order="A-1", amount="lots"), session.call("steal")
    assert (invalid.is_error, "amount" in texts(invalid)[0]) == (True, True)
    assert (unknown.is_error, "It offers: refund" in texts(unknown)[0]) == (True, True)

    held = session.start("refund", REFUND)
    session.until(lite.cards)
    lite.reject(MORGAN, "It was never delivered")
    rejected = session.finish(held)
    assert (rejected.is_error, shop.refunds) == (True, [])
    assert "Reason: It was never delivered" in texts(rejected)[0]


def test_concurrent_asks_from_two_processes_share_one_card_and_result(lite, shop, connect):
    first, second, waiting = connect(), connect(), set()

    def ask(number, session):
        async def note(progress, total, message):
            if "waiting for approval" in message:
                waiting.add(number)

        return session.start("refund", REFUND, progress_callback=note)

    asks = [ask(*each) for each in enumerate((first, first, second))]
    first.until(lambda: len(waiting) == 3)
    lite.click(MORGAN, "Approve")

    assert {texts(first.finish(each))[0] for each in asks} == {"Refunded 40 on A-1."}
    assert (shop.refunds, lite.cards()) == ([("A-1", 40)], [])


def test_a_slow_tool_that_outlasts_the_hold_runs_once(lite, connect):
    runs, may_finish = [], threading.Event()

    @tool
    def build() -> str:
        runs.append("build")
        may_finish.wait(60)
        return "Built"

    lite.deploy(Shop(build).agent)
    session = connect(hold=0.3)
    assert status(session.start("build").result()) == "pending"
    (worker := threading.Thread(target=lite.settle)).start()
    eventually(lambda: runs)
    assert "has not finished yet" in texts(session.start("build").result())[0]
    may_finish.set()
    worker.join()

    assert (texts(session.call("build"))[0], runs) == ("Built", ["build"])


def test_large_and_odd_arguments_arrive_exactly(lite, connect):
    @tool(approval=True)
    def echo(text: str) -> str:
        return text

    lite.deploy(Shop(echo).agent)
    session, text = connect(), "𝒳😀\r\n\u200b\u2028\x00<!channel>" + "é" * 199_000
    held = session.start("echo", {"text": text})
    session.until(lite.cards)
    lite.click(MORGAN, "Approve")

    assert texts(session.finish(held))[0] == text
    assert "over 200,000 characters" in texts(session.call("echo", text="x" * 200_001))[0]


def test_the_agents_own_server_joins_late_and_keeps_its_credential(lite, connect, monkeypatch):
    monkeypatch.setenv("TOY_TOKEN", SECRET)
    Path("broken").touch()
    lite.deploy(SIGNOFF_AGENTS=write(f'{DESK}{TOY}env = ["TOY_TOKEN"]\n'))
    notices = []

    async def note(message):
        notices.append(type(message))

    session = connect("desk", mode="legacy", message_handler=note)
    assert session.tools() == {}
    assert "toy is down" in texts(session.call("environment"))[0]

    Path("broken").unlink()
    for joiner in lite.service.joiners:
        joiner.join_once()
    session.until(lambda: types.ToolListChangedNotification in notices)
    assert "pay" in session.tools()
    held = session.start("environment")
    session.until(lite.cards)
    lite.click(MORGAN, "Approve")

    assert f'"TOY_TOKEN": "{MASK}"' in texts(session.finish(held))[0]
    assert [each["TOY_TOKEN"] for each in toy.notes("environment")] == [SECRET]


def test_a_real_server_behind_the_agent_runs_what_was_approved(lite, connect):
    def git(*words):
        return subprocess.check_output(["git", "-C", "repo", *words], text=True).strip()

    write("Hello", "repo/notes.txt")
    git("init", "-q")
    git("add", "notes.txt")
    program = Path(sys.executable).with_name("mcp-server-git")
    agents = f'{DESK.replace("toy", "git")}[mcp.git]\ncommand = "{program}"\n'
    lite.deploy(SIGNOFF_AGENTS=write(agents))
    session = connect("desk")
    assert set(session.tools()["git_commit"].input_schema["required"]) == {"repo_path", "message"}

    held = session.start("git_commit", {"repo_path": "repo", "message": "stuff"})
    session.until(lite.cards)
    lite.edit(MORGAN, message="Add the notes 📝")

    assert 'message = "Add the notes 📝"' in texts(session.finish(held))[0]
    assert git("log", "--format=%s") == "Add the notes 📝"


def test_a_wrong_agent_is_named_when_the_tools_are_listed(shop, connect):
    with pytest.raises(MCPError, match=r"no agent named shoe\. There are: shop"):
        connect("shoe").tools()


def test_without_its_settings_or_the_package_it_says_so_and_writes_no_output(tmp_path):
    unset = signoff("mcp", "shop", environment=environment("", ""), input="")
    program = "import sys; sys.modules['mcp'] = None; from signoff.bot.cli import main; main()"
    bare = signoff("-c", program, "mcp", "shop", program=sys.executable, input="")

    assert (unset.returncode, unset.stdout, "SIGNOFF_URL" in unset.stderr) == (1, "", True)
    assert (bare.returncode, bare.stdout, "signoff[mcp]" in bare.stderr) == (1, "", True)


def test_it_imports_none_of_the_server():
    program = "import sys, signoff.client.mcp.server; print(*sys.modules)"
    loaded = signoff("-c", program, program=sys.executable).stdout.split()

    ours = {name.split(".")[1] for name in loaded if name.startswith("signoff.")}
    assert ours == {"client"}
