"""Connections and transactions, alike on SQLite and PostgreSQL.

Building a statement costs more than running it, so those that every request runs are constants.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Insert, Select, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from signoff.agents.errors import Unavailable
from signoff.agents.journal.journal import Clock, system_clock
from signoff.store.database.after_commit import AfterCommit, Listeners
from signoff.store.database.cipher import Cipher
from signoff.store.database.fair_pool import FairPool
from signoff.store.database.postgresql import PostgresqlConnections
from signoff.store.database.session import WAIT_SECONDS, kept_from_committing
from signoff.store.database.sqlite import SqliteConnections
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
        self._connections = (
            SqliteConnections(self.url, WAIT_SECONDS)
            if self.is_sqlite
            else PostgresqlConnections(self.url)
        )
        self.engine = self._connections.engine
        self._pool = FairPool(self._connections.limit, WAIT_SECONDS)

    def transaction(self) -> AbstractContextManager[Connection]:
        """A write's error may be raised by a later statement, or on leaving: catch it outside."""
        return self._transaction(only_reads=False)

    def reading(self) -> AbstractContextManager[Connection]:
        """For queries that don't lock. Each sees what is committed when it starts.

        A transaction begins only with a write, which so can't rely on what was read before it.
        """
        return self._transaction(only_reads=True)

    @contextmanager
    def _transaction(self, only_reads: bool) -> Iterator[Connection]:
        committing, failed, after_commit = False, True, AfterCommit(self)
        last_writes: list[Callable[[Connection], None]] = []
        try:
            with self._pool.take():
                connection = self._connections.take(only_reads)
                try:
                    connection.begin()
                    connection.info.update({AfterCommit: after_commit, write_last: last_writes})
                    yield connection
                    after_commit.prepare(connection)
                    for write in last_writes:
                        write(connection)
                    committing = True
                    connection.commit()
                    failed = False
                finally:
                    self._connections.give_back(connection, failed)
        except BaseException as error:
            after_commit.abandon()
            if isinstance(error, _OUTAGES):
                in_doubt = committing and not kept_from_committing(getattr(error, "orig", None))
                raise StoreUnavailable(error, in_doubt) from error
            raise
        after_commit.announce()

    def scalars(self, query: Select[Value], **values: Any) -> list[Value]:
        """Runs one query by itself, and returns its first column."""
        with self.reading() as connection:
            return list(connection.scalars(query, values))

    def close(self) -> None:
        self._connections.close()


def write_last(connection: Connection, write: Callable[[Connection], None]) -> None:
    """Has it called just before the transaction commits."""
    connection.info[write_last].append(write)


def fetch(connection: Connection, shape: type[Row], query: Select[Any], **values: Any) -> list[Row]:
    return [shape(**row._asdict()) for row in connection.execute(query, values).all()]


def upsert(dialect: str, table: type[Table]) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if dialect == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def insert_if_absent(connection: Connection, table: type[Table], **values: Any) -> bool:
    statement = insert_or_ignore(connection.dialect.name, table)
    return bool(connection.execute(statement, values).rowcount)


@cache
def insert_or_ignore(dialect: str, table: type[Table]) -> Insert:
    return upsert(dialect, table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
