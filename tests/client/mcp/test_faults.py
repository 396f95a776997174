"""Whatever is cancelled, lost or killed, nothing runs twice and the result can be had."""

import select

import pytest
import requests
from mcp import MCPError

from signoff import tool
from tests.client.fakes import Scripted, hang_up, reply
from tests.client.mcp.kit import REFUND, Shop, status, texts
from tests.support.servers import eventually
from tests.support.world import MORGAN

PAID = "Refunded 40 on A-1."


def is_collected(world):
    return world.thread.state.info.collected_by is not None


def held_refund(world, raw):
    raw.send("tools/call", id=1, name="refund", arguments=REFUND)
    eventually(lambda: world.settle() or world.cards())


@pytest.fixture
def proxy(lite, shop):
    """Passes requests on to `web`. `lose` drops replies, and `block` drops requests, by path."""

    def answer(handler):
        if any(each in handler.path for each in proxy.block):
            return reply(503, {"error": "Blocked"})(handler)
        headers = {"Authorization": handler.headers["Authorization"]}
        sent = {"data": handler.body, "headers": headers, "timeout": 30}
        theirs = requests.request(handler.command, lite.url + handler.path, **sent)
        if proxy.lose and handler.path.endswith(proxy.lose[0]):
            proxy.lose.pop(0)
            return hang_up(handler)
        return reply(theirs.status_code, theirs.content)(handler)

    proxy = Scripted(answer)
    proxy.lose, proxy.block = [], []
    yield proxy
    proxy.close()


def test_lost_replies_repeat_nothing(shop, connect, proxy):
    session = connect(url=proxy.url)
    proxy.lose = ["/calls", "/calls", "/collect"]

    assert [texts(session.call("take_one"))[0] for _ in range(2)] == ["2 left", "1 left"]
    assert (proxy.lose, shop.stock) == ([], 1)


def test_an_outcome_that_an_outage_left_uncollected_is_not_served_again(lite, shop, connect, proxy):
    session = connect(url=proxy.url)
    proxy.block = ["/collect"]
    assert texts(session.call("take_one")) == ["2 left"]
    again = session.start("take_one")
    session.until(lambda: sum(each.path.endswith("/collect") for each in proxy.requests) > 2)
    proxy.block = []

    assert texts(session.finish(again)) == ["1 left"]


def test_an_outage_at_the_start_is_explained_and_the_tools_follow(shop, connect, proxy):
    proxy.block = [""]
    session = connect(url=proxy.url, hold=0)
    listening = session.client.listen(tools_list_changed=True)
    with session.portal.wrap_async_context_manager(listening) as changes:
        failing = session.start("take_one")
        with pytest.raises(MCPError, match="can't be reached"):
            session.tools()
        failed = session.finish(failing)
        assert (failed.is_error, "safe to make it again" in texts(failed)[0]) == (True, True)

        proxy.block = []
        session.finish(session.portal.start_task_soon(changes.__anext__))
    assert "refund" in session.tools()
    assert texts(session.outcome("take_one"))[0] == "2 left"


def test_an_outage_in_a_hold_leaves_the_call_pending(lite, shop, connect, proxy):
    session = connect(url=proxy.url, hold=5)
    proxy.block = ["/calls/t-"]
    pending = session.call("refund", **REFUND)
    assert status(pending) == "pending"
    assert "can't be reached" in texts(pending)[0]

    proxy.block = []
    lite.click(MORGAN, "Approve")
    assert texts(session.call("refund", **REFUND))[0] == PAID


def test_a_cancelled_request_keeps_its_card_and_its_result(lite, shop, connect):
    held_refund(lite, raw := connect.raw())
    raw.send("notifications/cancelled", requestId=1)
    raw.send("ping", id=2)
    assert raw.receive()["id"] == 2
    lite.click(MORGAN, "Approve")

    raw.send("tools/call", id=3, name="refund", arguments=REFUND)
    answer = raw.receive()
    assert (answer["id"], answer["result"]["content"][0]["text"]) == (3, PAID)
    assert shop.refunds == [("A-1", 40)]


def test_an_answer_that_crossed_its_cancellation_is_given_again(lite, shop, connect):
    held_refund(lite, raw := connect.raw())
    lite.click(MORGAN, "Approve")
    eventually(lambda: is_collected(lite))
    raw.send("notifications/cancelled", requestId=1)
    raw.send("tools/call", id=2, name="refund", arguments=REFUND)

    _dropped, answer = raw.receive(), raw.receive()
    assert (answer["id"], answer["result"]["content"][0]["text"]) == (2, PAID)
    assert (shop.refunds, lite.cards()) == ([("A-1", 40)], [])


@pytest.mark.parametrize("fault", ["stdout", "stdin", "killed"])
def test_a_result_that_never_reached_its_client_waits_for_the_next(lite, shop, connect, fault):
    held_refund(lite, raw := connect.raw())
    if fault == "killed":
        raw.child.kill()
    else:
        getattr(raw.child, fault).close()
    if fault != "stdout":  # That one shows only when the result is written.
        raw.child.wait(30)
    lite.click(MORGAN, "Approve")
    raw.child.wait(30)

    assert not is_collected(lite)
    assert texts(connect().call("refund", **REFUND))[0] == PAID
    assert shop.refunds == [("A-1", 40)]


def test_a_client_that_leaves_with_its_result_has_collected_it(lite, shop, connect):
    session = connect()
    session.call("take_one")
    session.close()

    assert texts(connect().call("take_one")) == ["1 left"]


def test_a_result_that_is_stuck_in_the_pipe_is_not_collected(lite, connect):
    lite.deploy(Shop(tool(name="dump")(lambda: "x" * 199_000)).agent)
    raw = connect.raw()
    raw.send("tools/call", id=1, name="dump")
    eventually(lambda: lite.settle() or select.select([raw.child.stdout], [], [], 0)[0])
    raw.close()

    assert not is_collected(lite)
