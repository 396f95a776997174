"""Both connections, against what lies between a caller and Signoff."""

import asyncio
import ssl
import subprocess
import sys
from email.utils import formatdate
from time import time

import pytest

from signoff.client.async_connection import AsyncConnection
from signoff.client.connection import PATIENCE, Connection
from signoff.client.endpoint import Endpoint
from signoff.client.errors import ClientError, NotSignoff, RequestRefused, Unreachable
from signoff.client.exchange import Exchange, Outage
from tests.client.fakes import Scripted, drip, finish, hang_up, reply, silence

TOKEN = "very-secret-token"
FINE = reply(200, {"fine": True})
PAGE = b"<html><body><h1>Something else</h1></body></html>"


@pytest.fixture(params=[Connection, AsyncConnection])
def connect(request):
    servers = []

    def start(*answers, url=None, **options):
        servers.append(server := Scripted(*answers, **options))
        connection = request.param(url(server.url) if url else server.url, TOKEN)
        return server, lambda *body, **more: finish(connection.send("POST", "/x", *body, **more))

    yield start
    for server in servers:
        server.close()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("https://signoff.example.com/", "https://signoff.example.com"),
        ("https://signoff.example.com/v1/", "https://signoff.example.com"),
        ("https://example.com/signoff/v1/approvals", "https://example.com/signoff"),
        ("https://example.com/slack/events?secret=1#top", "https://example.com"),
        ("Signoff.Example.com:8443", "https://signoff.example.com:8443"),
        ("localhost:3000", "http://localhost:3000"),
        ("127.0.0.1:3000/v1", "http://127.0.0.1:3000"),
        ("[::1]:3000", "http://[::1]:3000"),
        ("localhost.example.com", "https://localhost.example.com"),
        (' "HTTPS://example.com"\r\n', "https://example.com"),
        ("“https://bücher.example/a b”", "https://xn--bcher-kva.example/a%20b"),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, meant):
    assert Connection(typed, TOKEN).url == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("https://me:hunter2@example.com", "me:hunter2@example.com", "https://me:hunter2/x@a.b"),
        *("ftp://hunter2", "https://", "https://a:hunter2", "https://[hunter2", "hunter2 a.b"),
        *("https:/hunter2.example", "${hunter2}"),
    ],
)
def test_a_bad_address_is_refused_and_never_repeated(typed):
    with pytest.raises(ClientError, match="SIGNOFF_URL") as refused:
        Connection(typed, TOKEN)
    assert "hunter2" not in str(refused.value)
    assert refused.value.__context__ is None


@pytest.mark.parametrize("typed", ["{}\r\n", '"{}"', "'{}'\n", "Bearer {}", "\ufeff{}"])
def test_a_token_is_read_as_people_paste_it(typed):
    assert Endpoint("localhost", typed.format(TOKEN)).token == TOKEN


@pytest.mark.parametrize("typed", ["hunter2\nmore", "hunter2\u200b", "hunter2…"])
def test_a_broken_token_is_refused_and_never_repeated(typed):
    with pytest.raises(ClientError, match="SIGNOFF_TOKEN") as refused:
        Connection("localhost", typed)
    assert "hunter2" not in str(refused.value)


def test_an_outage_is_outlasted_with_the_same_request(connect):
    cut_short = reply(200, b'{"fi', Content_Length=99)
    server, send = connect(reply(502, PAGE), hang_up, cut_short, reply(429, PAGE), FINE)
    assert send({"text": "é😀"}, key="für\n1") == {"fine": True}
    sent = [(each.body.decode(), each.headers["Idempotency-Key"]) for each in server.requests]
    assert sent == [('{"text":"é😀"}', "f%C3%BCr%0A1")] * 5


def test_a_proxys_page_is_not_quoted(connect):
    _, send = connect(reply(502, PAGE))
    with pytest.raises(Unreachable, match=r"can't be reached \(HTTP 502\)\.$"):
        send(patience=0.5)


@pytest.mark.parametrize(
    "answer",
    [silence, drip(b"HTTP/1.1 200 OK\r\nX:"), drip(b"HTTP/1.1 200 OK\r\n\r\n")],
    ids=["silent", "dripping headers", "dripping content"],
)
def test_a_server_that_never_finishes_is_given_up(connect, answer):
    _, send = connect(answer)
    with pytest.raises(Unreachable, match="no answer in time"):
        send(patience=0.3)


@pytest.mark.parametrize("wait", [0, 5, 25])
def test_silence_is_given_up_within_thirty_seconds(monkeypatch, wait):
    now = [0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    exchange = Exchange(Endpoint("localhost", TOKEN), "/x", None, None, wait, PATIENCE)

    def keep_trying():
        while True:
            now[0] += exchange.seconds
            now[0] += exchange.pause_after(TimeoutError())

    with pytest.raises(Unreachable):
        keep_trying()
    assert 20 < now[0] < 29


BUSY = 503, "5", b'{"error": "Signoff has too many requests waiting."}'


@pytest.mark.parametrize(
    ("has_answered", "held", "refusal", "gives_up"),
    [
        (True, 24, BUSY, 44),
        (True, 0, BUSY, 20),
        (False, 24, BUSY, 24),
        (False, 19, BUSY, 24),
        (True, 24, (503, "5", PAGE), 24),
    ],
    ids=["busy after the poll", "busy at once", "only ever busy", "busy early", "a proxy"],
)
def test_signoff_gets_the_whole_patience_once_it_says_that_it_is_busy(
    monkeypatch, has_answered, held, refusal, gives_up
):
    now, endpoint = [0], Endpoint("localhost", TOKEN)
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    endpoint.has_answered = has_answered
    exchange = Exchange(endpoint, "/x", None, None, 25, PATIENCE)
    now[0] = held

    def keep_trying():
        while True:
            with pytest.raises(Outage) as outage:
                exchange.read(*refusal)
            now[0] += exchange.pause_after(outage.value)

    with pytest.raises(Unreachable):
        keep_trying()
    assert now[0] == gives_up


@pytest.mark.parametrize(
    ("status", "wait", "seconds"),
    [("pending", 20, 5), ("pending", 3, 3), ("pending", 0, 0), ("approved", 20, 0)],
)
def test_a_poll_that_signoff_has_no_room_for_is_waited_out_here(
    connect, monkeypatch, status, wait, seconds
):
    _, send = connect(reply(200, {"status": status}, Retry_After=5))
    slept, sleep = [], asyncio.sleep
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr("asyncio.sleep", lambda seconds: slept.append(seconds) or sleep(0))
    assert send(wait=wait) == {"status": status}
    assert seconds / 100 <= slept[-1] <= seconds


def test_after_an_outage_a_poll_is_not_held(connect):
    server, send = connect(hang_up, FINE)
    send(wait=5)
    assert [each.path for each in server.requests] == ["/v1/x?wait=5.0", "/v1/x"]


def test_a_redirect_is_not_followed(connect):
    server, send = connect(reply(307, b"", Location="/elsewhere"), FINE)
    with pytest.raises(RequestRefused, match=r"redirects.*https://"):
        send()
    assert len(server.requests) == 1


@pytest.mark.parametrize(("status", "error"), [(200, NotSignoff), (404, RequestRefused)])
def test_a_stranger_is_a_wrong_address_until_signoff_has_answered(connect, status, error):
    _, send = connect(reply(status, PAGE), FINE, reply(status, PAGE), FINE)
    with pytest.raises(error, match="Check SIGNOFF_URL"):
        send()
    assert send() == send() == {"fine": True}


@pytest.mark.parametrize("status", [401, 403, 404, 409, 422, 429])
def test_signoffs_refusal_is_passed_on_at_once(connect, status):
    _, send = connect(reply(status, {"error": "No, because."}, Retry_After=3600), FINE)
    with pytest.raises(RequestRefused, match=r"^No, because\.$") as refused:
        send()
    assert refused.value.status == status


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_sets_the_pause(status, as_date):
    exchange = Exchange(Endpoint("localhost", TOKEN), "/x", None, None, 0, 600)
    header = formatdate(time() + 20, usegmt=True) if as_date else "20"
    with pytest.raises(Outage) as outage:
        exchange.read(status, header, b'{"error": "Later."}')
    assert 10 < exchange.pause_after(outage.value) <= 20


def test_a_retry_after_past_the_patience_is_not_waited_for(connect):
    _, send = connect(reply(503, PAGE, Retry_After=120), FINE)
    with pytest.raises(Unreachable, match="503"):
        send()


@pytest.mark.parametrize(
    ("value", "why"),
    [("a\ud83d", "Unicode"), (float("nan"), "NaN"), ([float("inf")], "NaN"), (b"", "bytes")],
    ids=["surrogate", "nan", "infinity", "bytes"],
)
def test_what_json_cannot_hold_is_not_sent(connect, value, why):
    server, send = connect(FINE)
    with pytest.raises(ClientError, match=why):
        send({"value": value})
    assert server.requests == []


def test_a_certificate_must_be_trusted(connect, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{make} {files}".split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    server, send = connect(FINE, tls=tls)
    with pytest.raises(NotSignoff, match=r"self.signed.*SSL_CERT_FILE"):
        send()
    assert server.requests == []
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert connect(FINE, tls=tls)[1]() == {"fine": True}


def test_a_proxy_from_the_environment_is_used(connect, monkeypatch):
    proxy, _ = connect(FINE)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "example.com")
    server, send = connect(reply(403, PAGE))
    assert send() == {"fine": True}
    assert [each.path for each in proxy.requests] == [f"{server.url}/v1/x"]


def test_a_hook_pays_for_no_slow_import():
    program = "import sys, {}; print(*sys.modules)"
    bare, ours = (
        set(subprocess.check_output([sys.executable, "-c", program.format(each)]).decode().split())
        for each in ("json, urllib.request, threading, typing", "signoff.client.connection")
    )
    assert {each for each in ours - bare if not each.startswith(("signoff", "importlib"))} == set()
