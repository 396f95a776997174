"""`signoff threads`, `pause` and `resume`, on threads that were made in Slack."""

import json

import pytest
from pydantic import SecretStr

from signoff import Agent, tool
from signoff.agents.examples import effects
from signoff.bot.sandbox.model.script import demo_script
from signoff.testing import Call, Raw
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM

ONBOARD = "hr Onboard Dana Lee (dana@example.com) with admin access to GitHub"
REFUND = "refunds Refund $250 on order A17"


def done():
    return [effect["tool"] for effect in effects.recorded()]


def asked(world, text, user=RILEY):
    world.ask(text, user)
    return world.thread.row.id


def ids(ran):
    return [line.split()[0] for line in ran.text.splitlines() if line.startswith("t-")]


def test_list_is_newest_first_with_filters_and_pages(cli, world):
    def listed(*options):
        return cli("threads", "list", *options, **world.environment())

    world.deploy()
    small = asked(world, "refunds Refund $20 on order A18")
    large, onboarding = asked(world, REFUND, SAM), asked(world, ONBOARD)

    assert ids(listed()) == [onboarding, large, small]
    assert ids(listed("--status", "Waiting")) == [onboarding, large]
    assert ids(listed("--agent", "refunds", "--requester", RILEY)) == [small]
    assert "--page 2" in listed("--page-size", "2").err
    assert ids(listed("--page-size", "2", "--page", "2")) == [small]
    assert "No threads match" in listed("--status", "failed").text
    assert "waiting" in listed("--status", "stuck").refusal


def test_list_searches_by_words_phrases_and_approvals(signoff, lite):
    def listed(*options):
        return signoff("threads", "list", *options)

    refund, onboarding = asked(lite.deploy(), REFUND, SAM), asked(lite, ONBOARD)

    assert ids(listed("a17", "$250.00")) == ids(listed("order A17")) == [refund]
    assert ids(listed("A17 order")) == ids(listed("a17", "--until", "2020-01-01")) == []
    assert ids(listed("--tool", "grant_access", "--approval", "pending")) == [onboarding]
    assert ids(listed("dana@example.com", "--owner", "hr")) == [onboarding]
    assert "must be a date" in listed("--since", "Monday").refusal


def test_show_says_what_is_awaited_and_then_who_decided(signoff, lite):
    thread_id = asked(lite.deploy(), ONBOARD)
    card = lite.card

    waiting = signoff("threads", "show", thread_id).text
    assert f"approval of grant_access from {MORGAN}, {FRANKIE}" in waiting
    for reference in (thread_id.upper(), f"`{thread_id}`", lite.root.link, card.link):
        assert signoff("threads", "show", reference).text == waiting

    lite.edit(MORGAN, days="30")
    finished = signoff("threads", "show", thread_id).text
    assert f"{MORGAN} edited and approved grant_access: days: 90 → 30" in finished
    assert "Waits for" not in finished


def test_export_is_json_with_the_nested_continuation(signoff, lite):
    thread_id = asked(lite.deploy(), ONBOARD)

    exported = json.loads(signoff("threads", "export", thread_id).text)

    assert (exported["id"], exported["end_reason"]) == (thread_id, "approval_required")
    assert exported["approval_info"][0]["paths"] == ["accounts", "grant_access"]
    assert exported["continuation"]["resume_request"][0]["continuation"]["agent"] == "accounts"
    assert exported["timeline"][0]["who"] == RILEY


@pytest.mark.parametrize("command", ["list", "show", "export"])
def test_the_terminal_gets_no_secret_and_no_control_codes(signoff, lite, command):
    @tool(approval=True)
    def log_in(password: SecretStr, note: str) -> str:
        return f"Used {password.get_secret_value()} {note}"

    call = Call("log_in", {"password": "hunter2secret", "note": "\x1b]0;title\x07"})
    lite.deploy(Agent("it", "Help.", [log_in]), script=plays(call))
    thread_id = asked(lite, "Use hunter2secret \x1b]0;title\x07")
    lite.click(MORGAN, "Approve")

    output = signoff("threads", command, *([] if command == "list" else [thread_id])).text

    assert thread_id in output
    assert [each for each in ("hunter2secret", "\x1b", "\x07") if each in output] == []


@pytest.mark.parametrize("command", ["show", "export", "cancel", "retry"])
@pytest.mark.parametrize("reference", ["t-nope", "https://example.com/archives/C1/p1000000", ""])
def test_an_unknown_thread_is_one_line(signoff, command, reference):
    assert "There is no thread" in signoff("threads", command, reference).refusal


def test_looking_in_the_wrong_folder_creates_no_database(cli, tmp_path):
    assert "DATABASE_URL" in cli("threads", "list").refusal
    assert list(tmp_path.iterdir()) == []


def test_cancel_withdraws_the_card_and_nothing_runs(signoff, lite):
    thread_id = asked(lite.deploy(), REFUND)
    card = lite.card

    assert "Cancelled" in signoff("threads", "cancel", thread_id).text
    lite.wait()
    lite.click(MORGAN, "Approve", card)

    assert lite.cards() == done() == []
    assert "Cancelled" in lite.root.text
    assert "cancelled the thread" in signoff("threads", "show", thread_id).text
    assert "already cancelled" in signoff("threads", "cancel", thread_id).refusal


def test_retry_goes_on_from_the_checkpoint_and_repeats_nothing(signoff, lite):
    thread_id = asked(lite.deploy(), ONBOARD)
    assert "Only a failed one" in signoff("threads", "retry", thread_id).refusal
    lite.model.script = lambda turn: Raw({"error": {"message": "Bad key."}}, 401)
    lite.click(MORGAN, "Approve")
    assert "Failed" in lite.root.text

    lite.model.script = demo_script
    assert signoff("threads", "retry", thread_id).text
    lite.wait()

    assert "Done" in lite.root.text
    assert done() == ["create_account", "grant_access", "send_email"]


@pytest.mark.parametrize(
    "scope", [[], ["--agent", "hr"], ["--agent", "accounts"], ["--tool", "grant_access"]]
)
def test_a_pause_holds_an_approved_call_until_it_is_lifted(signoff, lite, scope):
    lite.deploy().ask(ONBOARD)
    card = lite.card
    assert "Paused" in signoff("pause", *scope, "--reason", "Audit week").text

    lite.click(MORGAN, "Approve")
    lite.wait()
    assert "Approved by @Morgan" in lite.slack.latest(card).text
    assert "Held" in lite.root.text
    assert done() == ["create_account"]
    assert any("Audit week" in report for report in lite.ops())

    assert "Resumed" in signoff("resume", *scope).text
    lite.wait()
    assert done() == ["create_account", "grant_access", "send_email"]


def test_a_pause_on_one_agent_leaves_the_others_running(signoff, lite):
    assert signoff("pause", "--agent", "hr").text
    lite.deploy().ask("refunds Refund $20 on order A18")
    assert done() == ["issue_refund"]


def test_lifting_one_pause_leaves_another_and_says_so(signoff, lite):
    assert signoff("pause").text
    assert signoff("pause", "--tool", "issue_refund").text
    lite.deploy().ask("refunds Refund $20 on order A18")

    assert "Still paused: tool issue_refund" in signoff("resume").text
    lite.wait()
    assert done() == []


@pytest.mark.parametrize(
    ("command", "told"),
    [
        (["pause", "--tool", "grant_acess"], "grant_access"),
        (["pause", "--agent", "human-resources"], "hr"),
        (["pause", "--agent", "hr", "--tool", "send_email"], "not both"),
        (["resume"], "Paused now: nothing"),
    ],
)
def test_a_pause_that_would_do_nothing_is_refused(signoff, command, told):
    assert told in signoff(*command).refusal


def test_an_empty_name_does_not_lift_the_pause_on_everything(signoff):
    """As when a script passes a variable that isn't set."""
    assert signoff("pause").text
    assert signoff("resume", "--tool", "").refusal
