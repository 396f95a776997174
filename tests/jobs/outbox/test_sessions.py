"""One client session is one Slack thread, whose root is posted when a call first needs it."""

import pytest

from signoff.store.threads import journals
from tests.support.client_calls import Laptop
from tests.support.world import MORGAN

GENERAL = "C0GENERAL"


@pytest.fixture
def laptop(world):
    return Laptop(world.deploy())


def roots(world, channel=GENERAL):
    return [each for each in world.slack.messages(channel) if not each.thread_ts]


def row(world, thread_id):
    return journals.load(world.database, thread_id).row


def test_a_sessions_calls_share_one_root_and_each_links_to_its_own_card(world, laptop):
    calls = [laptop.shell(f"git push origin {name}", settle=False) for name in ("one", "two")]
    world.settle()
    calls.append(laptop.shell("git push origin three"))

    (root,) = roots(world)
    for named in ("Claude Code", "@Riley", "/home/riley/app", "laptop"):
        assert named in root.text
    assert world.replies == world.cards()
    for thread_id, card in zip(calls, world.cards(), strict=True):
        assert thread_id in card.text
        assert row(world, thread_id).link == f"{card.link}?thread_ts={root.ts}"

    world.click(MORGAN, "Approve", world.cards()[1])
    assert [row(world, each).status for each in calls] == ["waiting", "done", "waiting"]
    assert len(world.replies) == 3
