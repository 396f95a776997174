import gc
import logging
import os
import shutil

import pytest

from signoff.bot.config.settings import Settings
from signoff.bot.slack.listeners import ack_deadline
from tests.faults.kit import Bank
from tests.support.browser import browser, console_tab, new_tab  # noqa: F401
from tests.support.cli import cli, signoff  # noqa: F401
from tests.support.servers import PgBouncer, Postgres, RedisServer, pgbouncer_bin, postgres_bin
from tests.support.world import World


def pytest_collection_finish():
    """With every framework imported, a full garbage collection stalls all threads for seconds."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Elsewhere a missing server skips its tests. In CI nothing may be skipped."""
    report = yield
    if report.skipped and os.getenv("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the developer's own settings, or writes into the checkout."""
    for name in Settings.model_fields:
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.chdir(tmp_path)
    logging.getLogger("signoff").setLevel(logging.NOTSET)  # An earlier command may have set it.


@pytest.fixture(autouse=True)
def patient_acks(monkeypatch):
    """A busy machine must not make a click late. Real processes keep the real limit."""
    monkeypatch.setattr(ack_deadline, "_ACK_SECONDS", 9)  # The sandbox hangs up at 10.


@pytest.fixture(scope="session")
def new_postgres():
    if not postgres_bin():
        pytest.skip("PostgreSQL is not installed")
    servers = []

    def start(**options):
        servers.append(Postgres(**options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.remove()


@pytest.fixture(scope="session")
def postgres(new_postgres):
    return new_postgres()


@pytest.fixture
def new_pooler():
    if not pgbouncer_bin():
        pytest.skip("PgBouncer is not installed")
    poolers = []

    def start(postgres, **options):
        poolers.append(PgBouncer(postgres, **options))
        return poolers[-1].start()

    yield start
    for pooler in poolers:
        pooler.remove()


@pytest.fixture
def redis_server():
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    server = RedisServer().start()
    yield server
    server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    postgres = request.getfixturevalue("postgres")
    if request.param == "pgbouncer":  # For the tests that ask for it.
        return request.getfixturevalue("new_pooler")(postgres).url(postgres.create_database())
    return postgres.create_database()


def _world(url):
    world = World(url)
    yield world
    world.close()
    assert world.slack.refusals == []
    assert world.model.refusals == []


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def world(database_url):
    """On each database in turn."""
    yield from _world(database_url)


@pytest.fixture
def lite(tmp_path):
    """On SQLite alone, for what doesn't depend on the database."""
    yield from _world(f"sqlite:///{tmp_path}/test.db")
