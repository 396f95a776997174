"""Sends several statements to PostgreSQL in one round trip, with libpq's pipeline mode.

psycopg's own pipeline and cursors cost several times what the exchange itself does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from psycopg import Error, OperationalError
from psycopg.abc import Buffer, PQGen
from psycopg.errors import error_from_result
from psycopg.generators import fetch_many, send
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGconn, PGresult
from psycopg.waiting import Wait

Prepared = dict[tuple[bytes, tuple[int, ...]], bytes]  # Names, by SQL and types of parameters.
_FAILED, _SKIPPED = int(ExecStatus.FATAL_ERROR), int(ExecStatus.PIPELINE_ABORTED)


@dataclass(slots=True)
class Request:
    sql: bytes
    values: Sequence[Buffer | None] | None = None
    types: tuple[int, ...] = ()
    formats: Sequence[Format] | None = None
    result: PGresult | None = None  # Once it has succeeded.


def exchange(
    pgconn: PGconn, requests: list[Request], prepared: Prepared | None
) -> PQGen[Error | None]:
    """Returns the error of the request that failed, after which the server ran no other.

    If it raises instead, any of them may have run, and the connection is of no more use.
    """
    steps: list[Request | tuple[bytes, tuple[int, ...]]] = []
    names: Prepared = {}
    pgconn.enter_pipeline_mode()
    for request in requests:
        if prepared is None:
            pgconn.send_query_params(request.sql, request.values, request.types, request.formats)
        else:
            key = request.sql, request.types
            if not (name := prepared.get(key) or names.get(key)):
                # In whatever session it is used, such a name can mean no other statement.
                name = names[key] = sha256(repr(key).encode()).hexdigest()[:32].encode()
                pgconn.send_prepare(name, *key)
                steps.append(key)
            pgconn.send_query_prepared(name, request.values, request.formats)
        steps.append(request)
    pgconn.pipeline_sync()
    yield from send(pgconn)

    error = None
    try:
        for step in steps:
            result = yield from _next_result(pgconn)
            if (status := result.status) == _FAILED:
                error = error or error_from_result(result)
                yield from fetch_many(pgconn)  # A lost connection adds errors of its own.
                continue
            pgconn.get_result()  # The None that follows. libpq doesn't wait for it.
            if status == _SKIPPED:
                continue
            if isinstance(step, Request):
                step.result = result
            elif prepared is not None:
                prepared[step] = names[step]
        if (yield from _next_result(pgconn)).status != ExecStatus.PIPELINE_SYNC:
            raise OperationalError("the connection was lost")
        pgconn.exit_pipeline_mode()
    except Error as loss:
        raise OperationalError(str(error or loss)) from None  # The server may have said why.
    return error


def _next_result(pgconn: PGconn) -> PQGen[PGresult]:
    """psycopg's own gives up the GIL four times for each. With threads waiting, that is costly."""
    while pgconn.is_busy():
        if (yield Wait.R):
            pgconn.consume_input()
    if (result := pgconn.get_result()) is None:
        raise OperationalError("the connection was lost")
    return result
