"""A SQLAlchemy connection to PostgreSQL that serves one transaction after another.

It runs a statement that it has met a few times, which is to say a constant, precompiled and
straight on its session. Such a write's error may be raised by a later statement, or by the commit.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import psycopg
from psycopg.adapt import Transformer
from sqlalchemy import Connection, Engine, Select, UpdateBase, exc

from signoff.store.database.pipeline import Request
from signoff.store.database.precompiled import Precompiled, Unsuited
from signoff.store.database.session import QUICK_SECONDS, WAIT_SECONDS, Session, StaleSession

Value = TypeVar("Value")
RUNS_BEFORE_PRECOMPILING = 3
# By statement and the keys of its values: how often it has run so far, or None if it is unsuited.
_KNOWN: WeakKeyDictionary[Any, dict[tuple[str, ...], Precompiled | int | None]] = (
    WeakKeyDictionary()
)


class _Written:
    """The result of a write that may not have been sent yet."""

    def __init__(self, connection: "KeptConnection", text: str, requests: list[Request]) -> None:
        self._connection, self._text, self._requests = connection, text, requests

    @property
    def rowcount(self) -> int:
        if self._requests[-1].result is None:
            self._connection.flush(self._text)
        count = 0
        for request in self._requests:
            if request.result is None:
                raise exc.ResourceClosedError("Its transaction was rolled back.")
            count += request.result.command_tuples or 0
        return count


class KeptConnection(Connection):
    only_reads = False

    def __init__(self, engine: Engine, on_loss: Callable[["KeptConnection"], None]) -> None:
        super().__init__(engine)
        self._on_loss = on_loss
        self._kept_info: dict[Any, Any] = {}
        self._take_session()

    def _take_session(self) -> None:
        self.session = cast(Session, self.connection.driver_connection)
        self._transformer = Transformer(self.session)

    @property
    def info(self) -> dict[Any, Any]:
        """SQLAlchemy's own would be lost with a session that is replaced."""
        return self._kept_info

    def execute(self, statement: Any, parameters: Any = None, **options: Any) -> Any:
        run = super().execute if options else self._execute
        return self._on_a_live_session(run, statement, parameters, **options)

    def scalar(self, statement: Any, parameters: Any = None, **options: Any) -> Any:
        return self.execute(statement, parameters, **options).scalar()

    def scalars(self, statement: Any, parameters: Any = None, **options: Any) -> Any:
        return self.execute(statement, parameters, **options).scalars()

    def exec_driver_sql(self, *arguments: Any, **options: Any) -> Any:
        return self._on_a_live_session(super().exec_driver_sql, *arguments, **options)

    def flush(self, text: str) -> None:
        try:
            self.session.flush()
        except psycopg.Error as error:
            raise self._wrapped(error, text) from error

    def _on_a_live_session(self, run: Callable[..., Value], *args: Any, **options: Any) -> Value:
        """Replaces a session that died or went stale since its last transaction."""
        if not self.in_transaction():
            raise exc.ResourceClosedError("This connection's transaction is over.")
        if self.session.has_answered:
            return run(*args, **options)
        deadline, is_first_try = time.monotonic() + WAIT_SECONDS, True
        while True:
            try:
                return run(*args, **options)
            except exc.DBAPIError as error:
                if self.session.has_answered or not error.connection_invalidated:
                    raise
                # A pooler may have many stale sessions, and each try rids it of one.
                is_stale = isinstance(error.orig, StaleSession) and time.monotonic() < deadline
                if not (is_first_try or is_stale):
                    raise
            is_first_try = False
            self._on_loss(self)
            self.rollback()
            self._take_session()
            self.begin()

    def _execute(self, statement: Any, parameters: Any) -> Any:
        if not isinstance(statement, Select | UpdateBase):
            return super().execute(statement, parameters)
        rows = [parameters or {}] if isinstance(parameters or {}, Mapping) else parameters
        variants, keys = _KNOWN.get(statement) or _KNOWN.setdefault(statement, {}), tuple(rows[0])
        known = variants.get(keys, 1)
        if isinstance(known, Precompiled) and (bound := self._bind(known, rows)):
            return self._run(known, bound, statement.is_dml)
        result: Any = super().execute(statement, parameters)
        if not isinstance(known, int):
            return result
        if known < RUNS_BEFORE_PRECOMPILING:
            variants[keys] = known + 1
        elif len(rows) == 1 or not statement.exported_columns:
            try:
                precompiled = Precompiled(statement, keys, self.dialect)
                if precompiled.returns_rows:
                    result = precompiled.learn_columns(result)
                variants[keys] = precompiled
            except Unsuited:
                variants[keys] = None
        return result

    def _bind(self, known: Precompiled, rows: Sequence[Any]) -> list[list[Any]] | None:
        """None leaves the statement to SQLAlchemy, which also knows what to say of a bad value."""
        if self.engine.dispatch.after_cursor_execute or self.dialect.dispatch.do_execute:
            return None  # These listeners need its cursor.
        if len(rows) > 1 and (known.returns_rows or len(set(map(len, rows))) > 1):
            return None
        try:
            return [known.bind(row) for row in rows]
        except Exception:
            return None

    def _run(self, known: Precompiled, bound: list[list[Any]], writes: bool) -> Any:
        session, transformer, began = self.session, self._transformer, time.monotonic()
        try:
            for listener in self.engine.dispatch.before_cursor_execute:
                session.flush()
                named = [dict(zip(known.names, values, strict=True)) for values in bound]
                many = len(named) > 1
                listener(self, None, known.text, named if many else named[0], None, many)
            requests = [known.request(values, transformer) for values in bound]
            needs_begin = writes or not self.only_reads
            session.submit(requests, is_quick=known.is_quick, needs_begin=needs_begin)
            if not known.returns_rows:
                return _Written(self, known.text, requests)
            session.flush()
            assert requests[0].result
            return known.read(requests[0].result, transformer)
        except psycopg.Error as error:
            raise self._wrapped(error, known.text) from error
        finally:
            known.is_quick = time.monotonic() - began < QUICK_SECONDS

    def _wrapped(self, error: psycopg.Error, text: str) -> exc.StatementError:
        """As SQLAlchemy would raise it, with no values."""
        if is_lost := self.dialect.is_disconnect(error, self.session, None):  # type: ignore[arg-type]
            self.invalidate(error)
        return exc.DBAPIError.instance(
            text, None, error, psycopg.Error, hide_parameters=True, connection_invalidated=is_lost
        )
