"""What the tests of the Slack stand-in share."""

from contextlib import contextmanager

import pytest
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_sdk.errors import SlackApiError

from signoff.bot.http.server import Server
from tests.support.socket_mode import SocketMode


def plain(text):
    return {"type": "plain_text", "text": text}


def error_of(call, *args, **arguments):
    with pytest.raises(SlackApiError) as raised:
        call(*args, **arguments)
    return raised.value.response["error"]


@contextmanager
def connected(slack, app, transport, on_envelope=lambda envelope: None):
    """Connects a Bolt app over "http" or "socket". `on_envelope` runs before Bolt's listeners."""
    if transport == "http":
        server = Server(SlackRequestHandler(app)).start()
        slack.request_url = f"{server.url}/slack/events"
        yield
        server.stop()
    else:
        with SocketMode(slack) as peer:
            handler = SocketModeHandler(app, slack.app_token)
            handler.client.socket_mode_request_listeners.insert(
                0, lambda client, envelope: on_envelope(envelope)
            )
            handler.connect()
            peer.wait_connected()
            yield
        handler.close()
