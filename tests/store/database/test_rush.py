"""Under more requests than a process can serve at once, none is passed over."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import exc

from signoff.store.database.fair_pool import FairPool
from tests.support.servers import eventually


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
