"""PostgreSQL's engine, and the connections that are kept open between transactions."""

import os
from contextlib import suppress
from typing import Any, cast

import psycopg
from psycopg.errors import ReadOnlySqlTransaction
from sqlalchemy import URL, Connection, NullPool, create_engine, exc
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from signoff.store.database.kept_connection import KeptConnection
from signoff.store.database.session import WAIT_SECONDS, Session, SharedSession, StaleStatement

POOL_SIZE = 16


class PoolerSafeDialect(PGDialect_psycopg):
    supports_statement_cache = True
    _has_met_a_pooler = False  # One that passed for a direct connection.

    def connect(self, *args: Any, **options: Any) -> Any:
        session = Session.connect(*args, **options, autocommit=True, prepare_threshold=None)
        if self._has_met_a_pooler:
            session.is_direct = False
        return session

    def do_begin(self, dbapi_connection: Any) -> None:
        dbapi_connection.dbapi_connection.begin()

    def is_disconnect(self, e: Exception, connection: Any, cursor: Any) -> bool:
        """Counts read-only as disconnected. Closing mid-transaction makes a pooler drop it too."""
        self._has_met_a_pooler |= isinstance(e, SharedSession)
        if isinstance(e, ReadOnlySqlTransaction | StaleStatement):
            return True
        return bool(super().is_disconnect(e, connection, cursor))  # type: ignore[no-untyped-call]


registry.register("postgresql.signoff", __name__, PoolerSafeDialect.__name__)


class PostgresqlConnections:
    """SQLAlchemy's pool makes and unmakes a `Connection` for each use, which costs a statement."""

    limit = POOL_SIZE

    def __init__(self, url: URL) -> None:
        self.engine = create_engine(
            url.set(drivername="postgresql+signoff"),
            poolclass=NullPool,
            pool_reset_on_return=None,  # Closing a connection must not wait for a silent server.
            hide_parameters=True,
            use_native_hstore=False,
            connect_args={"connect_timeout": WAIT_SECONDS, "tcp_user_timeout": 10_000},
        )
        self._idle: list[KeptConnection] = []  # The last is used first, so few have to stay warm.
        self._trusted: set[KeptConnection] = set()  # Those opened since one was last lost.
        self._pid = os.getpid()

    def take(self, only_reads: bool) -> Connection:
        self._disown_if_forked()
        try:
            connection = self._idle.pop()
        except IndexError:
            self._trusted.add(connection := KeptConnection(self.engine, self._lost))
        connection.only_reads = only_reads
        return connection

    def give_back(self, connection: Connection, failed: bool) -> None:
        assert isinstance(connection, KeptConnection)
        connection.info.clear()  # It holds journals.
        if failed:
            with suppress(exc.DBAPIError, psycopg.Error):
                connection.rollback()
                connection.session.rollback()  # SQLAlchemy doesn't, after a commit that failed.
        if connection.session.closed:
            self._lost(connection)
        if connection in self._trusted and connection.session.is_idle:
            self._idle.append(connection)
        else:
            self._trusted.discard(connection)
            connection.close()

    def _lost(self, connection: KeptConnection) -> None:
        """What ended its session has probably ended the others. It may go on with a new one."""
        if connection in self._trusted:
            self.close()
        self._trusted.add(connection)

    def close(self) -> None:
        """Those in use are closed when they are given back."""
        self._disown_if_forked()
        self._trusted = set()
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _disown_if_forked(self) -> None:
        """A tool may fork, as `multiprocessing` does, and use its context in the child."""
        if self._pid != os.getpid():
            self._idle, self._trusted, self._pid = [], set(), os.getpid()


def lift_time_limits(connection: Connection) -> None:
    """Let this transaction take as long as it needs."""
    connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    cast(KeptConnection, connection).session.timeout = None
