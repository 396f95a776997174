"""Statements that run again and again on PostgreSQL: precompiled, prepared and sent together."""

import gc
import subprocess
import sys
import weakref
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta, timezone

import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy import bindparam, exc
from sqlmodel.sql.sqltypes import UTCDateTime

from signoff.store.database import kept_connection, session
from signoff.store.database.columns import AnyText
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.database.kept_connection import RUNS_BEFORE_PRECOMPILING
from tests.support.endpoint import Endpoint
from tests.support.servers import eventually, sql

THING = sa.Table(
    "thing",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", AnyText, unique=True),
    sa.Column("size", sa.BigInteger, default=7),
    sa.Column("at", UTCDateTime),
    sa.Column("is_done", sa.Boolean),
    sa.Column("data", sa.LargeBinary),
)
ADD = sa.insert(THING)
NAMED = sa.select(THING).where(THING.c.name == bindparam("named"))
GROW = sa.update(THING).where(THING.c.name == bindparam("named")).values(size=THING.c.size + 1)
SLEEP = sa.select(sa.func.pg_sleep(bindparam("seconds")))
NOON = datetime(2026, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
both_ways = pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])


@pytest.fixture
def pooled():
    return False


@pytest.fixture
def url(postgres):
    return postgres.create_database()


@pytest.fixture
def endpoint(request, postgres, pooled):
    server = request.getfixturevalue("new_pooler")(postgres) if pooled else postgres
    with closing(Endpoint(server.port)) as endpoint:
        yield endpoint


@pytest.fixture
def database(endpoint, url):
    """With a thing named "a", and the constants above run often enough."""
    with closing(Database(endpoint.url(url))) as database:
        with database.transaction() as connection:
            THING.create(connection)
            for _ in range(RUNS_BEFORE_PRECOMPILING + 1):
                connection.execute(sa.delete(THING))
                connection.execute(GROW, {"named": "a"})
                connection.execute(ADD, {"name": "a"})
                connection.execute(NAMED, {"named": "a"})
                connection.execute(SLEEP, {"seconds": 0})
        yield database


def things(url):
    return dict(sql(url, "SELECT name, size FROM thing"))


def write(database, *names, then=lambda connection: None):
    with database.transaction() as connection:
        assert connection.execute(GROW, {"named": "a"}).rowcount == 1
        for name in names:
            connection.execute(ADD, {"name": name})
        then(connection)


def read(database):
    with database.reading() as connection:
        return connection.execute(NAMED, {"named": "a"}).one()


def prepared(database):
    with database.transaction() as connection:
        query = "SELECT statement, prepare_time FROM pg_prepared_statements"
        return {it for it in connection.exec_driver_sql(query) if "thing" in it.statement}


EVERY = {"name": "é\0\ud800 %s $1 '", "size": 2**40, "at": NOON, "is_done": True, "data": b"\0\xff"}
TWICE = (THING.c.name == bindparam("it")) | (sa.func.upper(THING.c.name) == bindparam("it"))


@both_ways
def test_a_precompiled_statement_does_what_sqlalchemy_does(database):
    cases = [
        (sa.insert(THING), EVERY),
        (sa.insert(THING), dict.fromkeys(EVERY)),
        (sa.insert(THING), [{"name": "b"}, {"name": "c"}]),
        (sa.insert(THING).values(at=NOON).returning(THING.c.at, THING.c.size), {"name": "b"}),
        (sa.insert(THING).returning(THING.c.name), [{"name": "b"}, {"name": "c"}]),
        (sa.update(THING).where(TWICE), {"it": "A", **EVERY}),
        (sa.update(THING).where(TWICE), [{"it": it, "size": 1} for it in "aAz"]),
        (sa.update(THING).values(size=THING.c.size % 4).returning(THING), None),
        (sa.delete(THING).where(sa.text("name LIKE 'a%'")), None),
        (sa.select(THING.c.name, THING.c.name, sa.func.count()).group_by(THING.c.name), {}),
        (sa.select(sa.func.sum(THING.c.size), sa.exists(THING.select()).label("any")), None),
        (sa.select(THING).where(THING.c.name.in_(["a", "\0"])).limit(bindparam("n")), {"n": 1}),
        (sa.select(THING).where(THING.c.name.in_(bindparam("it"))), {"it": ["a", "b"]}),
        (sa.select(THING).where(THING.c.name == bindparam("it", "z")), {"it": "a"}),
        (sa.select(THING).where(THING.c.name == bindparam("it", "z")), None),
        (sa.select(sa.text("1, 2")), None),
        (sa.select(THING.c.name).where(THING.c.name.not_in([])), None),
        (sa.select(THING.c.name).where(sa.tuple_(THING.c.name, THING.c.size).in_([("a", 7)])), {}),
    ]

    def outcome(statement, values):
        with database.transaction() as connection:
            connection.exec_driver_sql("SAVEPOINT before")
            result = connection.execute(statement, values)
            if statement.is_select or statement.exported_columns:
                answer = [(row._fields, repr(row)) for row in result]
            else:
                answer = statement.is_insert or result.rowcount
            after = connection.exec_driver_sql("SELECT name, size, at, is_done, data FROM thing")
            connection.exec_driver_sql("ROLLBACK TO before")
            return answer, after.all()

    for case in cases:
        first, *others = (outcome(*case) for _ in range(RUNS_BEFORE_PRECOMPILING + 2))
        assert others == [first] * len(others), str(case[0])


def test_a_bad_value_is_refused_as_sqlalchemy_refuses_it(database):
    dated = sa.update(THING)
    with database.transaction() as connection:
        for _ in range(RUNS_BEFORE_PRECOMPILING):
            connection.execute(dated, {"at": NOON})
        with pytest.raises(exc.StatementError, match="timezone"):
            connection.execute(dated, {"at": NOON.replace(tzinfo=None)})
    assert read(database).at.tzinfo is UTC


def test_a_statement_that_is_no_constant_is_not_kept(database):
    statement = sa.select(THING.c.name).where(THING.c.size == 7)
    database.scalars(sa.select(THING.c.name).where(THING.c.size == 8))  # SQLAlchemy keeps one.
    for _ in range(RUNS_BEFORE_PRECOMPILING + 1):
        assert database.scalars(statement) == ["a"]
    kept = weakref.ref(statement)
    del statement
    gc.collect()
    assert kept() is None


@both_ways
def test_round_trips_are_made_only_for_answers(database, endpoint, url, pooled, monkeypatch):
    for module in (kept_connection, session):  # A busy machine must not make anything slow.
        monkeypatch.setattr(module, "QUICK_SECONDS", 60)
    read(database)
    write(database)
    for action, trips in ((lambda: write(database, "b", "c"), 2), (lambda: read(database), 1)):
        endpoint.round_trips = 0
        action()
        assert endpoint.round_trips == (3 if pooled else trips)
    assert things(url) == {"a": 9, "b": 7, "c": 7}
    assert len(prepared(database)) == (0 if pooled else 3)


def test_a_direct_session_has_the_limits_and_keeps_its_statements_through_a_rollback(database, url):
    before = prepared(database)
    with pytest.raises(ZeroDivisionError):
        write(database, "b", then=lambda connection: 1 / 0)
    write(database)
    assert (things(url), prepared(database)) == ({"a": 8}, before)
    names = "lock_timeout", "idle_in_transaction_session_timeout"
    limits = [database.scalars(sa.select(sa.func.current_setting(name))) for name in names]
    assert limits == [["2s"], ["5s"]]


def test_later_statements_see_a_write_that_had_not_been_sent(database):
    with database.transaction() as connection:
        connection.execute(GROW, {"named": "a"})
        connection.execute(ADD, {"name": "b"})
        assert connection.execute(NAMED, {"named": "b"}).one().size == 7
        grown = connection.execute(GROW, {"named": "b"})
        assert connection.scalar(sa.text("SELECT size FROM thing WHERE name = 'b'")) == 8
    assert grown.rowcount == 1
    with pytest.raises(exc.ResourceClosedError):
        connection.execute(GROW, {"named": "a"})


def test_a_long_run_of_writes_does_not_leave_the_session_idle(database, endpoint, monkeypatch):
    monkeypatch.setattr(session, "QUICK_SECONDS", 0)
    endpoint.round_trips = 0
    write(database, "b", "c")
    assert endpoint.round_trips == 4


@both_ways
def test_a_write_that_fails_with_the_commit_takes_all_with_it_and_shows_no_value(database, url):
    with pytest.raises(exc.IntegrityError) as raised:
        write(database, "secret", "a", "c")
    assert "secret" not in str(raised.value)
    write(database, "d")
    assert things(url) == {"a": 8, "d": 7}


@both_ways
def test_a_write_that_the_server_refuses_with_the_commit_is_not_in_doubt(database, url):
    def add():
        with database.transaction() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 1")
            connection.execute(ADD, {"name": "b"})

    with psycopg.connect(url) as other:
        other.execute("INSERT INTO thing (name) VALUES ('b')")
        with pytest.raises(StoreUnavailable, match="lock timeout") as raised:
            add()
    assert not raised.value.in_doubt


@both_ways
def test_a_connection_that_is_lost_at_the_commit_leaves_it_in_doubt(database, postgres, url):
    with pytest.raises(StoreUnavailable) as raised:
        write(database, "b", then=lambda connection: postgres.end_sessions(url))
    assert raised.value.in_doubt
    write(database)
    assert things(url) == {"a": 8}


def test_a_transaction_is_not_carried_over_to_a_new_session(database, postgres, url):
    def go_on(connection):
        postgres.end_sessions(url)
        connection.execute(NAMED, {"named": "a"})

    with pytest.raises(StoreUnavailable) as raised:
        write(database, then=go_on)
    assert (raised.value.in_doubt, things(url)) == (False, {"a": 7})


@pytest.mark.parametrize("fate", ["ended", "silent", "altered", "deallocated"])
def test_the_first_statement_is_run_once_on_a_new_session(database, endpoint, postgres, url, fate):
    if fate == "ended":
        postgres.end_sessions(url)
    elif fate == "silent":
        endpoint.black_hole()
    elif fate == "altered":
        sql(url, "ALTER TABLE thing ALTER size TYPE integer")
    else:
        with database.transaction() as connection:
            connection.exec_driver_sql("COMMIT; DEALLOCATE ALL")
    with database.transaction() as connection:
        assert connection.execute(NAMED, {"named": "a"}).one().size == 7
        connection.execute(GROW, {"named": "a"})
    assert things(url) == {"a": 8}
    assert bool(prepared(database)) == (fate != "deallocated")  # That is what a pooler does.


def test_a_changed_column_later_in_a_transaction_is_a_passing_outage(database, url):
    sql(url, "ALTER TABLE thing ALTER size TYPE integer")
    with pytest.raises(StoreUnavailable, match="cached plan") as raised:
        write(database, then=lambda connection: connection.execute(NAMED, {"named": "a"}))
    assert (raised.value.in_doubt, read(database).size) == (False, 7)


def test_a_statement_that_was_slow_waits_for_a_sign_of_life(database, endpoint, monkeypatch):
    """Or the silence while it runs would be taken for a dead connection."""
    monkeypatch.setattr(kept_connection, "QUICK_SECONDS", 0.01)
    database.scalars(SLEEP, seconds=0.02)
    endpoint.round_trips = 0
    database.scalars(SLEEP, seconds=0.02)
    assert endpoint.round_trips == 3


def test_a_direct_session_that_has_gone_read_only_is_replaced_for_reads_too(database):
    with database.transaction() as connection:
        connection.exec_driver_sql("SET default_transaction_read_only = on")
        age = sa.text("SELECT clock_timestamp() - backend_start FROM pg_stat_get_activity(:pid)")
        pid = {"pid": connection.session.info.backend_pid}
        eventually(lambda: connection.scalar(age, pid) > timedelta(seconds=1))
    read(database)
    assert database.scalars(sa.select(sa.func.pg_backend_pid())) != [pid["pid"]]


@pytest.mark.parametrize("limit", ["PLAN_SECONDS", "PLAN_USES"])
def test_a_plan_made_for_a_tiny_table_does_not_last(database, url, monkeypatch, limit):
    def scans():
        count = "SELECT seq_scan FROM pg_stat_xact_user_tables"
        with database.transaction() as connection:
            connection.execute(SLEEP, {"seconds": 0})
            before = connection.exec_driver_sql(count).scalar()
            connection.execute(NAMED, {"named": "a"})
            return connection.exec_driver_sql(count).scalar() - before

    sql(url, "ALTER TABLE thing SET (autovacuum_enabled = false)")
    sql(url, "ANALYZE thing")
    for _ in range(7):
        read(database)
    sql(url, "INSERT INTO thing (name) SELECT generate_series(1, 5000)")
    assert scans() == 1
    monkeypatch.setattr(session, limit, 0)
    assert scans() == 0


def test_a_session_keeps_only_so_many_statements(database, monkeypatch):
    monkeypatch.setattr(session, "MAX_PREPARED", 3)
    read(database)
    monkeypatch.undo()
    assert len(prepared(database)) == 1


@both_ways
def test_a_transaction_whose_error_was_swallowed_does_not_pass_for_committed(database, url):
    def look(connection):
        with suppress(exc.IntegrityError):  # An earlier write's, which only now comes to light.
            connection.execute(ADD, {"name": "a"})
            connection.execute(NAMED, {"named": "a"})

    with pytest.raises(StoreUnavailable) as raised:
        write(database, "b", then=look)
    assert not raised.value.in_doubt
    write(database)
    assert things(url) == {"a": 8}


FORKING = """
import os, sys
import sqlalchemy as sa
from signoff.store.database.database import Database

database, session = Database(sys.argv[1]), sa.select(sa.func.pg_backend_pid())
ours = database.scalars(session)
for is_used in (False, True):
    if not os.fork():
        sys.exit(is_used and database.scalars(session) == ours)
    print(os.wait()[1], database.scalars(session) == ours, flush=True)
"""


def test_a_forked_child_neither_ends_nor_uses_its_parents_sessions(url):
    printed = subprocess.check_output([sys.executable, "-c", FORKING, url], text=True)
    assert printed.splitlines() == ["0 True", "0 True"]
