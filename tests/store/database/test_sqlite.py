"""SQLite's one lock, while another program holds it."""

import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from signoff.store.database import schema
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.database.session import WAIT_SECONDS


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/test.db")) as database:
        yield database


@contextmanager
def locked(database, seconds):
    other = sqlite3.connect(database.url.database, isolation_level=None, check_same_thread=False)
    with closing(other):
        other.execute("BEGIN IMMEDIATE")
        release = threading.Timer(seconds, other.rollback)
        release.start()
        try:
            yield
        finally:
            release.cancel()
            release.join()


def journal_mode(database):
    with database.transaction() as connection:
        return connection.exec_driver_sql("PRAGMA journal_mode").scalar()


def test_opening_a_new_file_waits_for_whoever_opened_it_first(database):
    with locked(database, seconds=0.3):
        assert journal_mode(database) == "wal"


def test_a_new_file_that_stays_locked_is_reported(database):
    with locked(database, seconds=600), pytest.raises(StoreUnavailable, match="is locked"):
        journal_mode(database)
    assert journal_mode(database) == "wal"


def test_a_migration_waits_for_longer_than_a_click_does(database):
    with pytest.raises(schema.SchemaBehind):
        schema.require_current(database)
    with locked(database, seconds=WAIT_SECONDS + 1):
        schema.migrate(database)
    schema.require_current(database)
