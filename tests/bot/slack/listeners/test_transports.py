"""Signed HTTP and Socket Mode."""

import json
import os
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from slack_sdk.signature import SignatureVerifier

from signoff import Agent, tool
from signoff.testing import Call
from tests.bot.slack.offers import deploy, gated, offer
from tests.support.scripts import plays
from tests.support.servers import eventually
from tests.support.socket_mode import SocketMode
from tests.support.world import MORGAN, RILEY, SAM

COMMAND = {
    "command": "/signoff",
    "text": "Go",
    "user_id": RILEY,
    "team_id": "T0SANDBOX",
    "channel_id": "C0GENERAL",
    "trigger_id": "1.a",
}


def fetch(url, path, body=None, headers=None):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def post(url, secret, *, age=0, form=COMMAND, added="", headers=None):
    body, timestamp = urlencode(form), str(int(time.time()) - age)
    signature = SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body)
    signed = {
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": timestamp,
        "X-Slack-Signature": signature,
    }
    return fetch(url, "/slack/events", body + added, signed | (headers or {}))[0]


FORGERIES = {
    "wrong secret": {"secret": "another"},
    "changed body": {"added": "0"},
    "stale": {"age": 400},
    "from the future": {"age": -400},
    "no signature": {"headers": {"X-Slack-Signature": ""}},
    "signature not ASCII": {"headers": {"X-Slack-Signature": "v0=é"}},
    "no timestamp": {"headers": {"X-Slack-Request-Timestamp": ""}},
    "timestamp of letters": {"headers": {"X-Slack-Request-Timestamp": "now"}},
}


@pytest.mark.parametrize("forgery", FORGERIES.values(), ids=FORGERIES)
def test_a_request_that_slack_did_not_sign_is_refused(lite, forgery):
    deploy(lite)
    genuine = {"url": lite.slack.request_url, "secret": lite.slack.signing_secret}

    assert post(**genuine | forgery) == 401
    lite.settle()
    assert lite.slack.messages() == []

    assert post(**genuine) == 200
    lite.settle()
    assert len(lite.cards()) == 1


def test_what_is_no_request_of_slacks_is_turned_away(lite):
    url = lite.deploy().slack.request_url

    assert fetch(url, "/slack/events")[0] == 405
    assert post(url, lite.slack.signing_secret, form={"payload": "{"}) == 400


def test_a_wrongly_signed_click_approves_nothing(lite):
    ran = offer(lite)
    lite.slack.signing_secret = "another"

    assert lite.click(MORGAN, "Approve").status == 401
    assert ran == []


@pytest.mark.parametrize("change", [{"ssl_check": "1"}, {"team_id": "T0OUTSIDE"}])
def test_a_certificate_check_or_another_workspaces_command_starts_nothing(lite, change):
    deploy(lite)

    assert post(lite.slack.request_url, lite.slack.signing_secret, form=COMMAND | change) == 200
    lite.settle()
    assert lite.slack.messages() == []


def test_the_health_check_needs_no_signature(world):
    status, body = fetch(world.deploy().slack.request_url, "/healthz")

    assert (status, json.loads(body)["status"]) == (200, "ok")


@pytest.fixture
def socketed(lite):
    """A running process with an app token and no signing secret, and its tool's calls."""
    ran, lite.model.script = [], plays(Call("act", {"amounts": [500]}))
    agent = Agent("clerk", tools=[gated(ran, {"amounts": list[int]})])
    settings = {"SLACK_APP_TOKEN": lite.slack.app_token, "SLACK_SIGNING_SECRET": "", "PORT": "0"}
    with SocketMode(lite.slack) as socket, lite.process(agent, **settings) as service:
        socket.wait_connected()
        yield service, ran


def test_socket_mode_carries_commands_clicks_and_forms(lite, socketed):
    slack, (_, ran) = lite.slack, socketed
    assert "Got it" in slack.command(RILEY, "Go").text
    (card,) = eventually(lite.cards)

    slack.click(SAM, card, "Approve")
    assert "You aren't one of the people" in eventually(lambda: slack.private(SAM))[0].text

    slack.click(MORGAN, card, "Edit")
    eventually(lambda: slack.modal(MORGAN))
    assert list(slack.submit(MORGAN, {"amounts": "[5"}).errors) == ["amounts"]
    slack.submit(MORGAN, {"amounts": "[5]"})

    eventually(lambda: "Done" in lite.root.text and not lite.cards())
    assert ran == [{"amounts": [5]}]


def test_socket_mode_serves_the_health_check_and_takes_no_http_commands(socketed):
    service, _ = socketed

    assert fetch(service.url, "/healthz")[0] == 200
    assert post(service.url, "any") == 401


@pytest.mark.parametrize("value", ["123.456", ""])
def test_another_apps_oauth_variables_leave_the_token_alone_and_reach_tools(
    lite, monkeypatch, value
):
    names = ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET")
    for name in names:
        monkeypatch.setenv(name, value)
    seen = []

    @tool(approval=True)
    def act() -> None:
        seen.extend(map(os.environ.get, names))

    lite.deploy(Agent("clerk", "", [act]), script=plays(Call("act", {}))).ask()
    lite.click(MORGAN, "Approve")

    assert seen == [value, value]
