"""From a file to a card to a server, through Slack."""

from signoff import Agent
from signoff.testing import Call
from tests.agents.mcp import toy
from tests.agents.mcp.kit import DESK, SECRET, TOY, write
from tests.support import processes
from tests.support.scripts import by_agent, plays
from tests.support.world import FRANKIE, MORGAN


def ask(world, text, *turns):
    world.deploy(script=plays(*turns), SIGNOFF_AGENTS=write(text)).ask()


def test_nothing_reaches_the_server_before_the_approval(world):
    ask(world, DESK + TOY, Call("pay", {"amount": 120, "to": "Acme"}))
    assert "Acme" in world.card.text
    assert toy.notes("calls") == []

    world.click(MORGAN, "Approve")

    assert toy.notes("calls") == [["pay", {"amount": 120, "to": "Acme"}]]
    assert "Acme" in world.answer


def test_a_rejected_call_is_never_sent(lite):
    ask(lite, DESK + TOY, Call("pay", {"amount": 120}))
    lite.reject(MORGAN, "No")

    assert "Rejected" in lite.answer
    assert toy.notes("calls") == []


def test_the_form_offers_absent_arguments_and_sends_only_those_filled_in(lite):
    ask(lite, DESK + TOY, Call("pay", {"amount": 120}))
    lite.click(MORGAN, "Edit")
    assert list(lite.slack.modal(MORGAN).fields) == ["amount", "to", "memo", "urgent"]

    lite.submit(MORGAN, amount="80.5", memo="Half")

    assert toy.notes("calls") == [["pay", {"amount": 80.5, "memo": "Half"}]]


def test_an_edit_must_fit_the_servers_schema(lite):
    toy.note("more_tools", toy.listed("order", count={"type": "integer", "maximum": 5}))
    ask(lite, DESK + TOY, Call("order", {"count": 2}))

    assert "maximum of 5" in lite.edit(MORGAN, count="6").errors["count"]
    assert toy.notes("calls") == []


def test_a_pattern_that_backtracks_is_a_refusal_for_the_model_and_for_an_editor(lite, monkeypatch):
    monkeypatch.setattr("signoff.agents.schemas.patterns.MAX_PATTERN_SECONDS", 0.1)
    title, code = {"pattern": r"^(\w+\s?)*$"}, {"type": "string", "pattern": "^(a|aa)+$"}
    toy.note("more_tools", toy.listed("file", title=title, code=code))
    sentence = "Please deploy the new version of the web service to production today!"
    ask(lite, DESK + TOY, Call("file", {"title": sentence}), Call("file", {"code": "aa"}))

    assert "took over 0.1 s" in lite.edit(MORGAN, code="a" * 80 + "!").errors["code"]
    lite.submit(MORGAN, code="aaa")

    assert "does not match" in lite.answer
    assert toy.notes("calls") == [["file", {"code": "aaa"}]]


def test_a_server_that_dies_asks_people_and_runs_again_only_on_their_word(world):
    ask(world, DESK + TOY, Call("crash_once", {}))
    world.click(MORGAN, "Approve")
    world.wait()
    assert {"Retry", "Mark done", "Mark failed"} <= set(world.card.buttons)
    assert len(toy.notes("calls")) == 1

    world.click(MORGAN, "Retry")

    assert "crash_once {}" in world.answer
    assert len(toy.notes("calls")) == 2


def test_an_idempotent_tool_is_tried_again_on_a_new_process(lite):
    ask(lite, DESK + TOY + "tools.crash_once.idempotent = true", Call("crash_once", {}))
    lite.click(MORGAN, "Approve")

    assert "crash_once {}" in lite.answer


def test_a_server_that_went_away_while_the_card_waited_is_an_error_and_no_doubt(lite, http):
    ask(lite, f'{DESK}[mcp.toy]\nurl = "{http.url}"', Call("pay", {}))
    http.stop()
    lite.click(MORGAN, "Approve")

    assert "can't be reached" in lite.answer


def test_a_sub_agents_tool_keeps_its_conditional_policy(lite):
    text = f"""{TOY}
    tools.pay.approval = {{ approvers = "{FRANKIE}", when.amount.above = 100 }}
    [agents.desk]
    instructions = "desk"
    agents = ["billing"]
    [agents.billing]
    instructions = "billing"
    mcp = ["toy"]
    """
    script = by_agent(
        desk=plays(Call("billing", {"prompt": "Pay"})),
        billing=plays(Call("pay", {"amount": 100}), Call("pay", {"amount": 101})),
    )
    lite.deploy(script=script, SIGNOFF_AGENTS=write(text)).ask()
    lite.click(MORGAN, "Approve")
    assert toy.notes("calls") == [["pay", {"amount": 100}]]

    lite.click(FRANKIE, "Approve")

    assert "101" in lite.answer


def test_a_python_agents_server_leaks_no_secret_to_slack_the_journal_or_the_log(
    lite, stdio, monkeypatch, caplog
):
    monkeypatch.setenv("TOY_TOKEN", SECRET)
    desk = Agent("desk", tools=[*stdio(env=["TOY_TOKEN"]).tools(approval=False)])

    lite.deploy(desk, script=plays(Call("blab", {}), Call("environment", {}))).ask()

    assert "Bad token" in lite.answer
    assert "TOY_TOKEN" in lite.answer
    assert SECRET not in f"{lite.answer}{lite.thread.state!r}{caplog.text}"


def test_doctor_reads_the_file(lite):
    environment = lite.environment(SIGNOFF_AGENTS=write(DESK + TOY))

    done = processes.signoff("doctor", environment=environment)

    assert (done.returncode, done.stderr) == (0, "")
    assert f"desk, from agents.toml, with {len(toy.TOOLS)} gated tool(s)" in done.stdout
