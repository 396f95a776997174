"""Under more requests than a process can serve at once, none is passed over."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import exc

from signoff.jobs.outbox.lanes import BUSY_REQUESTS
from signoff.store.database.fair_pool import FairPool
from tests.support.servers import eventually
from tests.support.world import RILEY


def test_a_thread_that_returns_its_connection_goes_behind_those_that_wait(lite):
    database, served = lite.database, []

    def use(name):
        with database.transaction():
            served.append(name)

    with ThreadPoolExecutor(5) as others:
        with database.transaction():
            for number in range(5):
                others.submit(use, number)
                eventually(lambda ahead=number: len(database._pool._waiters) > ahead)
        use("again")

    assert served == [0, 1, 2, 3, 4, "again"]


def test_a_thread_that_gives_up_waiting_takes_no_connection_with_it():
    turns = FairPool(1, timeout=0.01)
    for _ in range(2):
        with turns.take(), pytest.raises(exc.TimeoutError, match="came free"), turns.take():
            pass


def test_in_a_rush_sending_gives_way_to_requests_but_does_not_stop(lite):
    channels = ["C0GENERAL", "C0FINANCE", "C0LEGAL"]
    lanes = lite.deploy().send_from_commits().service.runtime.lanes

    def posted():
        lite.send()
        return sum(len(lite.slack.messages(channel)) for channel in channels)

    with ExitStack() as requests:
        for _ in range(BUSY_REQUESTS):
            requests.enter_context(lanes.request_in_progress())
        for channel in channels:
            lite.slack.command(RILEY, "refunds Go", channel)
        assert posted() == 0
        lanes.open_due()
        assert posted() == 1
    lite.slack.command(RILEY, "refunds Go", channels[0])
    assert posted() == 2
