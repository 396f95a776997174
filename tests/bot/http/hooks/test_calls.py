"""A coding agent's call rejoins its card, and its outcome is collected once, while it is fresh."""

from datetime import timedelta

import pytest

from signoff import Refused
from signoff.bot.config.loading import require_defined
from signoff.bot.config.settings import Settings
from signoff.store.operations import pauses, retention
from tests.bot.http.hooks.kit import PUBLISH, PUSH, Laptop, gate, hook
from tests.support.api import call, new_token
from tests.support.world import ADMIN, MORGAN, RILEY


def approved(laptop):
    id = laptop.deploy(PUSH).ask()
    laptop.world.click(MORGAN, "Approve")
    return id


def test_the_same_call_rejoins_its_card_and_an_approval_is_spent_once(world, tmp_path):
    laptop = Laptop(world, tmp_path).deploy(PUSH)
    id = laptop.ask("cd app && git push")
    assert laptop.ask("cd app && git push") == id
    assert laptop.collect(id).status_code == 422
    world.click(MORGAN, "Approve")
    assert laptop.ask("cd app && git push") == id

    taken = laptop.collect(id).json()

    assert (taken["status"], taken["decided_by"]) == ("approved", [MORGAN])
    assert taken["arguments"] == {"command": "cd app && git push"}
    assert laptop.collect(id).json() == taken
    assert laptop.collect(id, "another's").status_code == 409
    assert laptop.status(laptop.ask("cd app && git push")) == "pending"


def test_a_call_that_differs_in_anything_gets_its_own_approval(laptop):
    ids = [approved(laptop), laptop.ask("git push -f"), laptop.ask(session="second")]
    ids += [laptop.ask(folder="/home/riley/web"), laptop.ask(facts={"Branch": "main"})]
    ids += [laptop.ask(client="codex"), laptop.ask(token=laptop.new_token("desktop"))]
    assert len(set(ids)) == 7
    assert len(laptop.world.cards()) == 6


def test_a_call_that_no_rule_asks_about_gets_no_opinion_and_no_card(laptop):
    laptop.deploy(hook("git push --dry-run*", "false"), PUSH)
    for command in ("ls", "git push --dry-run", 'git commit -m "then git push"'):
        reply = laptop.post(command)
        assert (reply.status_code, reply.json()) == (200, {"status": "unmatched"})
    assert not laptop.world.slack.messages("C0GENERAL")


def test_the_rules_say_what_they_match_and_nothing_of_their_policies(laptop):
    laptop.deploy(hook("git status*", "false"), PUSH)
    assert laptop.send("GET", "/rules").json()["rules"] == [
        {"tool": ["shell"], "matches": {"command": ["git status*"]}, "asks": False},
        {"tool": ["shell"], "matches": {"command": ["git push*"]}, "asks": True},
    ]
    assert laptop.deploy("[policies.deploy]").send("GET", "/rules").json() == {"rules": []}


def test_a_rejections_reason_goes_back_and_the_next_try_is_asked_afresh(laptop):
    id = laptop.deploy(PUSH).ask()
    laptop.world.reject(MORGAN, "Rebase first 🙏")
    taken = laptop.collect(id).json()
    assert (taken["status"], taken["reason"]) == ("rejected", "Rebase first 🙏")
    assert laptop.status(laptop.ask()) == "pending"


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_an_outcome_goes_stale_an_hour_after_the_decision(laptop, verdict):
    world, id = laptop.world, laptop.deploy(PUSH).ask()
    world.wait(hours=5)
    world.click(MORGAN, "Approve") if verdict == "approve" else world.reject(MORGAN)
    world.wait(minutes=59)
    assert laptop.ask() == id
    world.wait(minutes=2)
    assert laptop.collect(id).status_code == 409
    assert laptop.status(laptop.ask()) == "pending"


@pytest.mark.parametrize(
    ("options", "hours"),
    [((), 24), (('expires_after = "3d"',), 72), (('remind_after = "2d"',), 72)],
)
def test_a_card_that_nobody_answers_expires(laptop, options, hours):
    id = laptop.deploy(hook("git push*", gate(MORGAN, *options))).ask()
    laptop.world.wait(hours=hours - 1)
    assert laptop.status(id) == "pending"
    laptop.world.wait(minutes=61)
    assert laptop.collect(id).json()["status"] == "expired"


def test_an_approval_from_before_a_restore_may_have_been_used(laptop):
    id = approved(laptop)
    pauses.mark_restored(laptop.world.database, ADMIN)
    assert laptop.collect(id).status_code == 409
    again = laptop.ask()
    laptop.world.click(MORGAN, "Approve")
    assert laptop.collect(again).json()["status"] == "approved"


def test_an_erased_call_cannot_be_collected_and_is_asked_afresh(laptop):
    id = approved(laptop)
    laptop.world.wait(days=2)
    retention.erase(laptop.world.database, timedelta(days=1), ADMIN)
    assert laptop.world.thread.state.info.erased
    assert "git push" not in str(laptop.world.thread.journal.entries)
    assert "/home/riley" not in str(laptop.world.thread.journal.entries)
    assert laptop.collect(id).status_code == 409
    assert laptop.status(laptop.ask()) == "pending"


@pytest.mark.parametrize("scope", ["everything", "tool shell"])
def test_a_pause_holds_calls_whether_they_were_approved_before_it_or_during_it(laptop, scope):
    world, before = laptop.world, approved(laptop)
    pauses.pause(world.database, scope, ADMIN)
    during = laptop.ask("git push --tags")
    world.click(MORGAN, "Approve")
    assert (laptop.collect(before).status_code, laptop.status(during)) == (503, "pending")

    pauses.resume(world.database, scope, ADMIN)
    world.settle()

    assert [laptop.collect(id).json()["status"] for id in (before, during)] == ["approved"] * 2


def test_a_tool_of_coding_agents_can_be_named_in_a_pause_if_there_are_rules(laptop):
    settings = Settings(signoff_agents=laptop.settings(PUSH)["SIGNOFF_AGENTS"])
    require_defined(settings, None, "shell")
    laptop.settings("[policies.deploy]")
    with pytest.raises(Refused, match="There is no tool named shell"):
        require_defined(settings, None, "shell")


def test_a_token_is_held_to_its_rights_and_sees_only_its_own_calls(laptop):
    world, id = laptop.world, approved(laptop)
    other, script = laptop.new_token("desktop"), new_token(world, "approvals", name="ci")
    assert laptop.send("GET", f"/calls/{id}", token=other).status_code == 404
    assert laptop.collect(id, token=other).status_code == 404
    refused = [laptop.send("GET", path, token=script) for path in ("/rules", f"/calls/{id}")]
    refused += [laptop.post(token=script), laptop.collect(id, token=script)]
    assert [each.status_code for each in refused] == [403] * 4
    both = new_token(world, "approvals", "hooks", name="both", channels=["C0GENERAL"])
    asked = call(world, "POST", "/approvals", {"action": "deploy"}, token=both).json()
    assert laptop.send("GET", f"/calls/{asked['id']}", token=both).status_code == 404


def test_a_call_under_a_policy_that_its_token_lacks_is_forbidden(laptop):
    rules = hook("git push*", '"code"'), hook("kubectl *", '["code", "ops"]'), PUBLISH
    laptop.deploy("[policies.code]\n[policies.ops]", *rules)
    token = laptop.new_token("intern", policies=["code"])
    lines = "git push", "npm publish", "git push; kubectl apply"
    assert [laptop.post(each, token).status_code for each in lines] == [201, 201, 403]


def test_the_tokens_requester_cannot_approve_their_own_call(laptop):
    id = laptop.deploy(hook("git push*", f'{{ approvers = ["{RILEY}", "{MORGAN}"] }}')).ask()
    laptop.world.click(RILEY, "Approve")
    assert laptop.status(id) == "pending"


@pytest.mark.parametrize(
    "wrong",
    [
        {"arguments": {}},
        {"arguments": {"command": ["git", "push"]}},
        {"client": "vim"},
        {"cwd": ""},
    ],
)
def test_a_call_that_cannot_be_read_is_refused(laptop, wrong):
    assert laptop.deploy(PUSH).post(**wrong).status_code == 422


def test_a_threads_title_is_its_command_or_its_files_in_one_short_line(laptop):
    world = laptop.deploy(PUSH, '[[hooks]]\ntool = "edit"\napproval = true').world
    command = "git push\r\ncat <<EOF\r\n" + "🚀 \u200b line\r\n" * 4_000 + "EOF"
    id = laptop.ask(command)
    title = world.thread.state.info.request
    assert (title[:22], title[-1], len(title)) == ("git push ⏎ cat <<EOF ⏎", "…", 120)
    world.click(MORGAN, "Approve")
    assert laptop.collect(id).json()["arguments"] == {"command": command}
    laptop.ask(tool="edit", paths=["/home/riley/app/a.py", "/etc/hosts"], arguments={})
    assert world.thread.state.info.request == "Edit a.py, /etc/hosts"
