"""Crowds of waiting callers take nothing that Slack needs."""

import resource
import select
import sys
import threading
import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import event, exc

from signoff.bot.app.callers import programs
from signoff.bot.http import connections, waiting_room
from signoff.bot.http.api import long_poll
from tests.bot.http.kit import DEPLOY, ask, serve
from tests.support.api import call, new_token
from tests.support.crowd import Crowd, reply_on, request
from tests.support.servers import eventually
from tests.support.world import MORGAN


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """Nothing ends because a busy machine is slow, and the tests make the watcher's passes."""
    monkeypatch.setattr(long_poll, "LONGEST_WAIT", 600)
    for name in ("QUEUE_SECONDS", "READ_QUEUE_SECONDS", "WATCH_SECONDS"):
        monkeypatch.setattr(waiting_room, name, 600)


def gather(world, crowd, ids, **options):
    room = world.service.waiting_room
    expected = room.parked + len(ids)
    waiters = [crowd.wait(each, 600, **options) for each in ids]
    eventually(lambda: room.parked == expected, 120, f"{expected} to be parked")
    return waiters


def answered(waiters):
    poll = select.poll()
    for each in waiters:
        poll.register(each, select.POLLIN)
    ready = dict(poll.poll(0))
    return [each for each in waiters if each.fileno() in ready]


@contextmanager
def held(monkeypatch, use_case):
    """Stops every request inside that use case. Yields the threads that have come there."""
    released, threads, original = threading.Event(), set(), getattr(programs, use_case)

    def hold(*arguments):
        threads.add(threading.current_thread())
        released.wait()
        return original(*arguments)

    monkeypatch.setattr(programs, use_case, hold)
    try:
        yield threads
    finally:
        released.set()


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


def present(world):
    return world.service.waiting_room._present


def test_a_thousand_waiters_hold_no_thread_or_connection_and_a_click_gets_in(world):
    serve(world)
    first, *others = (ask(world).json()["id"] for _ in range(10))
    room, statements = world.service.waiting_room, []
    event.listen(
        world.database.engine,
        "before_cursor_execute",
        lambda connection, cursor, statement, *_: statements.append(statement),
    )
    room.watch_once()
    assert statements == []
    threads = set(threading.enumerate())

    with Crowd(world.url) as crowd:
        for_first = gather(world, crowd, [first] * 100)
        rest = gather(world, crowd, others * 100)

        assert set(threading.enumerate()) <= threads
        assert world.database._pool._free == world.database._connections.limit
        eventually(lambda: len(world._server._server.active_channels) < 10)
        statements.clear()
        room.watch_once()
        assert len([each for each in statements if not each.startswith("BEGIN")]) == 1
        assert room.parked == 1000

        world.database.on_commit = lambda journal, since: None  # As if in another process.
        assert world.click(MORGAN, "Approve", world.cards()[0]).status == 200
        room.watch_once()
        assert [reply_on(each).body["status"] for each in for_first] == ["approved"] * 100
        assert (room.parked, answered(rest)) == (900, [])


@pytest.mark.parametrize("query", ["?wait=600", ""])
def test_a_click_goes_ahead_of_a_thousand_that_reconnect_at_once(lite, monkeypatch, query):
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        with held(monkeypatch, "read_approval") as threads:
            waiters = [crowd.send(request(f"/approvals/{approval_id}{query}")) for _ in range(1000)]
            eventually(lambda: present(lite) == 1000)
            assert lite.click(MORGAN, "Approve").status == 200

        assert {reply_on(each).body["status"] for each in waiters} == {"approved"}
    assert len(threads) == waiting_room.SERVED_AT_ONCE


def test_a_click_goes_ahead_of_more_writes_than_there_are_connections(lite, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 200)
    approval_id = ask(serve(lite)).json()["id"]
    cancel, at_once = request(f"/approvals/{approval_id}/cancel", method="POST"), 8
    with Crowd(lite.url) as crowd:
        with held(monkeypatch, "cancel_approval") as threads:
            callers = [crowd.send(cancel) for _ in range(at_once)]
            eventually(lambda: len(threads) == at_once)
            callers += [crowd.send(cancel) for _ in range(292)]
            eventually(lambda: len(answered(callers)) == 192)
            assert lite.click(MORGAN, "Approve").status == 200
        replies = Counter(reply_on(each)[:2] for each in callers)

    assert replies == {(200, None): 108, (503, "1"): 192}
    assert len(threads) == at_once


def test_a_crowd_that_came_together_ends_apart_and_none_late(lite):
    approval_id, room = ask(serve(lite)).json()["id"], lite.service.waiting_room
    with Crowd(lite.url) as crowd:
        gather(lite, crowd, [approval_id] * 100)
        assert {round(poll.ends_at - poll.arrived_at) for poll, _ in room._waits()} == {600}
        gather(lite, crowd, [approval_id] * 100)
        lengths = {round(poll.ends_at - poll.arrived_at) for poll, _ in room._waits()}

    assert len(lengths) > 40
    assert 400 <= min(lengths) < max(lengths) == 600


def test_news_goes_ahead_of_waits_that_are_only_beginning(lite, monkeypatch):
    monkeypatch.setattr(waiting_room, "SERVED_AT_ONCE", 1)
    serve(lite)
    decided, other = (ask(lite).json()["id"] for _ in range(2))
    order, read = [], programs.read_approval
    with Crowd(lite.url) as crowd:
        (waiter,) = gather(lite, crowd, [decided])
        monkeypatch.setattr(programs, "read_approval", lambda *a: order.append(a[2]) or read(*a))
        with held(monkeypatch, "read_approval") as threads:
            for _ in range(20):
                crowd.wait(other, 600)
            eventually(lambda: threads and present(lite) == 21)
            lite.click(MORGAN, "Approve", lite.cards()[0])

        assert reply_on(waiter).body["status"] == "approved"
    assert order[:2] == [other, decided]


def test_one_token_leaves_places_for_others_and_the_rest_are_told_to_pause(lite, monkeypatch):
    monkeypatch.setattr(waiting_room, "MAX_PARKED", 20)
    serve(lite)
    with Crowd(lite.url) as crowd:
        for name, places in [("greedy", 18), ("second", 2), ("late", 0)]:
            token = new_token(lite, "approvals", name=name)
            approval_id = call(lite, "POST", "/approvals", DEPLOY, token=token).json()["id"]
            gather(lite, crowd, [approval_id] * places, token=token)

            status, retry_after, body = reply_on(crowd.wait(approval_id, 600, token))
            assert (status, retry_after, body["status"]) == (200, "5", "pending")
        assert lite.click(MORGAN, "Approve", lite.cards()[0]).status == 200


def test_past_the_rooms_sockets_a_request_is_refused_unread(lite, monkeypatch):
    monkeypatch.setattr(waiting_room, "MAX_PARKED", 20)
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd, held(monkeypatch, "read_approval"):
        for _ in range(24):
            crowd.wait(approval_id, 600)
        eventually(lambda: present(lite) == 24)

        reply = call(lite, "GET", f"/approvals/{approval_id}?wait=5")

        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
        assert lite.click(MORGAN, "Approve").status == 200


def test_those_who_hang_up_give_back_their_places_and_sockets(lite, monkeypatch):
    monkeypatch.setattr(waiting_room, "MAX_PARKED", 50)
    approval_id = ask(serve(lite)).json()["id"]
    files = open_files()
    for _ in range(3):
        with Crowd(lite.url) as crowd:
            gather(lite, crowd, [approval_id] * 45)
        eventually(lambda: not present(lite) and open_files() <= files)


def test_a_stop_answers_every_waiter(lite, monkeypatch):
    monkeypatch.setattr(waiting_room, "STOP_SECONDS", 60)
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        waiters = gather(lite, crowd, [approval_id] * 50)
        serve(lite)

        assert [reply_on(each).body["status"] for each in waiters] == ["pending"] * 50


def test_a_stop_turns_away_those_that_it_has_no_time_to_serve(lite, monkeypatch):
    monkeypatch.setattr(waiting_room, "STOP_SECONDS", 0.1)
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        waiters = gather(lite, crowd, [approval_id] * 50)
        with held(monkeypatch, "read_approval") as threads:
            lite.service.waiting_room.close()
            late = crowd.wait(approval_id, 600)
            replies = [reply_on(each) for each in (late, *answered(waiters))]

    assert len(replies) == 51 - len(threads)
    assert {(*each[:2], each.body["error"]) for each in replies} == {
        (503, "1", "Signoff is stopping. Ask again.")
    }


def test_waits_outlast_an_outage_and_one_that_ends_in_it_gets_503(lite, monkeypatch, caplog):
    monkeypatch.setattr(waiting_room, "WATCH_SECONDS", 0.01)
    approval_id = ask(serve(lite)).json()["id"]

    def refuse():
        raise exc.OperationalError("", None, OSError("refused"))

    with Crowd(lite.url) as crowd:
        (waiter,) = gather(lite, crowd, [approval_id])
        with monkeypatch.context() as outage:
            outage.setattr(lite.database.engine, "connect", refuse)
            eventually(lambda: "long polls will keep trying" in caplog.text)
            assert reply_on(crowd.wait(approval_id, 0.1)).status == 503
        lite.database.on_commit = lambda journal, since: None
        lite.click(MORGAN, "Approve")

        assert reply_on(waiter).body["status"] == "approved"
    assert caplog.text.count("will keep trying") == 1


def test_while_the_database_hangs_the_queue_is_turned_away_and_does_not_grow(lite, monkeypatch):
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd, held(monkeypatch, "read_approval") as threads:
        for _ in range(waiting_room.SERVED_AT_ONCE):
            crowd.wait(approval_id, 600)
        eventually(lambda: len(threads) == waiting_room.SERVED_AT_ONCE)
        monkeypatch.setattr(waiting_room, "QUEUE_SECONDS", 0.1)

        waiters = [crowd.wait(approval_id, 600) for _ in range(50)]

        assert {reply_on(each)[:2] for each in waiters} == {(503, "1")}


def test_a_plain_read_keeps_its_turn_while_long_polls_are_turned_away(lite, monkeypatch):
    approval_id = ask(serve(lite)).json()["id"]
    with Crowd(lite.url) as crowd:
        with held(monkeypatch, "read_approval") as threads:
            readers = [crowd.send(request(f"/approvals/{approval_id}")) for _ in range(50)]
            eventually(lambda: present(lite) == 50 and len(threads) == waiting_room.SERVED_AT_ONCE)
            monkeypatch.setattr(waiting_room, "QUEUE_SECONDS", 0.1)
            assert reply_on(crowd.wait(approval_id, 600)).status == 503

        assert {reply_on(each).status for each in readers} == {200}


@pytest.mark.parametrize(
    ("files", "shares"),
    [(1_000_000, (1000, 6000)), (8192, (1000, 4192)), (4096, (682, 1365)), (1024, (170, 341))],
)
def test_a_low_limit_on_files_is_shared_between_waiters_and_the_rest(monkeypatch, files, shares):
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (files, files))

    assert connections._share_files(6000) == shares


def test_an_empty_room_makes_no_passes(lite):
    approval_id, room = ask(serve(lite)).json()["id"], lite.service.waiting_room

    def is_asleep():
        frames = traceback.walk_stack(sys._current_frames()[room._tidier.ident])
        return any(frame.f_locals.get("self") is room._in_use for frame, _ in frames)

    with Crowd(lite.url) as crowd:
        gather(lite, crowd, [approval_id])
    eventually(lambda: not present(lite))  # Only a pass notices that the caller has gone.
    eventually(is_asleep)
