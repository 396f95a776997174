"""A root message is always true, and is edited only when what it shows changes."""

import pytest
from sqlalchemy import update

from signoff import Approval
from signoff.store.database.tables import Outbox
from signoff.testing import Call
from tests.faults.kit import REFUND, direct, later
from tests.support.world import MORGAN, RILEY


def linger(world):
    """Send all that is owed, however late, and leave the agent's work undone."""
    later(world, 60)
    world.drain()


@pytest.mark.parametrize("from_commits", [False, True])
def test_each_card_and_the_root_are_edited_once_however_long_each_stage_lasts(
    lite, bank, from_commits
):
    bank.deploy(lite, [REFUND], [Call("refund", {"amount": 1})], approval=True)
    if from_commits:
        lite.send_from_commits()
    lite.slack.command(RILEY, "Go")
    for _ in range(2):
        linger(lite)
        assert "In progress" in lite.root.text
        lite.wait(days=3)
        lite.slack.click(MORGAN, lite.card, "Approve")
    linger(lite)
    lite.wait()

    assert "Done" in lite.root.text
    assert [each.edits for each in (lite.root, *lite.replies)] == [1, 1, 1, 0]


def test_a_root_says_who_is_awaited_when_the_card_is_in_another_channel(world, bank):
    bank.deploy(world, approval=Approval([MORGAN], channel="C0FINANCE")).ask()
    assert "Waiting for approval of refund from @Morgan in #finance" in world.root.text

    world.slack.click(MORGAN, *world.cards("C0FINANCE"), "Approve")
    linger(world)

    assert "In progress" in world.root.text


def test_so_does_one_in_direct_messages(lite, bank):
    bank.deploy(lite, approval=Approval([MORGAN])).ask(channel=lite.slack.dm(RILEY))
    assert "Waiting for approval of refund from @Morgan" in direct(lite, RILEY)[0].text


@pytest.mark.parametrize(
    "left", [{"steady_at": None}, {"version": Outbox.version + 1}], ids=["posted", "edited"]
)
def test_a_root_that_an_older_release_drew_is_drawn_again(world, bank, left):
    bank.deploy(world, approval=True).ask()
    root = world.root
    world.service.context.slack.client.chat_update(channel=root.channel, ts=root.ts, text="Waiting")
    with world.database.transaction() as connection:
        connection.execute(update(Outbox).filter_by(kind="root").values(left))

    world.slack.click(MORGAN, world.card, "Approve")
    linger(world)

    assert "In progress" in world.root.text
