"""SQLite's connection, and waiting for the one lock that its writers share."""

import sqlite3

from sqlalchemy import URL, Connection, Engine, create_engine, event
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed


def _open(url: URL, wait_seconds: float) -> Engine:
    # One connection: a process's threads queue for it, instead of polling SQLite's lock.
    engine = create_engine(
        url,
        pool_size=1,
        max_overflow=0,
        pool_timeout=wait_seconds,
        hide_parameters=True,
        connect_args={"timeout": wait_seconds, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Switching a new file turns a read lock into a write lock, and for that SQLite
        # fails at once instead of waiting out its timeout.
        retrying_while_locked(wait_seconds)(connection.execute, "PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def lock(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # SQLite's stand-in for row locks.

    return engine


class SqliteConnections:
    limit = 1

    def __init__(self, url: URL, wait_seconds: float) -> None:
        self.engine = _open(url, wait_seconds)

    def take(self, only_reads: bool) -> Connection:
        return self.engine.connect()

    def give_back(self, connection: Connection, failed: bool) -> None:
        with connection:
            if failed:
                connection.rollback()

    def close(self) -> None:
        self.engine.dispose()


def retrying_while_locked(seconds: float) -> Retrying:
    """Calls a function again while another connection has the lock, for up to that long."""
    return Retrying(
        retry=retry_if_exception(_is_locked),
        wait=wait_fixed(0.02),
        stop=stop_after_delay(seconds),
        reraise=True,
    )


def _is_locked(error: BaseException | None) -> bool:
    if error is None:
        return False
    code: str = getattr(error, "sqlite_errorname", "")
    return code.startswith("SQLITE_BUSY") or _is_locked(error.__cause__)
