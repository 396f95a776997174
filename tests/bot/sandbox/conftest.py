from types import SimpleNamespace

import pytest
from slack_sdk import WebClient

from signoff.bot.sandbox.slack import Ack, Workspace


@pytest.fixture
def slack():
    with Workspace() as workspace:
        yield workspace


@pytest.fixture
def web(slack):
    return WebClient(slack.bot_token, slack.api_url)


@pytest.fixture
def sent(slack):
    """Stands in for an app: keeps the last payload and answers with `reply`."""
    app = SimpleNamespace(payload=None, reply=Ack(200))

    def transport(kind, payload):
        app.payload = payload
        return app.reply

    slack.transport = transport
    return app
