import json
import sys
from pathlib import Path

from sqlalchemy import Engine, event

from signoff.agents.examples import effects
from signoff.testing import Call
from tests.agents.mcp.conftest import servers_are_closed  # noqa: F401
from tests.releases import records, wiki_server
from tests.support.history import fill
from tests.support.scripts import plays
from tests.support.world import MORGAN

AGENTS = """
from signoff import Agent, Approval, tool

print("Loading the agents")

def never(*arguments):
    open("ran", "w").close()

@tool(approval=Approval(when=lambda args: {when}, preview=never, check=never))
def pay(amount: int) -> str:
    never()

@tool(approval={approval})
def look_up() -> str:
    never()

payer = Agent("payer", "payer", [pay, look_up])
"""


def agents(name, when="args.amount > 100", approval=None):
    Path(name).write_text(AGENTS.format(when=when, approval=approval))
    return name


def with_calls(world):
    script = plays(Call("look_up", {}), Call("pay", {"amount": 150}))
    world.deploy(script=script, SIGNOFF_AGENTS=agents("deployed.v1.py")).ask()
    world.click(MORGAN, "Approve")
    Path("ran").unlink()


def test_the_unchanged_examples_change_nothing_over_a_month(lite, signoff):
    fill(lite, days=30)
    done = effects.recorded()

    report = json.loads(signoff("replay", "--days", "31", "--json").text)
    assert report["groups"] == []
    assert report["calls"]["unchanged"] == sum(report["calls"].values()) > 300
    changed = json.loads(signoff("replay", "--json", SIGNOFF_APPROVERS=MORGAN).out)
    assert {group["outcome"] for group in changed["groups"]} == {"tighter_approvers"}
    assert effects.recorded() == done


def test_it_runs_nothing_posts_nothing_and_writes_nothing(world, cli):
    with_calls(world)
    before = records.snapshot(world), len(world.slack.calls), len(world.model.requests)
    verbs = set()

    def note(connection, cursor, statement, *rest):
        verbs.add(statement.split()[0].upper())

    changed = agents("changed.py", "args.amount > 200", approval=True)
    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert cli("replay", changed, **world.environment()).status == 3
    finally:
        event.remove(Engine, "before_cursor_execute", note)

    assert verbs - {"BEGIN", "PRAGMA"} == {"SELECT"}
    assert (records.snapshot(world), len(world.slack.calls), len(world.model.requests)) == before
    assert not Path("ran").exists()


def test_loosenings_come_first_with_their_threads(lite, signoff):
    with_calls(lite)
    thread = lite.thread.row.id

    lines = signoff("replay", agents("changed.py", "False", approval=True)).out.splitlines()

    assert lines[0].startswith("2 call(s) in 1 thread(s) since ")
    assert lines[2:6] == [
        "Looser",
        "  payer / pay: 1 call(s) would lose a gate",
        "    was:      1 of U0FINANCE, U0MORGAN",
        "    would be: no approval",
    ]
    assert lines[6].split()[::3] == [thread, "amount=150"]
    assert lines[8:10] == ["Tighter", "  payer / look_up: 1 call(s) would gain a gate"]
    assert "a new or unused tool isn't" in lines[-2]
    assert lines[-1] == "1 looser, 1 tighter, 0 not judged, 0 unchanged."


def test_the_exit_status_tells_the_worst_finding(lite, signoff):
    with_calls(lite)

    assert signoff("replay", SIGNOFF_AGENTS="deployed.v1.py").status == 0
    assert signoff("replay", agents("tighter.py", approval=True)).status == 5
    broken = signoff("replay", "--json", agents("broken.py", "1 / 0", approval=True))
    assert broken.status == 4
    assert [it["effect"] for it in json.loads(broken.out)["groups"]] == ["not_judged", "tighter"]
    assert "doesn't exist" in signoff("replay", "missing.py").refusal
    assert signoff("replay", "--days", "0").status == 2


def test_an_mcp_servers_tools_are_judged_by_a_toml_file(lite, signoff):
    def file(name, approval, script=wiki_server.__file__):
        server = f"command = {json.dumps(sys.executable)}\nargs = [{json.dumps(script)}]"
        agent = '[agents.wiki]\ninstructions = "wiki"\nmcp = ["wiki"]'
        Path(name).write_text(f"[mcp.wiki]\n{server}\napproval = {approval}\n{agent}\n")
        return name

    script = plays(Call("update_page", {"id": "p-1"}))
    lite.deploy(script=script, SIGNOFF_AGENTS=file("agents.toml", "true")).ask()

    assert signoff("replay", "agents.toml").status == 0
    assert (
        "update_page: 1 call(s) would lose a gate" in signoff("replay", file("b.toml", "false")).out
    )
    down = signoff("replay", file("down.toml", "true", script="gone.py"))
    assert down.status == 4
    assert "didn't list its tools" in down.out
