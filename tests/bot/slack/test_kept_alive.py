"""Calls to Slack share connections, and none is sent again because of that."""

import os
import ssl
import subprocess
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import SHUT_RDWR

import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from signoff.bot.config.settings import Settings
from signoff.bot.slack import kept_alive
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of, retry_after


class Handler(BaseHTTPRequestHandler):
    """Slack, or a proxy with Slack behind it. Each request takes the next of `server.script`."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append((self.connection, self.path, self.headers))
        step = self.server.script.pop(0) if self.server.script else {}
        if callable(step):
            self.close_connection = True
            step()
            return
        body = step.pop("body", b'{"ok": true}')
        self.send_response(step.pop("status", 200))
        for name, value in {"Content-Length": len(body), **step}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        self.server.heard.append((self.connection, self.path, self.headers))
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inside:
            Handler(inside, self.client_address, self.server)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(kept_alive, "IDLE_SECONDS", 600)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.bodies, server.script = [], [], []
        server.handle_error = lambda *_: None
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def slack_at(server, scheme="http"):
    return Slack(Settings(slack_bot_token="xoxb-1", slack_api_url=f"{scheme}://{server.host}/api"))


def post(slack):
    return slack.client.chat_postMessage(channel="C1", text="Hello")


def connections(server):
    """For each request, the number of the connection that it came on."""
    used = [connection for connection, _, _ in server.heard]
    return [list(dict.fromkeys(used)).index(each) for each in used]


def test_posts_look_ups_and_refusals_share_a_connection(server):
    slack, server.script = slack_at(server), [{}, {"status": 429, "Retry-After": 7}]

    post(slack)
    with pytest.raises(SlackApiError) as refusal:
        post(slack)
    slack.quick_client.users_info(user="U1")

    assert retry_after(refusal.value) == 7
    assert connections(server) == [0, 0, 0]


@pytest.mark.filterwarnings("ignore:assistant.threads.setStatus")
def test_it_sends_and_raises_what_the_sdk_would(server):
    def calls_of(client):
        server.heard, server.bodies = [], []
        more = b'{"ok": true, "response_metadata": {"next_cursor": "2"}}'
        server.script = [{"body": more}, *[{}] * 5, {"status": 502, "body": b"<p>Bad gateway</p>"}]
        assert len(list(client.conversations_members(channel="C1", limit=1))) == 2
        client.users_info(user="U1")
        client.chat_postMessage(channel="C1", text="Grüße", thread_ts=None, unfurl_links=False)
        client.chat_update(channel="C1", ts="1.2", text="Hi", blocks=[{"type": "divider"}])
        client.assistant_threads_setStatus(channel_id="C1", thread_ts="1.2", status="")
        with pytest.raises(SlackApiError) as page:
            client.users_info(user="U1")
        sent = [(path, {**it, "Connection": ""}) for _, path, it in server.heard]
        return sent, server.bodies, page.value.response.status_code, cause_of(page.value)

    ours = slack_at(server).client
    assert calls_of(ours) == calls_of(WebClient(ours.token, ours.base_url, retry_handlers=[]))


@pytest.mark.parametrize("why", ["hung up", "said that it would", "idle"])
def test_a_post_avoids_a_connection_that_may_be_stale(server, monkeypatch, why):
    slack, server.script = slack_at(server), [{"Connection": "close"}] * why.startswith("said")
    post(slack)
    if why == "hung up":
        server.heard[0][0].shutdown(SHUT_RDWR)
    elif why == "idle":
        monkeypatch.setattr(kept_alive, "IDLE_SECONDS", 0)

    assert post(slack)["ok"]
    assert connections(server) == [0, 1]


def test_a_post_whose_reply_is_lost_fails_and_is_not_sent_again(server):
    slack, server.script = slack_at(server), [{}, lambda: None]
    post(slack)

    with pytest.raises(NETWORK_ERRORS):
        post(slack)
    assert connections(server) == [0, 0]
    assert post(slack)["ok"]


def test_what_is_tried_only_once_gets_a_new_connection(server):
    post(slack := slack_at(server))
    slack.client.chat_postEphemeral(channel="C1", user="U1", text="Hello")

    assert connections(server) == [0, 1]


def test_a_look_up_has_its_own_timeout_and_a_hung_call_holds_up_no_other(server):
    slack, is_hung, over = slack_at(server), threading.Event(), threading.Event()
    server.script = [{}, lambda: (is_hung.set(), over.wait(30)), {}, lambda: over.wait(30)]
    slack.client.timeout, slack.quick_client.timeout = 60, 0.05
    post(slack)

    with ThreadPoolExecutor(1) as other:
        other.submit(post, slack)
        assert is_hung.wait(30)
        post(slack)
        with pytest.raises(TimeoutError):
            slack.quick_client.users_info(user="U1")
        over.set()
    assert connections(server)[:3] == [0, 0, 1]


def test_a_plain_address_goes_through_the_proxy_too(server, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://{server.host}")
    post(slack_at(server))

    assert server.heard[0][1] == f"http://{server.host}/api/chat.postMessage"


def test_a_tunnel_is_verified_and_kept_and_each_end_gets_only_its_own_secret(server, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
    subprocess.run(f"{make} {files}".split(), check=True, capture_output=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain("cert.pem", "key.pem")
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{server.host}")
    server.host = f"localhost:{server.server_port}"
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        post(slack_at(server, "https"))
    server.heard.clear()

    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    post(slack := slack_at(server, "https"))
    post(slack)

    heard = [(path, it["Proxy-Authorization"], it["Authorization"]) for _, path, it in server.heard]
    assert heard == [
        (server.host, f"Basic {b64encode(b'me:secret').decode()}", None),
        *[("/api/chat.postMessage", None, "Bearer xoxb-1")] * 2,
    ]

    server.heard, server.socket = [], server.tls.wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("no_proxy", "localhost")
    post(slack_at(server, "https"))
    assert [path for _, path, _ in server.heard] == ["/api/chat.postMessage"]
