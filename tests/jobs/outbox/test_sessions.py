"""One client session is one Slack thread, whose root is posted when a call first needs it."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from sqlalchemy import update

from signoff import Agent, Approval, ToolContext, tool
from signoff.bot.slack.outgoing.status_line import StatusLine
from signoff.store.database.tables import JournalEntry
from signoff.store.threads import deliveries, journals
from tests.support.client_calls import FOLDER, Laptop, deploy
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM, Crash

GENERAL, FINANCE, POST = "C0GENERAL", "C0FINANCE", "chat.postMessage"


def roots(world, channel=GENERAL):
    return [each for each in world.slack.messages(channel) if not each.thread_ts]


def row(world, thread_id):
    return journals.load(world.database, thread_id).row


def posted(world):
    """All but the operators' news of the token."""
    return [each for each in world.slack.messages() if each.channel != "C0OPS"]


def direct(world, user):
    return world.slack.messages(f"D{user[1:]}")


def unsent(laptop, *commands):
    """Calls whose cards are owed, and not yet posted."""
    with patch.object(laptop.world, "drain", list):
        return [laptop.shell(each) for each in commands]


def test_a_sessions_calls_share_one_root_and_each_links_to_its_own_card(world):
    laptop = Laptop(deploy(world))
    calls = [*unsent(laptop, "git push one", "git push two"), laptop.shell("git push three")]

    (root,) = roots(world)
    for named in ("Claude Code", "@Riley", FOLDER, "laptop"):
        assert named in root.text
    assert world.replies == world.cards()
    for thread_id, card in zip(calls, world.cards(), strict=True):
        assert thread_id in card.text
        assert row(world, thread_id).link == f"{card.link}?thread_ts={root.ts}"

    world.click(MORGAN, "Approve", world.cards()[1])
    assert [row(world, each).status for each in calls] == ["waiting", "done", "waiting"]
    assert len(world.replies) == 3
    assert root.ts not in [sent["ts"] for name, sent in world.slack.calls if name == "chat.update"]


def test_another_session_client_or_token_has_a_root_of_its_own(lite):
    laptop = Laptop(deploy(lite))
    laptop.shell()
    laptop.shell(session="second")
    laptop.shell(client="codex")
    Laptop(lite, "desktop").shell()

    assert [len(lite.slack.replies(each)) for each in roots(lite)] == [1, 1, 1, 1]


def test_an_ungated_mcp_call_costs_no_message_and_no_status_line(world, bank):
    laptop = Laptop(deploy(world, bank.agent()))
    bank.then(StatusLine(world.service.context.slack, world.service.runtime.heartbeat).refresh_once)
    laptop.mcp("billing", "refund", amount=1)  # The requester's rights are looked up once.
    world.slack.calls.clear()

    thread_id = laptop.mcp("billing", "refund", amount=2)

    assert laptop.collect("mcp", thread_id)["text"] == "Receipt 2"
    assert (world.slack.calls, posted(world)) == ([], [])


def test_a_gated_mcp_call_posts_its_card_and_neither_its_result_nor_a_status_line(lite, bank):
    laptop = Laptop(deploy(lite, bank.agent(approval=True)))
    bank.then(StatusLine(lite.service.context.slack, lite.service.runtime.heartbeat).refresh_once)
    laptop.mcp("billing", "refund", amount=1)
    lite.click(MORGAN, "Approve")

    (card,) = lite.replies
    assert (bank.paid, "Approved by @Morgan" in card.text) == ([1], True)
    assert "assistant.threads.setStatus" not in dict(lite.slack.calls)


@pytest.mark.parametrize("channels", [[GENERAL], []], ids=["in a channel", "in direct messages"])
def test_a_tools_file_brings_the_root_and_goes_under_it(lite, channels):
    @tool
    def report(ctx: ToolContext) -> str:
        ctx.post_file("report.csv", b"a,b")
        return "Posted."

    Laptop(deploy(lite, Agent("books", tools=[report])), channels=channels).mcp("books", "report")

    root, file = posted(lite)
    assert (file.thread_ts, lite.slack.uploads()[-1].content) == (root.ts, b"a,b")


def test_two_processes_with_calls_of_one_session_post_one_root(world):
    laptop = Laptop(deploy(world))
    unsent(laptop, *(f"git push {number}" for number in range(6)))
    other = world.process(SIGNOFF_HOOKS="hooks.toml")
    world.slack.fail(POST, delay=0.2)

    with ThreadPoolExecutor() as pool:
        list(pool.map(world.drain, [world.service, other] * 2))
    world.settle()

    assert (len(roots(world)), len(world.replies)) == (1, 6)


def test_a_crash_before_the_root_is_recorded_loses_no_card_and_splits_no_session(world):
    laptop = Laptop(deploy(world))
    unsent(laptop, "git push one", "git push two")
    with patch.object(deliveries, "sent_session_root", side_effect=Crash), pytest.raises(Crash):
        world.drain()
    world.wait()

    assert [len(world.slack.replies(each)) for each in roots(world)] == [0, 2]


def test_a_root_waits_out_an_outage_and_a_rate_limit(lite):
    laptop = Laptop(deploy(lite))
    lite.slack.fail(POST, status=503)
    lite.slack.fail(POST, status=429, retry_after=5)
    laptop.shell()
    lite.wait()
    lite.wait()

    assert lite.replies == [lite.card]
    assert len(roots(lite)) == 1


def test_a_deleted_root_is_replaced_once_for_all_later_calls(world):
    laptop = Laptop(deploy(world))
    laptop.shell("git push one")
    for message in world.slack.messages():
        del world.slack.timeline[message.ts]

    laptop.shell("git push two")
    laptop.shell("git push three")

    assert "thread_not_found" in world.slack.refusals.pop()
    assert (len(roots(world)), len(world.replies)) == (1, 2)


def test_a_channel_that_takes_no_replies_does_not_fill_with_roots(lite):
    laptop = Laptop(deploy(lite))
    laptop.shell("git push one")
    client = lite.service.context.slack.client
    post = client.chat_postMessage

    def refusing_replies(**message):
        if message["thread_ts"]:
            lite.slack.fail(POST, error="cannot_reply_to_message")
        return post(**message)

    with patch.object(client, "chat_postMessage", refusing_replies):
        laptop.shell("git push two")

    assert len(roots(lite)) <= 3  # One more for the card, and one for the note about it.
    assert "git push two" in direct(lite, MORGAN)[0].text


@pytest.mark.parametrize("requesters", [[RILEY], []])
def test_where_the_channel_refuses_the_root_the_card_goes_to_its_approvers(lite, requesters):
    laptop = Laptop(deploy(lite), channels=["C0PRIVATE"], requesters=requesters)
    thread_id = laptop.shell()

    lite.click(MORGAN, "Approve", *direct(lite, MORGAN))

    assert laptop.collect("hooks", thread_id)["status"] == "approved"
    assert "goes to its approvers directly" in lite.ops()[-1]


def test_a_gates_own_channel_gets_the_card_and_its_link_and_the_session_no_root(lite):
    thread_id = Laptop(deploy(lite, approval=f'{{ channel = "{FINANCE}" }}')).shell()

    (card,) = posted(lite)
    assert (card.channel, row(lite, thread_id).link) == (FINANCE, card.link)


def test_reminders_and_escalations_go_under_the_root_and_link_to_their_call(lite):
    gate = f'{{ remind_after = "1h", escalate_after = "2h", escalate_to = ["{SAM}"] }}'
    thread_id = Laptop(deploy(lite, approval=gate)).shell()
    lite.wait(minutes=61)
    lite.wait(minutes=61)

    card, reminder, escalation = lite.replies
    assert ("Reminder" in reminder.text, "Escalated to @Sam" in escalation.text) == (True, True)
    assert all(card.link in str(each.blocks) for each in (reminder, escalation))
    lite.click(SAM, "Approve", direct(lite, SAM)[0])
    assert row(lite, thread_id).status == "done"


def test_a_private_sessions_cards_go_to_its_approvers_and_nowhere_else(world):
    laptop = Laptop(deploy(world), channels=[])
    thread_id = laptop.shell()

    assert posted(world) == [*direct(world, MORGAN), *direct(world, FRANKIE)]
    world.click(MORGAN, "Approve", *direct(world, MORGAN))
    assert laptop.collect("hooks", thread_id)["status"] == "approved"


def test_whoever_may_approve_their_own_private_calls_has_them_in_one_thread(world):
    gate = f'{{ approvers = ["{RILEY}", "{MORGAN}"], allow_self = true, remind_after = "1h" }}'
    laptop = Laptop(deploy(world, approval=gate), channels=[])
    unsent(laptop, "git push one", "git push two")
    laptop.shell("git push three")
    world.wait(minutes=61)

    root, *replies = direct(world, RILEY)
    assert [each.thread_ts for each in replies] == [root.ts] * 6
    assert len(world.cards(f"D{MORGAN[1:]}")) == 3


def test_a_private_calls_second_gate_reaches_its_approvers(lite, bank):
    gates = [Approval([RILEY], allow_self=True), Approval([MORGAN])]
    Laptop(deploy(lite, bank.agent(approval=gates)), channels=[]).mcp("billing", "refund", amount=5)

    lite.click(RILEY, "Approve", direct(lite, RILEY)[1])
    lite.click(MORGAN, "Approve", *direct(lite, MORGAN))

    assert bank.paid == [5]


def test_a_cards_link_finds_and_cancels_its_own_call_and_the_roots_guesses_none(lite):
    laptop = Laptop(deploy(lite))
    first, second = laptop.shell("git push one"), laptop.shell("git push two")

    lite.ask(f"thread {row(lite, first).link}", ADMIN)
    assert (first in lite.told(ADMIN), second in lite.told(ADMIN)) == (True, False)
    lite.ask(f"cancel {lite.root.link}")
    assert "several requests" in lite.told(RILEY)
    lite.ask(f"cancel {row(lite, second).link}")
    assert first in lite.card.text


@pytest.mark.parametrize("user", [RILEY, MORGAN])
@pytest.mark.parametrize("channel", [None, FINANCE])
def test_a_mention_under_a_call_is_told_that_it_reaches_nobody(lite, bank, user, channel):
    laptop = Laptop(deploy(lite, bank.agent(approval=Approval(channel=channel))))
    thread_id = laptop.mcp("billing", "refund", amount=5)
    top = posted(lite)[0]
    lite.say("Looking", SAM, thread=top, channel=top.channel)

    lite.say("@Signoff yes, go ahead", user, thread=top, channel=top.channel)

    assert "don't reach that client" in lite.told(user)
    assert (lite.thread.row.id, lite.model.requests, bank.paid) == (thread_id, [], [])


def test_an_agent_that_is_named_in_a_sessions_thread_has_a_conversation_of_its_own(lite, bank):
    laptop = Laptop(deploy(lite, bank.agent()))
    call = laptop.shell()
    lite.say("@Signoff billing Is this safe?", thread=lite.root)
    conversation = lite.thread.row.id
    laptop.shell("git push again")

    lite.say("@Signoff And this one?", thread=lite.root)

    assert conversation != call
    assert journals.load(lite.database, conversation).state.info.follow_up == "And this one?"
    assert len(roots(lite)) == 1


def test_a_process_that_cannot_read_a_call_sends_the_rest_and_leaves_the_root_to_others(lite, bank):
    (thread_id,) = unsent(Laptop(deploy(lite, bank.agent())), "git push")

    def written_in_format(version):
        with lite.database.transaction() as connection:
            entries = update(JournalEntry).filter_by(thread_id=thread_id)
            connection.execute(entries.values(version=version))

    written_in_format(99)
    lite.ask()
    assert lite.answer
    written_in_format(1)
    lite.wait(1)

    assert lite.replies == [lite.card]


def test_a_call_that_a_grant_approves_has_a_notice_which_names_its_token(lite):
    laptop = Laptop(deploy(lite, approval='{ grants = { longest = "1h" } }'))
    laptop.shell()
    lite.click(MORGAN, "Allow…")
    lite.submit(MORGAN)

    thread_id = laptop.shell(session="second")

    (notice,) = lite.replies
    assert ("The grant" in notice.text, "laptop" in notice.text) == (True, True)
    assert row(lite, thread_id).link.startswith(notice.link)
