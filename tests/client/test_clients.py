"""`Client` and `AsyncClient`."""

import asyncio
import pickle
import subprocess
import sys
import threading

import anyio
import pytest

from signoff.agents.limits import MAX_ARGUMENT_CHARS
from signoff.client import AsyncClient, Client, ClientError, RequestRefused, TimedOut, approvals
from signoff.client.connection import Connection
from signoff.client.errors import Unreachable
from signoff.store.threads import lookup
from tests.client.fakes import PENDING, Scripted, finish, hang_up, reply
from tests.client.kit import approve, is_withdrawn, meanwhile, next_card
from tests.support.servers import eventually
from tests.support.world import MORGAN


@pytest.fixture(params=[Client, AsyncClient])
def kind(request):
    return request.param


@pytest.fixture
def scripted(kind, monkeypatch):
    monkeypatch.setattr(approvals, "_LEAST_PATIENCE", 0.3)
    monkeypatch.setattr(approvals, "_MOST_PATIENCE", 0.3)
    monkeypatch.setattr(approvals, "_WITHDRAW_SECONDS", 0.3)
    server = Scripted()

    def start(*answers):
        server.answers += answers
        return server, kind(server.url, "a-token")

    yield start
    server.close()


def test_waiting_gives_the_edited_arguments(office, kind):
    asked = finish(kind().ask("deploy", {"replicas": 3, "note": "é😀\r\n"}, description="Ship it"))
    assert (asked.status, bool(asked)) == ("pending", False)
    with meanwhile(office, lambda world: world.edit(MORGAN, replicas="5")) as shown:
        outcome = finish(kind().wait(asked.id, 60))
    assert "Ship it" in shown.result()
    assert outcome.arguments == {"replicas": 5, "note": "é😀\r\n"}
    assert (bool(outcome), outcome.decided_by) == (True, [MORGAN])
    assert str(outcome) == f"deploy was approved by {MORGAN}, with edited arguments."
    assert "replicas" not in repr(outcome)


def test_a_wait_that_times_out_leaves_the_card_for_cancel(office, kind):
    client = kind()
    asked = finish(client.ask("deploy"))
    assert finish(client.wait(asked, 0.2)).status == "pending"
    next_card(office)
    assert finish(client.cancel(asked, "Not needed")).reason == "Not needed"
    assert is_withdrawn(office)


def test_an_ask_whose_reply_is_lost_makes_one_card(office, scripted):
    def pass_on_and_hang_up(request):
        key = request.headers["Idempotency-Key"]
        return Connection().send("POST", "/approvals", {"action": "deploy"}, key=key)

    _, client = scripted(pass_on_and_hang_up, lambda it: reply(201, pass_on_and_hang_up(it))(it))
    asked = finish(client.ask("deploy"))
    threads = lookup.list_threads(office.database, lookup.Filters()).threads
    assert [each.id for each in threads] == [asked.id]


def test_waiting_outlasts_an_outage_longer_than_a_requests_patience(scripted):
    outage = [hang_up, reply(502, b"<html>"), reply(404, b"<html>"), hang_up, hang_up]
    _, client = scripted(
        reply(200, PENDING), *outage, reply(200, PENDING | {"status": "approved", "newer": 1})
    )
    assert finish(client.wait("1")).approved


def test_a_wait_that_ends_in_an_outage_says_so(scripted):
    with pytest.raises(Unreachable):
        finish(scripted(hang_up)[1].wait("1", 0.1))


def test_a_server_that_answers_polls_at_once_is_not_flooded(scripted):
    server, client = scripted(reply(200, PENDING))
    finish(client.wait("1", 0.5))
    assert len(server.requests) <= 2


def test_a_timeout_withdraws_the_card(office, kind):
    with pytest.raises(TimedOut, match=r"no decision in 0.2 seconds.* is withdrawn") as late:
        finish(kind().ask_and_wait("deploy", timeout=0.2))
    assert is_withdrawn(office)
    assert pickle.loads(pickle.dumps(late.value)).outcome.status == "cancelled"


def test_a_decision_just_before_the_withdrawal_stands(office, kind):
    seen = []

    def decide_after_the_last_poll(outcome):
        seen.append(outcome.status)
        if len(seen) == 2:
            next_card(office)
            approve(office)

    assert finish(kind().ask_and_wait("deploy", timeout=0, on_update=decide_after_the_last_poll))
    assert seen == ["pending", "pending", "approved"]


def test_a_card_that_cannot_be_withdrawn_is_not_said_to_be(scripted):
    _, client = scripted(reply(201, PENDING), hang_up)
    with pytest.raises(TimedOut, match="may still be open") as late:
        finish(client.ask_and_wait("deploy", timeout=0.1))
    assert late.value.outcome.status == "pending"


def test_a_wait_that_is_refused_withdraws_the_card(scripted):
    withdrawn = PENDING | {"status": "cancelled", "reason": approvals._FAILED}
    server, client = scripted(reply(201, PENDING), reply(403, b"<html>"), reply(200, withdrawn))
    with pytest.raises(RequestRefused) as refused:
        finish(client.ask_and_wait("deploy"))
    assert server.requests[-1].path == "/v1/approvals/1/cancel"
    assert refused.value.__notes__ == ["The card is withdrawn."]


def test_an_interruption_before_the_reply_still_withdraws_the_card(office, monkeypatch):
    send = Connection.send

    def interrupted(*request, **options):
        monkeypatch.setattr(Connection, "send", send)
        send(*request, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(Connection, "send", interrupted)
    with pytest.raises(KeyboardInterrupt) as stopped:
        Client().ask_and_wait("deploy")
    assert stopped.value.__notes__ == ["The card is withdrawn."]
    assert len(lookup.list_threads(office.database, lookup.Filters()).threads) == 1
    assert is_withdrawn(office)


def test_a_scope_that_cancels_again_and_again_still_withdraws_the_card(office):
    async def main():
        with anyio.CancelScope() as scope:
            await AsyncClient().ask_and_wait("deploy", on_update=lambda outcome: scope.cancel())
        await asyncio.to_thread(eventually, lambda: is_withdrawn(office))

    asyncio.run(main())
    assert is_withdrawn(office)


def test_async_waiters_hold_no_thread_each(office):
    async def main():
        client = AsyncClient()
        asked, before = await client.ask("deploy"), threading.active_count()
        waiters = asyncio.gather(*(client.wait(asked, 60) for _ in range(50)))
        await asyncio.sleep(0.5)
        assert threading.active_count() - before < 10
        next_card(office)
        approve(office)
        return await waiters

    assert [each.status for each in asyncio.run(main())] == ["approved"] * 50


def test_a_refusal_has_the_servers_words(office, kind):
    with pytest.raises(RequestRefused, match="can't use the channel C0OPS") as refused:
        finish(kind().ask_and_wait("deploy", channel="C0OPS"))
    assert refused.value.status == 403


def test_the_longest_body_that_the_server_takes_is_the_longest_that_is_sent(office, kind):
    room = MAX_ARGUMENT_CHARS - len('{"action":"a","arguments":{"b":""}}')
    assert finish(kind().ask("a", {"b": "😀" * room})).status == "pending"
    with pytest.raises(ClientError, match="200,001 characters"):
        finish(kind().ask("a", {"b": "x" * (room + 1)}))


def test_the_client_imports_none_of_the_server():
    program = "import sys; from signoff.client import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {each.split(".")[1] for each in modules if each.startswith("signoff.")}
    assert ours == {"client"}
    assert {"flask", "sqlalchemy", "slack_sdk", "openai"}.isdisjoint(modules)
