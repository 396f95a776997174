"""Connections and transactions, alike on SQLite and PostgreSQL.

Building a statement costs more than running it, so those that every request runs are constants.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Insert, Select, Transaction, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from signoff.agents.errors import Unavailable
from signoff.agents.journal.journal import Clock, system_clock
from signoff.store.database.after_commit import AfterCommit, Listeners
from signoff.store.database.cipher import Cipher
from signoff.store.database.fair_pool import FairPool
from signoff.store.database.postgresql import POOL_SIZE, WAIT_SECONDS, StaleSession, open_postgresql
from signoff.store.database.sqlite import open_sqlite
from signoff.store.database.tables import Table

Row = TypeVar("Row", bound=Table)
Value = TypeVar("Value")
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


class StoreUnavailable(Unavailable):
    """The database didn't answer. Unless `in_doubt`, nothing was recorded."""

    def __init__(self, cause: exc.SQLAlchemyError, in_doubt: bool) -> None:
        first_line = str(getattr(cause, "orig", cause)).partition("\n")[0]
        super().__init__(f"The database is unavailable ({first_line}). Check DATABASE_URL.")
        self.in_doubt = in_doubt


def retrying_outages(seconds: float) -> Retrying:
    """Calls a function again while the database is unavailable, for up to that long."""
    return Retrying(
        retry=retry_if_exception_type(StoreUnavailable),
        wait=wait_exponential(0.05, max=2),
        stop=stop_after_delay(seconds),
        reraise=True,
    )


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise ValueError("it must look like postgresql://user:password@host/name or sqlite:///file.db")


class Database(Listeners):
    def __init__(self, url: str, clock: Clock = system_clock, keys: Sequence[str] = ()) -> None:
        super().__init__()
        self.cipher = Cipher(keys)
        self.url = parse_url(url)
        self.clock = clock
        self.is_sqlite = self.url.drivername == "sqlite"
        self.engine = (
            open_sqlite(self.url, WAIT_SECONDS) if self.is_sqlite else open_postgresql(self.url)
        )
        self._pool = FairPool(1 if self.is_sqlite else POOL_SIZE, WAIT_SECONDS)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        committing, after_commit = False, AfterCommit(self)
        try:
            with self._pool.take():
                transaction = self._begin()
                with transaction.connection as connection, transaction:
                    connection.info[AfterCommit] = after_commit
                    yield connection
                    after_commit.prepare(connection)
                    committing = True
        except BaseException as error:
            after_commit.abandon()
            if isinstance(error, _OUTAGES):
                raise StoreUnavailable(error, in_doubt=committing) from error
            raise
        after_commit.announce()

    def reading(self) -> AbstractContextManager[Connection]:
        """For queries that neither write nor lock. Each sees what is committed when it starts."""
        return self.transaction()

    def scalars(self, query: Select[Value], **values: Any) -> list[Value]:
        """Runs one query by itself, and returns its first column."""
        with self.reading() as connection:
            return list(connection.scalars(query, values))

    def _begin(self) -> Transaction:
        """Begins a transaction, replacing a connection that died or went stale in the pool."""
        deadline, is_first_try = time.monotonic() + WAIT_SECONDS, True
        while True:
            connection = self.engine.connect()
            try:
                return connection.begin()
            except BaseException as error:
                connection.close()
                if not (isinstance(error, exc.DBAPIError) and error.connection_invalidated):
                    raise
                # A pooler may have many stale sessions, and each try rids it of one.
                is_stale = isinstance(error.orig, StaleSession) and time.monotonic() < deadline
                if not (is_first_try or is_stale):
                    raise
            is_first_try = False

    def close(self) -> None:
        self.engine.dispose()


def fetch(connection: Connection, shape: type[Row], query: Select[Any], **values: Any) -> list[Row]:
    return [shape(**row._asdict()) for row in connection.execute(query, values).all()]


def upsert(dialect: str, table: type[Table]) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if dialect == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def insert_if_absent(connection: Connection, table: type[Table], **values: Any) -> bool:
    statement = _insert_or_ignore(connection.dialect.name, table)
    return bool(connection.execute(statement, values).rowcount)


@cache
def _insert_or_ignore(dialect: str, table: type[Table]) -> Insert:
    return upsert(dialect, table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
