from functools import cache

import pytest

from tests.agents.mcp.conftest import servers_are_closed, stdio  # noqa: F401
from tests.client.mcp.kit import RawSession, Session, Shop, laptop_token


@pytest.fixture
def shop(lite):
    shop = Shop()
    lite.deploy(shop.agent)
    return shop


@pytest.fixture
def connect(lite):
    """Opens sessions that share one token. No test of them may reach a model."""
    sessions, token = [], cache(lambda: laptop_token(lite))

    def connect(*words, url=None, **options):
        sessions.append(Session(url or lite.url, token(), *words, tick=lite.settle, **options))
        return sessions[-1]

    def raw():
        sessions.append(RawSession(lite.url, token()))
        return sessions[-1]

    connect.raw = raw
    yield connect
    for session in sessions:
        session.close()
    assert lite.model.requests == []
