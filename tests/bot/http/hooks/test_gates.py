"""A coding agent's call passes the gates of its rules, whatever is edited or deployed."""

import pytest
import requests

from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.loop.planner import Planner
from tests.bot.http.hooks.kit import PUBLISH, PUSH, gate, hook, shell
from tests.support.api import call, new_token
from tests.support.world import FRANKIE, MORGAN

GRANTS = 'grants.longest = "1h"'


def test_two_commands_under_two_policies_need_both(laptop):
    world, id = laptop.world, laptop.deploy(PUSH, PUBLISH).ask("npm publish && git push")
    world.click(FRANKIE, "Approve")
    world.click(MORGAN, "Approve")
    assert laptop.status(id) == "pending"
    world.click(FRANKIE, "Approve")
    assert laptop.collect(id).json()["decided_by"] == [MORGAN, FRANKIE]


def test_two_commands_under_one_policy_need_it_once(laptop):
    laptop.deploy("[policies.ship]", hook("git push*", '"ship"'), hook("npm publish*", '"ship"'))
    id = laptop.ask("npm publish && git push")
    laptop.world.click(MORGAN, "Approve")
    assert laptop.status(id) == "approved"


def test_a_rules_own_policy_cannot_be_chosen_for_an_api_approval(laptop):
    (rule,) = laptop.deploy(PUSH).world.service.context.deployment.catalog.hooks
    token = new_token(laptop.world, "approvals", name="ci")
    for policy in (rule.id, f"hook {rule.id}"):
        body = {"action": "shell", "channel": "C0GENERAL", "policy": policy}
        reply = call(laptop.world, "POST", "/approvals", body, token=token)
        assert "There are: none" in reply.json()["error"]


@pytest.mark.parametrize(
    "later",
    [
        [PUBLISH, PUSH],
        [hook("git push -f*", gate(FRANKIE)), PUSH, PUBLISH],
        [hook("git *", gate(FRANKIE))],
        [hook("git push*", "false"), PUBLISH],
        [PUBLISH],
    ],
    ids=["reordered", "added", "replaced", "exempted", "removed"],
)
def test_an_open_card_keeps_its_gates_when_the_rules_change(laptop, later):
    id = laptop.deploy(PUSH, PUBLISH).ask("git push -f")
    laptop.deploy(*later).world.click(FRANKIE, "Approve")
    assert laptop.status(id) == "pending"
    laptop.world.click(MORGAN, "Approve")
    assert laptop.collect(id).json()["decided_by"] == [MORGAN]


@pytest.mark.parametrize("kept", [PUSH, PUBLISH], ids=["first", "second"])
def test_both_gates_bind_when_one_of_two_rules_is_removed(laptop, kept):
    id = laptop.deploy(PUSH, PUBLISH).ask("git push; npm publish")
    laptop.deploy(kept).world.click(MORGAN, "Approve")
    assert laptop.status(id) == "pending"
    laptop.world.click(FRANKIE, "Approve")
    assert laptop.collect(id).json()["decided_by"] == [MORGAN, FRANKIE]


def test_a_policys_check_still_runs_when_its_rule_is_reworded(laptop):
    python = "ship = Approval(check=lambda args: 'there is a freeze')"
    id = laptop.deploy(hook("git push*", '"ship"'), python=python).ask()
    laptop.deploy(hook("git pu*", '"ship"'), python=python).world.click(MORGAN, "Approve")
    assert "there is a freeze" in laptop.collect(id).json()["reason"]


def unplanned(laptop, command):
    """A call that is stored, and that no worker has looked at."""
    headers = {"Authorization": f"Bearer {laptop.token}"}
    url = f"{laptop.world.url}/v1/hooks/calls"
    return requests.post(url, json=shell(command), headers=headers, timeout=10).json()["id"]


@pytest.mark.parametrize("command", ["git push", "git push; npm publish"])
def test_a_call_whose_rule_goes_before_its_card_is_posted_is_not_approved(laptop, command):
    id = unplanned(laptop.deploy(PUSH, PUBLISH), command)
    laptop.deploy(PUBLISH).world.settle()
    taken = laptop.collect(id).json()
    assert (taken["status"], laptop.world.cards()) == ("rejected", [])
    assert "Make the call again" in taken["reason"]


@pytest.mark.parametrize("old", [PUBLISH, PUSH], ids=["no rule", "fewer gates"])
def test_a_rolling_deploy_leaves_a_call_to_a_process_that_knows_its_rule(laptop, old):
    world = laptop.deploy(hook("git push*", f"[{gate(MORGAN)}, {gate(FRANKIE)}]")).world
    laptop.ask()
    known = world.service.context.deployment.catalog.definitions()
    world.slack.click(MORGAN, world.card, "Approve")
    thread, older = world.thread, world.process(**laptop.settings(old)).context.deployment.catalog
    with pytest.raises(NeedsNewerVersion):
        Planner(thread.journal, older.for_thread(thread.state), known.__contains__).plan()


def test_an_edit_reaches_the_client_exactly(laptop):
    id = laptop.deploy(PUSH, PUBLISH).ask("git push -f")
    laptop.world.edit(MORGAN, command="git pull && git push 'ü🚀'")
    taken = laptop.collect(id).json()
    assert (taken["status"], taken["edited"]) == ("approved", True)
    assert taken["arguments"] == {"command": "git pull && git push 'ü🚀'"}


@pytest.mark.parametrize("later", [[PUSH, PUBLISH], [PUBLISH]], ids=["kept", "removed"])
def test_an_edit_that_falls_under_another_policy_is_refused_in_the_form(laptop, later):
    id = laptop.deploy(PUSH, PUBLISH).ask()
    ack = laptop.deploy(*later).world.edit(MORGAN, command="git push; sudo npm publish")
    assert "another rule's approvers" in str(ack.errors)
    assert (laptop.status(id), laptop.read(id)["edited"]) == ("pending", False)


def test_an_edit_is_held_to_a_rule_that_arrives_before_it_is_released(laptop):
    world, id = laptop.world, laptop.deploy(PUSH).ask()
    world.slack.click(MORGAN, world.card, "Edit")
    world.slack.submit(MORGAN, {"command": "npm publish"})
    laptop.deploy(PUSH, PUBLISH).world.settle()
    assert laptop.collect(id).json()["status"] == "rejected"


@pytest.mark.parametrize(
    ("of_call", "of_gate", "fields"),
    [
        (["command"], (), ["command"]),
        (["command", "workdir", "absent"], ('editable = ["workdir", "amount"]',), ["workdir"]),
        (["command"], ('editable = ["amount"]',), []),
        ([], (), []),
    ],
)
def test_only_what_both_the_client_and_the_gate_allow_can_be_edited(
    laptop, of_call, of_gate, fields
):
    world = laptop.deploy(hook("git push*", gate(MORGAN, *of_gate))).world
    laptop.ask(arguments={"command": "git push", "workdir": "app"}, editable=of_call)
    assert ("Edit" in world.card.buttons) == bool(fields)
    if fields:
        world.click(MORGAN, "Edit")
        assert [it for it in world.slack.modal(MORGAN).fields if it != "Reason"] == fields


def test_an_edit_cannot_name_another_file(laptop):
    world = laptop.deploy('[[hooks]]\ntool = "edit"\napproval = true').world
    arguments = {"file_path": "a.py", "content": "a.py is empty"}
    laptop.ask(
        tool="edit", paths=["/home/riley/app/a.py"], arguments=arguments, editable=[*arguments]
    )
    world.click(MORGAN, "Edit")
    assert [it for it in world.slack.modal(MORGAN).fields if it != "Reason"] == ["content"]


def test_a_when_that_reads_an_argument_that_the_call_lacks_asks(laptop):
    laptop.deploy(hook("git push*", gate(MORGAN, "when.amount.above = 100"))).ask()
    python = "large = Approval(when=lambda args: args.amount > 100)"
    laptop.deploy(hook("npm *", '"large"'), python=python).ask("npm publish")
    assert len(laptop.world.cards()) == 2


def test_a_call_that_skips_every_gate_gets_no_opinion_and_is_never_approved(laptop):
    python = """main = Approval(
        when=lambda args: "main" in args.command, check=lambda args: "-f" not in args.command
    )"""
    laptop.deploy(hook("git push*", '"main"'), python=python)
    assert laptop.post("git push origin topic").json() == {"status": "unmatched"}
    assert laptop.status(laptop.ask("git push -f origin topic")) == "rejected"
    assert laptop.status(laptop.ask("git push origin main")) == "pending"
    id = unplanned(laptop, "git push upstream main")
    laptop.deploy(hook("git push*", '"main"'), python="main = Approval(when=lambda args: False)")
    laptop.world.settle()
    assert laptop.status(id) == "rejected"


def test_a_when_sees_earlier_calls_before_a_call_is_let_through(laptop):
    python = "again = Approval(when=lambda args, ctx: bool(ctx.earlier_calls()))"
    laptop.deploy(PUBLISH, hook("git push*", '"again"'), python=python)
    assert laptop.post().json() == {"status": "unmatched"}
    laptop.ask("npm publish")
    laptop.world.click(FRANKIE, "Approve")
    assert laptop.status(laptop.ask()) == "pending"


def allow(world):
    world.click(MORGAN, "Allow…")
    world.submit(MORGAN)


@pytest.mark.parametrize("same", [(), ('grants.same = "service"',)], ids=["all", "one it lacks"])
def test_a_grant_covers_the_same_command_from_that_token_and_folder(laptop, same):
    laptop.deploy(hook("git push*", gate(MORGAN, GRANTS, *same)))
    laptop.ask(arguments={"command": "git push", "description": "Push"})
    allow(laptop.world)

    def status(**more):
        return laptop.send("GET", f"/calls/{laptop.ask(**more)}", token=more.get("token")).json()

    reworded = {"command": "git push", "description": "Push it", "timeout": 5000}
    assert status(session="second", arguments=reworded)["decided_by"] == [MORGAN]
    others = [{"command": "git push -f"}, {"folder": "/home/riley/web"}]
    others += [{"token": laptop.new_token("desktop")}]
    others += [{"arguments": {"command": "git push", "workdir": "../web"}}]
    assert [status(**each)["status"] for each in others] == ["pending"] * 4


def test_a_grant_for_any_command_stays_within_its_rule(laptop):
    wide = gate(MORGAN, GRANTS, "grants.same = []")
    laptop.deploy(hook("git push*", wide), hook("rm *", wide)).ask()
    allow(laptop.world)
    lines = "git push --tags", "rm -r app", "git push; rm -r app"
    assert [laptop.status(laptop.ask(it)) for it in lines] == ["approved", "pending", "pending"]


def test_a_grant_on_an_api_approval_is_for_the_token_that_asked(laptop):
    world = laptop.deploy(f"[policies.ship]\n{GRANTS}").world
    first, second = (new_token(world, "approvals", name=name) for name in ("ci", "cron"))

    def status(token):
        body = {"action": "deploy", "channel": "C0GENERAL", "policy": "ship"}
        id = call(world, "POST", "/approvals", body, token=token).json()["id"]
        return call(world, "GET", f"/approvals/{id}", token=token).json()["status"]

    status(first)
    allow(world)
    assert (status(first), status(second)) == ("approved", "pending")
