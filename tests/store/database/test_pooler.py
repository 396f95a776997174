"""Through PgBouncer in transaction mode, where each transaction may get another session."""

import time
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import event

from signoff.store.database import schema
from signoff.store.database.database import Database, StoreUnavailable
from signoff.testing import Call
from tests.faults.kit import Bank, together
from tests.support.servers import eventually, sql
from tests.support.world import MORGAN, World

LIMITS = (
    "SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout')"
)
both_ways = pytest.mark.parametrize("database_url", ["postgresql", "pgbouncer"], indirect=True)


@pytest.fixture
def one_session(postgres, new_pooler):
    """A database's URL, at which all clients share one session."""
    return new_pooler(postgres, pool_size=1).url(postgres.create_database())


def test_cycles_run_in_processes_that_share_a_session_and_leave_nothing_in_it(one_session):
    bank = Bank()
    for _ in range(2):
        with closing(World(one_session)) as world:
            bank.deploy(world, Call("refund", {"amount": 5}), approval=True)
            for _ in range(3):
                world.ask()
                world.click(MORGAN, "Approve")
                assert world.answer.endswith(f"Receipt {len(bank.paid)}")

    assert bank.paid == [5] * 6
    assert sql(one_session, LIMITS) == [("0", "0")]
    assert sql(one_session, "SELECT name FROM pg_prepared_statements") == []
    assert sql(one_session, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'") == []


@pytest.mark.parametrize("database_url", ["pgbouncer"], indirect=True)
def test_the_limits_hold_in_whichever_session_a_transaction_gets(world):
    with psycopg.connect(world.database_url) as other:
        other.execute("LOCK TABLE hold")  # It keeps the session that was used so far.
        with world.database.transaction() as connection:
            assert connection.exec_driver_sql(LIMITS).one() == ("2s", "5s")
        refused = pytest.raises(StoreUnavailable, match="lock timeout")
        with refused, world.database.transaction() as connection:
            connection.exec_driver_sql("SELECT * FROM hold")


@pytest.mark.parametrize("database_url", ["pgbouncer"], indirect=True)
def test_a_process_that_freezes_in_a_transaction_loses_its_locks(world):
    def freeze():
        with world.database.transaction() as connection:
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")
            is_free = "SELECT 1 WHERE pg_try_advisory_xact_lock(1)"
            assert not sql(world.database_url, is_free)
            eventually(lambda: sql(world.database_url, is_free), what="the lock")

    with pytest.raises(StoreUnavailable):
        freeze()


@both_ways
def test_migrations_take_turns_and_as_long_as_they_need(database_url, monkeypatch):
    monkeypatch.setattr("signoff.store.database.session.STATEMENT_SECONDS", 1)

    def dawdle(connection, cursor, statement, *rest):
        if "CREATE TABLE outbox" in statement:
            time.sleep(2.5)  # The other waits meanwhile, for longer than it would for any lock.

    with closing(Database(database_url)) as first, closing(Database(database_url)) as second:
        for database in (first, second):
            event.listen(database.engine, "before_cursor_execute", dawdle)
        assert together(lambda: schema.migrate(first), lambda: schema.migrate(second)) == [None] * 2
        schema.require_current(first)
    assert sql(database_url, LIMITS) == [("0", "0")]
