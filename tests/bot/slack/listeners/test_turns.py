"""Slack's requests are handled first come, first served, and a slow one keeps no other out."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from queue import SimpleQueue

import pytest

from signoff.bot.slack.listeners import ack_deadline
from signoff.bot.slack.listeners.ack_deadline import TURNS, AckDeadline
from tests.support.servers import eventually


@pytest.fixture
def deadline(lite):
    with closing(AckDeadline(lite.database, nullcontext)) as deadline:
        yield deadline


def test_a_few_run_at_once_and_the_rest_in_the_order_that_they_came(deadline, monkeypatch):
    monkeypatch.setattr(ack_deadline, "_SLICE_SECONDS", 30)
    started, may_end, waiting = SimpleQueue(), threading.Semaphore(0), range(TURNS, TURNS + 5)

    def handle(number):
        started.put(number)
        may_end.acquire(timeout=30)

    with ThreadPoolExecutor(waiting.stop) as requests:
        for number in range(TURNS):
            requests.submit(deadline.run, handle, number)
            assert started.get(timeout=30) == number
        for ahead, number in enumerate(waiting):
            requests.submit(deadline.run, handle, number)
            eventually(lambda ahead=ahead: len(deadline._turns._waiters) > ahead)
        assert started.empty()
        for number in waiting:
            may_end.release()
            assert started.get(timeout=30) == number
        may_end.release(TURNS)


# Each way in which a turn ends, and a value that rules it out.
NEVER = {"_BUSY_SHARE": -1, "_SLICES_IN_A_TURN": 10**6, "_HURRY_AFTER_SECONDS": 10**6}


@pytest.mark.parametrize("limit", NEVER)
def test_a_request_gets_past_any_number_that_hang(deadline, monkeypatch, limit):
    for name in NEVER.keys() - {limit}:
        monkeypatch.setattr(ack_deadline, name, NEVER[name])
    started, over = threading.Semaphore(0), threading.Event()

    def hang():
        started.release()
        return over.wait(30)

    with ThreadPoolExecutor(3 * TURNS) as requests:
        hung = [requests.submit(deadline.run, hang) for _ in range(3 * TURNS)]
        assert all(started.acquire(timeout=10) for _ in hung)
        assert deadline.run(lambda: "served") == "served"
        over.set()
        assert all(each.result() for each in hung)
