"""`?wait=`, as one caller sees it. test_waiting_room.py has the crowds."""

import pytest
from sqlalchemy import update

from signoff.bot.app.callers import programs
from signoff.bot.http import waiting_room
from signoff.bot.http.api import long_poll
from signoff.store.database.tables import ApiToken
from tests.bot.http.kit import DEPLOY, ask, serve
from tests.support.api import TOKEN, call, new_token
from tests.support.crowd import Crowd, reply_on, request
from tests.support.servers import eventually
from tests.support.world import FRANKIE, MORGAN


@pytest.fixture(autouse=True)
def endless(monkeypatch):
    """So that a reply shows that a wait was woken, and not that its time ran out."""
    monkeypatch.setattr(long_poll, "LONGEST_WAIT", 600)


@pytest.fixture
def unwatched(monkeypatch):
    monkeypatch.setattr(waiting_room, "WATCH_SECONDS", 600)


def park(world, crowd, approval_id, **options):
    connection = crowd.wait(approval_id, 600, **options)
    eventually(lambda: world.service.waiting_room.parked, what="the wait to be parked")
    return connection


def test_a_decision_in_this_process_ends_a_wait_without_the_watcher(unwatched, lite):
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        waiter = park(lite, crowd, approval_id)
        call(lite, "POST", f"/approvals/{approval_id}/cancel", {})

        assert reply_on(waiter).body["status"] == "cancelled"


def test_a_decision_in_another_process_ends_a_wait(world):
    approval_id = ask(serve(world)).json()["id"]
    with Crowd(world.url) as crowd:
        waiter = park(world, crowd, approval_id)
        world.database.on_commit = lambda journal, since: None
        world.click(MORGAN, "Approve")
        reply = reply_on(waiter)

    assert (reply.status, reply.retry_after) == (200, None)
    assert (reply.body["status"], reply.body["decided_by"]) == ("approved", [MORGAN])


def test_a_decision_just_after_the_route_has_read_is_not_missed(lite, monkeypatch):
    approval_id, read = ask(serve(lite)).json()["id"], programs.read_approval

    def read_and_then_approve(*arguments):
        monkeypatch.setattr(programs, "read_approval", read)
        view = read(*arguments)
        lite.click(MORGAN, "Approve")
        return view

    monkeypatch.setattr(programs, "read_approval", read_and_then_approve)
    with Crowd(lite.url) as crowd:
        assert reply_on(crowd.wait(approval_id, 600)).body["status"] == "approved"


def test_a_wait_goes_on_through_a_vote_that_settles_nothing(lite):
    approval_id = ask(serve(lite), policy="two").json()["id"]
    with Crowd(lite.url) as crowd:
        waiter = park(lite, crowd, approval_id)
        lite.click(MORGAN, "Approve")
        eventually(lambda: lite.service.waiting_room.parked)
        lite.click(FRANKIE, "Approve")

        assert reply_on(waiter).body["decided_by"] == [MORGAN, FRANKIE]


def test_a_token_that_is_revoked_during_a_wait_is_not_told_the_outcome(lite):
    token = new_token(serve(lite), "approvals")
    approval_id = call(lite, "POST", "/approvals", DEPLOY, token=token).json()["id"]
    with Crowd(lite.url) as crowd:
        waiter = park(lite, crowd, approval_id, token=token)
        with lite.database.transaction() as connection:
            connection.execute(update(ApiToken).values(revoked_at=lite.now))
        lite.click(MORGAN, "Approve")

        assert reply_on(waiter).status == 401


def test_what_needs_no_wait_is_answered_at_once(world):
    approval_id = ask(serve(world)).json()["id"]
    with Crowd(world.url) as crowd:
        assert reply_on(crowd.wait(approval_id, 0)).body["status"] == "pending"
        assert reply_on(crowd.wait(approval_id, 600, token="wrong")).status == 401
        for unknown in ("t-nothing", "%00", "%F0%9F%98%80", "x" * 5000):
            assert reply_on(crowd.wait(unknown, 600)).status == 404
        world.click(MORGAN, "Approve")
        assert reply_on(crowd.wait(approval_id, 600)).body["status"] == "approved"


@pytest.mark.parametrize("seconds", ["0.05", ".05", "5e-2", "26", "1e999", "9" * 400])
def test_a_wait_ends_as_pending_at_its_time_or_the_longest(lite, monkeypatch, seconds):
    monkeypatch.setattr(long_poll, "LONGEST_WAIT", 0.2)
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        reply = reply_on(crowd.wait(approval_id, seconds))

    assert (reply.status, reply.retry_after, reply.body["status"]) == (200, None, "pending")


def test_a_wait_that_is_no_number_of_seconds_is_refused(lite):
    approval_id = ask(serve(lite)).json()["id"]
    for nonsense in ("-1", "nan", "inf", "soon", "", "5s", "1_0", "1,5", "٣", "5%0A", "%00"):
        reply = call(lite, "GET", f"/approvals/{approval_id}?wait={nonsense}")
        assert reply.status_code == 400, nonsense
        assert "number of seconds" in reply.json()["error"]


def test_one_connection_serves_one_wait_after_another(lite):
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        waiter = crowd.wait(approval_id, 0.1)
        for _ in range(3):
            assert reply_on(waiter).body["status"] == "pending"
            waiter.sendall(request(f"/approvals/{approval_id}?wait=0.1"))


def test_requests_that_are_sent_behind_a_wait_are_answered_after_it_in_order(lite):
    approval_id = ask(serve(lite)).json()["id"]
    wait = request(f"/approvals/{approval_id}?wait=600")
    with Crowd(lite.url) as crowd:
        waiter = crowd.send(wait + request("/approvals/t-nothing?wait=600"))
        eventually(lambda: lite.service.waiting_room.parked)
        waiter.sendall(request(f"/approvals/{approval_id}/cancel", "wrong", "POST") + wait)
        eventually(lambda: not lite.service.waiting_room._selector.get_map())
        lite.click(MORGAN, "Approve")
        replies = [reply_on(waiter) for _ in range(4)]

    assert [each.status for each in replies] == [200, 404, 401, 200]
    assert replies[0].body["status"] == replies[3].body["status"] == "approved"


def test_a_large_reply_arrives_whole_after_a_wait(lite):
    arguments = {"diff": "+😀\r\n" * 3000}
    approval_id = ask(serve(lite), arguments=arguments).json()["id"]
    with Crowd(lite.url) as crowd:
        waiter = park(lite, crowd, approval_id)
        call(lite, "POST", f"/approvals/{approval_id}/cancel", {})

        assert reply_on(waiter).body["arguments"] == arguments


def test_a_wait_outlasts_the_timeout_for_idle_connections(lite):
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        waiter, idle = park(lite, crowd, approval_id), crowd.wait(approval_id, 0)
        reply_on(idle)
        listener = lite._server._server
        listener.adj.channel_timeout = listener.adj.cleanup_interval = 0
        listener.next_channel_cleanup = 0
        assert idle.recv(1) == b""
        listener.adj.channel_timeout = 120
        lite.click(MORGAN, "Approve")

        assert reply_on(waiter).body["status"] == "approved"


def test_under_another_server_a_wait_is_answered_at_once_and_told_to_pause(lite):
    approval_id = ask(serve(lite)).json()["id"]
    client = lite.service.routes(lite.service.bolt_app()).test_client()
    headers = {"Authorization": f"Bearer {TOKEN}"}

    reply = client.get(f"/v1/approvals/{approval_id}?wait=600", headers=headers)

    assert (reply.json["status"], reply.headers["Retry-After"]) == ("pending", "5")
