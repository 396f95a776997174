"""The database goes read-only, moves or falls silent, and the same process carries on."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from signoff.store.database.database import StoreUnavailable
from signoff.store.operations import pauses
from tests.faults.kit import Bank
from tests.support.endpoint import Endpoint
from tests.support.servers import eventually
from tests.support.world import MORGAN, World

both_ways = pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])


@pytest.fixture(scope="module")
def postgres(new_postgres):
    """One of this module's own, since it is frozen."""
    return new_postgres()


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def waiting(new_pooler, bank):
    """Makes a world with a card that waits, and the endpoint by which its database is reached."""
    with ExitStack() as cleanup:

        def make(postgres, pooled):
            endpoint = cleanup.enter_context(closing(Endpoint(postgres.port)))
            name = postgres.create_database()
            url = new_pooler(endpoint).url(name) if pooled else endpoint.url(name)
            world = cleanup.enter_context(closing(World(url)))
            bank.deploy(world, approval=True).ask()
            return world, endpoint

        yield make


def health(world):
    try:
        with urlopen(f"{world.url}/healthz", timeout=10) as reply:
            return reply.status
    except HTTPError as error:
        with error:
            return error.code


def fill_the_pool(database):
    with ExitStack() as transactions:
        for _ in range(5):
            transactions.enter_context(database.transaction()).exec_driver_sql("SELECT 1")


def assert_read_only(world):
    world.slack.click(MORGAN, world.card, "Approve")
    assert "nothing was recorded" in world.told(MORGAN)
    assert world.thread.row.status == "waiting"  # Reading goes on.
    fill_the_pool(world.database)


def assert_the_first_click_counts(world, bank):
    time.sleep(1)  # A session that is younger is given the benefit of the doubt.
    world.click(MORGAN, "Approve")
    assert bank.paid == [250]
    assert health(world) == 200


@both_ways
def test_writing_resumes_after_a_read_only_spell(waiting, postgres, bank, pooled):
    world, _ = waiting(postgres, pooled)

    postgres.set_read_only(world.database_url, True)
    assert_read_only(world)
    postgres.set_read_only(world.database_url, False)

    assert_the_first_click_counts(world, bank)


@both_ways
def test_a_session_that_refused_a_write_is_not_used_again(waiting, postgres, pooled):
    world, _ = waiting(postgres, pooled)
    postgres.set_read_only(world.database_url, True)
    with pytest.raises(StoreUnavailable, match="read-only"):
        pauses.pause(world.database, "everything", "alex")
    postgres.set_read_only(world.database_url, False)

    pauses.pause(world.database, "everything", "alex")

    assert pauses.current(world.database) == ["everything"]


@both_ways
@pytest.mark.parametrize("ending", ["it is promoted", "the address moves on"])
def test_writing_resumes_after_a_time_on_a_standby(waiting, new_postgres, bank, pooled, ending):
    primary = new_postgres()
    world, endpoint = waiting(primary, pooled)
    standby = new_postgres(standby_of=primary)

    endpoint.target = standby.port
    primary.end_sessions(world.database_url)
    assert_read_only(world)
    if ending == "it is promoted":
        primary.stop()
        standby.promote()
    else:
        endpoint.target = primary.port

    assert_the_first_click_counts(world, bank)


@both_ways
def test_health_is_503_while_the_database_is_read_only(waiting, postgres, pooled):
    world, _ = waiting(postgres, pooled)
    postgres.set_read_only(world.database_url, True)
    assert health(world) == 503
    postgres.set_read_only(world.database_url, False)
    assert health(world) == 200


def test_health_is_503_while_commits_wait_for_a_standby(waiting, new_postgres):
    primary = new_postgres()
    world, _ = waiting(primary, pooled=False)

    primary.make_synchronous()
    eventually(lambda: health(world) == 503)
    new_postgres(standby_of=primary)

    eventually(lambda: health(world) == 200)


@both_ways
def test_probes_of_a_frozen_database_get_503_and_do_not_pile_up(waiting, postgres, pooled):
    world, _ = waiting(postgres, pooled)

    with ThreadPoolExecutor(40) as probes, postgres.frozen():  # The server has 8 threads.
        assert list(probes.map(health, [world] * 40)) == [503] * 40
        assert sum(thread.name == "probe" for thread in threading.enumerate()) <= 1

    eventually(lambda: health(world) == 200)


def test_connections_that_have_gone_silent_are_replaced(waiting, postgres, bank):
    world, endpoint = waiting(postgres, pooled=False)
    fill_the_pool(world.database)

    endpoint.black_hole()

    with ThreadPoolExecutor(1) as loop, closing(endpoint):
        assert loop.submit(pauses.current, world.database).result(20) == []
        assert_the_first_click_counts(world, bank)


@pytest.mark.parametrize("moment", ["statement", "commit"])
def test_a_transaction_gives_up_on_silence_and_knows_what_is_in_doubt(
    waiting, postgres, monkeypatch, moment
):
    world, endpoint = waiting(postgres, pooled=False)
    monkeypatch.setattr("signoff.store.database.session.STATEMENT_SECONDS", 0.5)

    def write():
        with world.database.transaction() as connection:
            connection.exec_driver_sql("DELETE FROM hold")
            endpoint.black_hole()
            if moment == "statement":
                connection.exec_driver_sql("DELETE FROM hold")

    with pytest.raises(StoreUnavailable, match="no answer") as raised:
        write()

    assert raised.value.in_doubt == (moment == "commit")
    assert pauses.current(world.database) == []
