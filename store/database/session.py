"""One connection to PostgreSQL, whether direct or through a pooler in transaction mode.

Behind a pooler each transaction may get another session, which other clients use too. So nothing
is kept there: no prepared statement, and no setting that outlasts its transaction.

Round trips are most of a transaction's cost. So its BEGIN goes with its first statement, and a
later write waits until its result is wanted or something else is sent, at the latest the COMMIT.
"""

import os
import time
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import RV, PQGen
from psycopg.pq import TransactionStatus

from signoff.store.database.pipeline import Prepared, Request, exchange

WAIT_SECONDS = 2  # Short enough that a person hears of an outage inside Slack's three seconds.
STATEMENT_SECONDS = 30
QUICK_SECONDS = 0.5
# A plan that was made for small tables reads through large ones, and only ANALYZE would end it.
PLAN_SECONDS, PLAN_USES = 60, 2000
MAX_PREPARED = 200

# A process frozen inside a transaction must not keep its threads locked.
_LIMITS = {"idle_in_transaction_session_timeout": "5s", "lock_timeout": f"{WAIT_SECONDS}s"}
_BEGIN_WITH_LIMITS = "BEGIN; {} SHOW transaction_read_only".format(
    " ".join(f"SET LOCAL {name} = '{value}';" for name, value in _LIMITS.items())
)
# A pooler has no one session to name when a client connects, so it makes up a process id.
_KEEP_LIMITS_IF_DIRECT = "SELECT {} WHERE pg_backend_pid() = %s".format(
    ", ".join(f"set_config('{name}', '{value}', false)" for name, value in _LIMITS.items())
)
_SESSION_IS_OLD = (
    "SELECT backend_start < now() - interval '1s' FROM pg_stat_get_activity(pg_backend_pid())"
)
_IDLE, _FAILED = int(TransactionStatus.IDLE), int(TransactionStatus.INERROR)


class StaleSession(errors.ReadOnlySqlTransaction):
    """An old session is read-only, as after a failover. A new one may be writable."""


class StaleStatement(psycopg.OperationalError):
    """A prepared statement can't be used, as after a migration that changed its columns' types."""


class SharedSession(StaleStatement):
    """A prepared statement has come or gone by itself, so others use this session too."""


def kept_from_committing(error: BaseException | None) -> bool:
    """Whether the server refused a statement before the COMMIT, which so never ran."""
    return hasattr(error, "kept_from_committing")


def _noting_no_commit(error: psycopg.Error) -> psycopg.Error:
    error.kept_from_committing = True  # type: ignore[attr-defined]
    return error


class Session(psycopg.Connection[Any]):
    """It is in autocommit mode, so psycopg sends no BEGIN of its own."""

    timeout: float | None = WAIT_SECONDS
    has_answered = False  # In this transaction. Until then, another session can take its place.
    is_direct: bool | None = None  # None until the server has been asked.
    _owes_begin = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._unsent: list[Request] = []
        self._names: Prepared = {}
        self._answered_at = self._planned_at = time.monotonic()
        self._plan_uses = 0
        self._opened_by = os.getpid()

    def close(self) -> None:
        if os.getpid() == self._opened_by:  # A forked child would end its parent's session.
            super().close()

    def wait(self, gen: PQGen[RV], *args: Any, **options: Any) -> RV:
        """Times out on a silent server. TCP doesn't, while a kernel or a proxy acknowledges."""
        began = time.monotonic()
        options.setdefault("timeout", self.timeout)
        try:
            return super().wait(gen, *args, **options)
        except psycopg.OperationalError as error:
            if error.sqlstate or self.timeout is None or time.monotonic() - began < self.timeout:
                raise
            self.close()
            raise psycopg.OperationalError(f"no answer in {self.timeout:g} s") from error

    @property
    def is_idle(self) -> bool:
        return self.pgconn.transaction_status == _IDLE

    @property
    def _has_failed(self) -> bool:
        return self.pgconn.transaction_status == _FAILED

    def begin(self) -> None:
        self._owes_begin, self.has_answered = True, False

    def cursor(self, *args: Any, **options: Any) -> Any:
        """Whatever a cursor runs comes after all that was submitted."""
        if self._owes_begin:
            self._begin_by_itself()
        self.flush()
        return super().cursor(*args, **options)

    def submit(self, requests: list[Request], *, is_quick: bool, needs_begin: bool) -> None:
        """Sends them now, or leaves them for `flush`."""
        if self._owes_begin:
            if not (is_quick and self._is_direct_and_writable()):
                self._begin_by_itself()
            elif needs_begin:
                self._owes_begin = False
                self._unsent.append(Request(b"BEGIN"))
        self._unsent += requests
        if not self.has_answered:
            # Silence for longer than a lock's wait means that the connection died in the pool.
            self._first_exchange(WAIT_SECONDS + QUICK_SECONDS)
        elif time.monotonic() - self._answered_at > QUICK_SECONDS:
            self.flush()  # Or the server would take a long run of writes for a frozen process.

    def flush(self) -> None:
        if not self._unsent:
            return
        requests, self._unsent = self._unsent, []
        self._plan_uses += len(requests)
        try:
            names = self._names if self.is_direct else None
            error = self.wait(exchange(self.pgconn, requests, names))
        except BaseException:
            self.close()
            raise
        self._answered_at = time.monotonic()
        if error is None:
            return
        if isinstance(error, errors.InvalidSqlStatementName | errors.DuplicatePreparedStatement):
            error = SharedSession(str(error))
        elif error.diag.source_function == "RevalidateCachedQuery":
            error = StaleStatement(str(error))
        # While the transaction is still open, a COMMIT among the requests hasn't run.
        raise _noting_no_commit(error) if self._has_failed else error

    def commit(self) -> None:
        self._owes_begin = False
        if self._has_failed:  # The server would answer COMMIT by rolling back, with no error.
            raise _noting_no_commit(errors.InFailedSqlTransaction("an earlier statement failed"))
        if self._unsent or not self.is_idle:
            self._unsent.append(Request(b"COMMIT"))
            self.flush()

    def rollback(self) -> None:
        self._owes_begin, self._unsent = False, []
        super().rollback()

    def _is_direct_and_writable(self) -> bool:
        """PostgreSQL 14 and later report both of these whenever they change."""
        reported = self.pgconn.parameter_status
        return bool(self.is_direct) and (
            reported(b"default_transaction_read_only") == reported(b"in_hot_standby") == b"off"
        )

    def _first_exchange(self, timeout: float) -> None:
        if len(self._names) > MAX_PREPARED:
            self._tidy("DEALLOCATE ALL")
            self._names.clear()
        elif self._names and (
            self._plan_uses > PLAN_USES or time.monotonic() - self._planned_at > PLAN_SECONDS
        ):
            self._tidy("DISCARD PLANS")
        self.timeout = timeout
        self.flush()
        self.timeout, self.has_answered = STATEMENT_SECONDS, True

    def _tidy(self, command: str) -> None:
        self.timeout = WAIT_SECONDS
        super().cursor().execute(command.encode())
        self._planned_at, self._plan_uses = time.monotonic(), 0

    def _begin_by_itself(self) -> None:
        self._owes_begin, self.timeout = False, WAIT_SECONDS
        if self.is_direct is None:
            pid = self.pgconn.backend_pid
            self.is_direct = bool(self.execute(_KEEP_LIMITS_IF_DIRECT.encode(), [pid]).rowcount)
        if self._is_direct_and_writable():
            self._unsent.append(Request(b"BEGIN"))
        else:
            read_only = self.execute(_BEGIN_WITH_LIMITS.encode()).set_result(-1).fetchone()
            # A new session that is read-only is used, so that reading goes on through a failover.
            if read_only == ("on",) and self.execute(_SESSION_IS_OLD).fetchone() == (True,):
                raise StaleSession("the session is read-only")
            self._answered_at = time.monotonic()
        self._first_exchange(WAIT_SECONDS)
