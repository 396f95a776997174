"""When Slack's limit on edits is reached, decided cards go first, and the rest still get a turn."""

import pytest

from signoff.bot.sandbox.slack.webapi import methods
from signoff.store.threads import edit_limits
from tests.support.world import MORGAN

CHANNELS = ["C0GENERAL", "C0FINANCE", "C0LEGAL"]


@pytest.fixture
def slow(world, bank, monkeypatch):
    """Slack takes two edits a minute, and one of the rest is promoted in each."""
    update = methods.METHODS["chat.update"]
    monkeypatch.setitem(methods.METHODS, "chat.update", update._replace(per_minute=2))
    monkeypatch.setattr(edit_limits, "PROMOTED_AT_ONCE", 1)
    bank.deploy(world.send_from_commits(), approval=True).limit_rates()
    return world


def cycle(world, channel):
    world.ask(channel=channel)
    world.click(MORGAN, "Approve", world.cards(channel)[-1])


def edited(world):
    """How many cards, and how many roots."""
    messages = [each for channel in CHANNELS for each in world.slack.messages(channel)]
    are_roots = [not each.thread_ts for each in messages if each.edits]
    return are_roots.count(False), are_roots.count(True)


def test_decided_cards_go_before_older_edits_in_every_channel(slow, monkeypatch):
    monkeypatch.setattr(edit_limits, "PROMOTED_AT_ONCE", 0)
    for channel in ["C0GENERAL"] * 3 + CHANNELS[1:]:
        cycle(slow, channel)

    progress = [edited(slow)]
    for _ in range(4):
        slow.wait(61)
        progress.append(edited(slow))

    assert progress == [(1, 1), (3, 1), (5, 1), (5, 3), (5, 5)]


def test_roots_get_a_share_though_cards_alone_would_fill_the_limit(slow):
    for _ in range(4):
        for _ in range(2):
            cycle(slow, "C0GENERAL")
        slow.wait(61)

    assert slow.cards()
    assert edited(slow) == (6, 4)
