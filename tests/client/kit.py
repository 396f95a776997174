"""A World that the client can reach, and people who answer while it waits."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from signoff import Approval
from tests.bot.http.kit import POLICIES, serve
from tests.support.api import new_token
from tests.support.servers import eventually
from tests.support.world import MORGAN

PAGE = (Path(__file__).parents[2] / "docs" / "client.md").read_text("utf-8")


def example(language):
    """The page's one block of this kind."""
    (code,) = re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    return code


@pytest.fixture
def office(lite, monkeypatch):
    named = {"deploy": [Approval()], "refunds": [Approval()]}
    serve(lite).service.deployment.catalog.policies = POLICIES | named
    monkeypatch.setenv("SIGNOFF_URL", lite.url)
    monkeypatch.setenv("SIGNOFF_TOKEN", new_token(lite, "approvals", channels=["C0GENERAL"]))
    return lite


def next_card(world):
    def cards():
        world.settle()
        return world.cards()

    return eventually(cards, 60, "a card")[0]


def approve(world):
    world.click(MORGAN, "Approve")


@contextmanager
def meanwhile(world, act=approve):
    """Acts once there is a card, from another thread. It gives a future of the card's text."""

    def person():
        text = next_card(world).text
        act(world)
        return text

    with ThreadPoolExecutor(1) as pool:
        yield (shown := pool.submit(person))
        shown.result()


def is_withdrawn(world):
    world.settle()
    return world.thread.row.status == "cancelled" and world.cards() == []
