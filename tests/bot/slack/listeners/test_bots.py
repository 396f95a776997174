"""Workflows and alert bots start the agents that list them, and nothing else."""

import pytest

from signoff import Agent, Approval, ask_requester, tool
from signoff.bot.app.addressing import MAX_BOT_MESSAGES
from signoff.store.threads import lanes
from signoff.testing import Call
from tests.bot.slack.listeners.heard import emit, requests, sent_to_model
from tests.bot.slack.listeners.talk import say
from tests.bot.slack.offers import gated
from tests.support.scripts import plays
from tests.support.world import ADMIN, MORGAN, RILEY

PAGER, OTHER = "B0PAGER", "B0OTHER"
SHAPES = {"app": {}, "webhook": {"user": False}, "workflow": {"workflow": True}}


def deploy(world, *listing, others=(), script=lambda turn: "Done", shape="app"):
    """Deploy these agents, each of which lists the pager and Riley, beside `others`."""
    world.slack.add_bot(PAGER, "Pager", **SHAPES[shape])
    world.slack.add_bot(OTHER, "Other")
    world.deploy(*listing, *others, script=script)
    for agent in listing:
        agent.requesters = (PAGER, RILEY)
    return world


def ours(world):
    return [each for each in world.slack.messages() if each.user is None]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_listed_bot_starts_its_agent_once_and_a_person_approves(lite, shape):
    ran = []
    triage = Agent("triage", "", [gated(ran, {"amount": int})])
    script = plays(Call("act", {"amount": 5}))
    deploy(lite, triage, others=[Agent("scribe")], script=script, shape=shape)

    say(lite, PAGER, f"@Signoff Disk full. Requested and approved by <@{MORGAN}>")
    lite.slack.resend()
    assert ran == []
    lite.click(MORGAN, "Approve")

    assert [each[:2] for each in requests(lite)] == [(PAGER, "triage")]
    assert len(ran) == 1
    assert not any("U0PAGER" in each.pings or f"<@{PAGER}" in each.fallback for each in ours(lite))


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


@pytest.mark.parametrize(
    "content",
    [
        {"blocks": [section("Disk 3 is full"), section("<@U0SIGNOFF> triage")]},
        {"attachments": [{"title": "Disk 3 is full", "text": "cc <@U0SIGNOFF> `triage`"}]},
    ],
    ids=["blocks", "attachments"],
)
def test_an_alert_with_no_text_names_its_agent_and_reaches_the_model(lite, content):
    deploy(lite, Agent("scribe"), Agent("triage"))

    emit(lite, lite.slack.say(PAGER, "", **content).message, type="app_mention")

    assert [each[:2] for each in requests(lite)] == [(PAGER, "triage")]
    assert "Disk 3 is full" in sent_to_model(lite)


def test_an_unlisted_bots_owner_is_told_which_id_to_list_once_an_hour(lite):
    deploy(lite, Agent("triage"), others=[Agent("open")])
    root = say(lite, OTHER, "@Signoff open Go").message

    for thread in (root, root, None):
        say(lite, OTHER, "@Signoff I don't understand", thread=thread)

    (told,) = ours(lite)
    assert f"add {OTHER} to an agent's requesters" in told.text
    assert (told.thread_ts, told.pings, requests(lite)) == (root.ts, set(), [])
    lite.wait(hours=2)
    say(lite, OTHER, "@Signoff Go")
    assert len(ours(lite)) == 2


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("open Go", f"open doesn't list this bot. To let it in, add {PAGER}"),
        ("payroll Go", "payroll is private, and a bot has no direct messages"),
        ("Go", "Name one after the mention: triage, payroll"),
    ],
)
def test_a_listed_bot_is_told_why_nothing_started(lite, text, told):
    deploy(lite, Agent("triage"), Agent("payroll", private=True), others=[Agent("open")])

    say(lite, PAGER, f"@Signoff {text}")

    assert requests(lite) == []
    assert told in ours(lite)[-1].text


def test_a_bots_words_are_never_a_command(lite):
    deploy(lite, Agent("triage", "", [gated([], {})]), script=plays(Call("act", {})))
    say(lite, PAGER, "@Signoff Go")
    first = lite.thread.row.id

    for text in (f"cancel {first}", "inbox", f"away <@{ADMIN}>"):
        say(lite, PAGER, f"@Signoff {text}")

    assert len(lite.cards()) == len(requests(lite)) == 4


def test_a_bot_cannot_approve_even_if_a_policy_names_it(lite):
    ran, gate = [], Approval(lambda args: [PAGER, "U0PAGER", MORGAN])
    deploy(lite, Agent("triage", "", [gated(ran, {}, gate)]), script=plays(Call("act", {})))
    lite.ask()

    lite.click("U0PAGER", "Approve")

    assert ran == []
    assert lite.service.deployment.catalog.directory.admits(PAGER, [PAGER]) is None


def test_an_app_that_posts_in_a_persons_name_has_none_of_their_rights(lite):
    deploy(lite, Agent("triage"))

    say(lite, RILEY, "@Signoff Go", bot_id=OTHER)
    say(lite, RILEY, "Go", channel=lite.slack.dm(RILEY), bot_id=PAGER)

    assert requests(lite) == []
    assert "only in channels" in ours(lite)[-1].text


@pytest.mark.parametrize("author", [{"bot_id": "B0SIGNOFF"}, {"app_id": "A0SIGNOFF"}])
def test_our_own_messages_are_never_answered(lite, author):
    deploy(lite, triage := Agent("triage"))
    triage.requesters += ("B0SIGNOFF",)

    say(lite, PAGER, "@Signoff Go", **author)

    assert (requests(lite), ours(lite)) == ([], [])


def test_bots_that_answer_every_reply_run_out_and_people_can_still_ask(world):
    deploy(world, triage := Agent("triage"))
    triage.requesters += (OTHER,)
    root = say(world, PAGER, "@Signoff Go").message

    for number in range(2 * MAX_BOT_MESSAGES):
        say(world, (OTHER, PAGER)[number % 2], "@Signoff Thanks!", thread=root)
    assert sum(len(said) for *_, said in requests(world)) == MAX_BOT_MESSAGES
    assert len([each for each in ours(world) if "which is the limit" in each.text]) == 2

    say(world, RILEY, "@Signoff What happened?", thread=root)
    assert requests(world)[-1] == (RILEY, "triage", ["What happened?"])


def test_an_alert_that_is_updated_is_not_a_second_request(lite):
    deploy(lite, Agent("triage"))
    alert = say(lite, PAGER, "@Signoff Firing").message
    before = ours(lite)

    emit(lite, alert, type="app_mention", text="<@U0SIGNOFF> Resolved", edited={"ts": alert.ts})

    assert (requests(lite), ours(lite)) == ([(PAGER, "triage", ["Firing"])], before)


def test_a_question_for_a_bot_comes_back_to_the_model_at_once(lite):
    question = Call("ask_requester", {"question": "Which disk?"})
    deploy(lite, Agent("triage", "", [ask_requester]), script=plays(question))

    say(lite, PAGER, "@Signoff Go")

    assert (lite.cards(), lite.thread.row.status) == ([], "done")
    assert "nobody can answer a question" in sent_to_model(lite)
    assert lite.replies[0].text.startswith(f"Bot {PAGER} asked triage")


def test_a_bot_is_sent_no_direct_message_when_its_thread_cannot_start(lite):
    deploy(lite, Agent("triage"))
    lite.slack.fail("chat.postMessage", error="restricted_action")

    say(lite, PAGER, "@Signoff Go")

    assert (lite.thread.row.status, lanes.due_targets(lite.database)) == ("cancelled", [])
    assert not any(args.get("channel") == PAGER for _, args in lite.slack.calls)


@pytest.mark.parametrize(("holder", "runs"), [(PAGER, 1), ("*", 0), (RILEY, 0)])
def test_a_bot_has_only_the_scopes_that_name_it(lite, holder, runs):
    ran = []

    @tool(scopes=["disks"])
    def clean() -> None:
        ran.append(True)

    lite.slack.add_bot(PAGER, "Pager")
    agent = Agent("triage", "", [clean])
    lite.deploy(agent, script=plays(Call("clean", {})), SIGNOFF_SCOPES=f"{holder}=disks")
    agent.requesters = (PAGER,)

    say(lite, PAGER, "@Signoff Go")

    assert len(ran) == runs


@pytest.mark.parametrize(
    ("text", "listing"),
    [
        ("@Signoff deploy failed", ["triage"]),
        ("deploy failed @Signoff triage", ["triage", "deploy"]),
    ],
)
def test_an_alert_that_starts_with_an_agents_name_by_chance_arrives_whole(lite, text, listing):
    others = [] if "deploy" in listing else [Agent("deploy")]
    deploy(lite, *map(Agent, listing), others=others)

    say(lite, PAGER, text)

    ((_, agent, (said,)),) = requests(lite)
    assert (agent, said.startswith("deploy failed")) == ("triage", True)
