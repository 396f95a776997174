"""What is owed to Slack arrives: in order, at Slack's pace, and as it stands by then."""

import pytest

from signoff import Approval
from signoff.bot.slack.outgoing import sender
from signoff.jobs.outbox.batch import BURST
from signoff.store.database.database import StoreUnavailable
from signoff.store.operations import pauses
from signoff.store.threads import holds
from signoff.testing import Call
from tests.faults.kit import REFUND, direct, later, status
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY

POST, UPDATE = "chat.postMessage", "chat.update"
THREE = [Call("refund", {"amount": amount}) for amount in (1, 2, 3)]


def calls(world, method):
    return [arguments for name, arguments in world.slack.calls if name == method]


def start(world):
    """Post the root and do the agent's work, leaving what follows in the outbox."""
    world.slack.command(RILEY, "Go")
    world.drain()
    world.advance()


def amounts(cards):
    return [int(card.text.partition("amount  ")[2].split()[0]) for card in cards]


def test_a_rate_limited_post_waits_for_retry_after_in_every_process(world, bank):
    bank.deploy(world, approval=True)
    start(world)
    world.slack.fail(POST, retry_after=20)
    world.settle()
    tried = len(calls(world, POST))

    bank.deploy(world, approval=True).wait(19)
    assert (len(calls(world, POST)), world.cards()) == (tried, [])

    world.wait(1)
    assert (len(calls(world, POST)), len(world.cards())) == (tried + 1, 1)


def test_rate_limited_edits_wait_in_every_channel_and_hold_up_no_post(world, bank):
    bank.deploy(world, approval=True).ask()
    card = world.card
    world.slack.fail(UPDATE, retry_after=20)
    before = len(calls(world, UPDATE))

    world.click(MORGAN, "Approve")
    world.ask(channel="C0FINANCE")
    world.wait(19)
    assert len(calls(world, UPDATE)) == before + 1
    assert (world.answer, len(world.cards("C0FINANCE"))) == ("Receipt 1", 1)

    world.wait(1)
    assert "Approved by @Morgan" in world.slack.latest(card).text
    assert "Done" in world.root.text


@pytest.mark.parametrize(
    "fault",
    [{"status": 500}, {"status": 503}, {"error": "internal_error"}, {"retry_after": 2}],
    ids=str,
)
def test_a_failed_post_is_not_overtaken_within_its_thread(world, bank, fault):
    bank.deploy(world, THREE, approval=True)
    start(world)
    world.slack.fail(POST, times=2, **fault)

    world.settle()
    assert world.cards() == []
    world.wait()
    world.wait()

    assert amounts(world.cards()) == [1, 2, 3]


def test_reports_to_the_operators_keep_their_order(lite, bank):
    """Otherwise the last word in the channel is that everything is paused, when it isn't."""
    bank.deploy(lite)
    lite.slack.fail(POST)
    pauses.pause(lite.database, holds.EVERYTHING, "alex")
    pauses.resume(lite.database, holds.EVERYTHING, "alex")

    lite.settle()
    lite.wait()

    assert [text.splitlines()[-1] for text in lite.ops()] == [
        "alex paused everything.",
        "alex resumed everything.",
    ]


def test_a_failing_post_backs_off_and_is_never_given_up(lite, bank):
    bank.deploy(lite)
    lite.slack.fail(POST, times=None)
    lite.ask()
    for _ in range(64):
        lite.wait(1)
    assert len(calls(lite, POST)) == 8  # After 0.5, 1, 2, 4, 8, 16 and 32 seconds.
    assert bank.paid == []  # Nothing runs unseen.

    lite.slack.heal()
    lite.wait(60)
    assert lite.answer == "Receipt 1"


def test_one_threads_failing_post_delays_no_other_thread(world, bank):
    bank.deploy(world, approval=True)
    start(world)
    world.slack.fail(POST)
    world.settle()
    world.ask()
    assert world.card.thread_ts == world.root.ts


@pytest.mark.parametrize("fault", [{"retry_after": 600}, {"status": 500}], ids=str)
def test_one_blocked_channel_delays_no_other(world, bank, fault):
    bank.deploy(world)
    world.slack.fail(POST, times=None, channel="C0FINANCE", **fault)
    world.ask(channel="C0FINANCE")
    world.ask()
    assert (world.answer, world.slack.messages("C0FINANCE")) == ("Receipt 1", [])


def test_each_channel_is_paced_to_a_post_a_second_after_a_burst(world, bank):
    many = [Call("refund", {"amount": amount}) for amount in range(BURST + 3)]
    world.deploy(bank.agent(approval=Approval(batch=False)), script=plays(many), pace=1).ask()
    world.ask(channel="C0FINANCE")

    posted = []
    for _ in range(6):
        posted.append([len(world.slack.messages(each)) for each in ("C0GENERAL", "C0FINANCE")])
        world.wait(1)

    assert posted == [[BURST + more] * 2 for more in (0, 1, 2, 3, 4, 4)]
    assert amounts(world.cards()) == list(range(BURST + 3))


def test_only_the_newest_state_is_sent(world, bank):
    bank.deploy(world, [REFUND], THREE[:1], approval=True).ask()
    root = world.root
    world.slack.fail(UPDATE, times=None)
    world.click(MORGAN, "Approve")
    world.click(MORGAN, "Approve", world.cards()[-1])

    world.slack.heal()
    world.wait(60)

    assert world.root.edits == root.edits + 1
    assert "Done" in world.root.text
    assert [reply.edits for reply in world.replies] == [1, 1, 0]


def test_a_card_withdrawn_before_it_was_posted_never_has_buttons(world, bank):
    bank.deploy(world, approval=True)
    start(world)
    world.ask(f"cancel {world.thread.row.id}")
    assert [(reply.buttons, reply.edits) for reply in world.replies] == [([], 0)]


def during_next(monkeypatch, world, method, action):
    """Do something after a message was drawn and before Slack has it."""
    client = world.service.context.slack.client
    send = getattr(client, method)

    def delayed(**message):
        monkeypatch.setattr(client, method, send)
        action()
        return send(**message)

    monkeypatch.setattr(client, method, delayed)


def test_a_change_made_while_a_card_is_in_flight_follows_it(world, bank, monkeypatch):
    bank.deploy(world, approval=True)
    start(world)
    cancel = f"cancel {world.thread.row.id}"
    during_next(monkeypatch, world, "chat_postMessage", lambda: world.slack.command(RILEY, cancel))
    world.settle()
    assert [(reply.buttons, reply.edits) for reply in world.replies] == [([], 1)]


def test_a_frozen_senders_stale_edit_is_put_right(world, bank, monkeypatch):
    other = world.process(bank.agent())
    bank.deploy(world, approval=Approval([MORGAN], channel="C0FINANCE"))

    def freeze():
        later(world)
        world.slack.command(RILEY, f"cancel {world.thread.row.id}")
        while world.advance(other) + world.drain(other):
            pass
        assert "Cancelled" in world.root.text

    world.slack.command(RILEY, "Go")
    world.drain()
    during_next(monkeypatch, world, "chat_update", freeze)  # It says who is awaited.
    world.settle()

    assert "Cancelled" in world.root.text
    assert world.root.edits == 3


@pytest.mark.parametrize("first", [0, 1])
def test_a_card_posted_twice_is_harmless(world, bank, first):
    bank.deploy(world, approval=True)
    start(world)
    world.slack.fail(POST, drop_reply=True)
    world.settle()
    world.wait()
    twins = world.cards()
    assert len(twins) == 2

    world.click(MORGAN, "Approve", twins[first])
    world.click(FRANKIE, "Approve", twins[1 - first])

    assert bank.paid == [250]
    assert "already approved by @Morgan" in world.told(FRANKIE)
    assert world.cards() == []


def test_a_root_posted_twice_starts_one_thread(world, bank):
    world.slack.fail(POST, drop_reply=True)
    bank.deploy(world).ask()
    world.wait()
    assert (bank.paid, world.answer) == ([250], "Receipt 1")


@pytest.mark.parametrize("channel", ["C0FINANCE", "C0PRIVATE", "C0MISSING", "C0OPS"])
def test_an_undeliverable_card_reaches_approvers_requester_and_admins(world, bank, channel):
    if channel in ("C0FINANCE", "C0OPS"):
        world.slack.archive(channel)
    bank.deploy(world, approval=Approval([MORGAN], channel=channel)).ask()

    assert ["can't be sent" in reply.text for reply in world.replies] == [True]
    assert RILEY in world.replies[0].pings
    to_admins = world.ops() + [message.text for message in direct(world, ADMIN)]
    assert ["can't be sent" in text for text in to_admins] == [True]
    (card,) = direct(world, MORGAN)
    world.click(MORGAN, "Approve", card)
    assert bank.paid == [250]
    assert world.slack.latest(card).buttons == []


def test_a_card_that_nobody_can_be_sent_is_reported_and_not_retried(lite, bank):
    lite.slack.fail(POST, times=None, channel=MORGAN, error="messages_tab_disabled")
    bank.deploy(lite, approval=Approval([MORGAN], channel="C0PRIVATE")).ask()
    tried = len(calls(lite, POST))
    lite.wait(days=1)

    for text in (lite.replies[-1].text, lite.ops()[-1]):
        assert "can't be sent to @Morgan" in text
    assert (len(calls(lite, POST)), bank.paid) == (tried, [])


def test_a_thread_whose_channel_is_archived_goes_on_in_direct_messages(world, bank):
    bank.deploy(world, approval=True)
    start(world)
    world.slack.archive("C0GENERAL")
    world.settle()

    world.click(FRANKIE, "Approve", *direct(world, FRANKIE))

    notice, answer = direct(world, RILEY)
    assert "is_archived" in notice.text
    assert (answer.text, bank.paid) == ("Receipt 1", [250])


def test_a_request_where_the_bot_cannot_post_runs_nothing_and_says_why(world, bank):
    bank.deploy(world).ask(channel="C0PRIVATE")
    assert "nothing was started" in world.told(RILEY)
    assert (status(world), bank.paid, world.model.requests) == ("cancelled", [], [])


@pytest.mark.parametrize("fault", [{"status": 500}, {"retry_after": 5}], ids=str)
def test_a_long_answer_arrives_whole_and_in_order_through_a_fault(world, bank, fault):
    lines = [f"Line {number} {'x' * 200}" for number in range(200)]
    world.deploy(bank.agent(), script=lambda turn: "\n\n".join(lines))
    start(world)
    world.drain()
    assert len(world.replies) == 1

    world.slack.fail(POST, **fault)
    world.settle()
    world.deploy(bank.agent()).wait()

    assert len(world.replies) > 2
    assert " ".join(reply.text for reply in world.replies).split() == " ".join(lines).split()


def test_an_outage_while_a_card_is_drawn_is_a_warning_and_the_card_follows(
    lite, bank, monkeypatch, caplog
):
    def outage(*_):
        raise StoreUnavailable(OSError("connection refused"), False)

    with monkeypatch.context() as patch:
        patch.setattr(sender, "delegates", outage)
        bank.deploy(lite, approval=True).ask()
    assert lite.cards() == []
    assert [(it.levelname, it.exc_info) for it in caplog.records if "waits" in it.msg] == [
        ("WARNING", None)
    ]
    assert "ERROR" not in caplog.text

    later(lite, seconds=1)
    lite.settle()
    assert len(lite.cards()) == 1
