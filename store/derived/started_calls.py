"""The calls that were started, across threads: for policies such as running totals, and forks."""

import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select
from sqlmodel import col

from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.journal.journal import (
    EarlierCall,
    History,
    Journal,
    RelatedRun,
    idempotency_key,
)
from signoff.store.database.database import Database, insert_if_absent
from signoff.store.database.tables import JournalEntry, StartedCall, Thread, ThreadRow

_FORKS = select(col(JournalEntry.thread_id), col(JournalEntry.data)).where(JournalEntry.is_fork())


class _Read(NamedTuple):
    """How many of a tool's calls a query saw, and how to count them again."""

    tool: str
    calls: int
    count: Callable[[Connection], int]


class StartedCalls(History):
    """Earlier calls, from SQL. It notes its reads, so a call starts only if they still hold."""

    def __init__(self, database: Database, row: ThreadRow, load: Callable[[str], Journal]) -> None:
        self._database = database
        self._row = row
        self._load = load
        self._reads: dict[tuple[object, ...], _Read] = {}

    def calls(self, tool: str, since: datetime | None) -> dict[str, EarlierCall]:
        query = select(StartedCall).where(_unerased(tool, since)).order_by(col(StartedCall.at))
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        self._reads[tool, since, len(rows)] = _Read(tool, len(rows), partial(_count, tool, since))
        calls = {}
        for row in rows:
            arguments = json.loads(self._database.cipher.open(row.arguments))
            call = EarlierCall(row.thread_id, tool, row.requester, row.at, arguments, row.outcome)
            calls[idempotency_key(row.thread_id, row.id)] = call
        return calls

    def related_runs(self, tool: str) -> list[RelatedRun]:
        with self._database.transaction() as connection:
            runs = self._related_runs(tool, connection)
        read = _Read(tool, len(runs), lambda again: len(self._related_runs(tool, again)))
        self._reads[tool, "related", len(runs)] = read
        return runs

    def _related_runs(self, tool: str, connection: Connection) -> list[RelatedRun]:
        relatives = fork_relatives(self._database, connection, self._row.id)
        query = (
            select(*map(col, (StartedCall.thread_id, StartedCall.id, StartedCall.at)))
            .add_columns(col(Thread.channel))
            .join(Thread)
            .where(col(StartedCall.tool) == tool, col(StartedCall.thread_id).in_(relatives))
            .order_by(col(StartedCall.at))
        )
        return [
            RelatedRun(thread_id, call_id, at, same_channel=channel == self._row.channel)
            for thread_id, call_id, at, channel in connection.execute(query).all()
        ]

    def journal_of(self, thread_id: str) -> Journal:
        return self._load(thread_id)

    def forget_reads(self) -> None:
        self._reads = {}

    def reads_are_current(self, connection: Connection) -> bool:
        """Whether no call has started since the reads. Other readers then wait for this commit."""
        reads = list(self._reads.values())
        if not self._database.is_sqlite:
            for lock in sorted({zlib.crc32(read.tool.encode()) for read in reads}):
                connection.execute(select(func.pg_advisory_xact_lock(lock)))
        return all(read.count(connection) == read.calls for read in reads)


def _unerased(tool: str, since: datetime | None) -> ColumnElement[bool]:
    of_tool = (col(StartedCall.tool) == tool) & (col(StartedCall.arguments) != "")
    return of_tool & (col(StartedCall.at) >= since) if since else of_tool


def _count(tool: str, since: datetime | None, connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_unerased(tool, since))).scalar_one()


def record_start(
    database: Database, connection: Connection, call_id: str, call: EarlierCall
) -> None:
    sealed = database.cipher.seal(json.dumps(call.arguments))
    insert_if_absent(connection, StartedCall, **{**vars(call), "id": call_id, "arguments": sealed})


def fork_relatives(database: Database, connection: Connection, thread_id: str) -> set[str]:
    """Returns the other threads of a fork's family: the original, and all that descend from it."""
    origin = thread_id
    while found := connection.execute(_FORKS.filter_by(thread_id=origin)).first():
        origin = _source_in(database, found.data)
    # Only the forks made since the original began are read.
    began = select(col(JournalEntry.at)).filter_by(thread_id=origin, number=1)
    since, source_of = connection.execute(began).scalar_one(), {}
    for fork, data in connection.execute(_FORKS.where(col(JournalEntry.at) >= since)).all():
        source_of[fork] = origin  # One that can't be read may be related, so it counts.
        with suppress(NeedsNewerVersion, ValueError, LookupError):
            source_of[fork] = _source_in(database, data)
    family = {origin}
    while more := {fork for fork, source in source_of.items() if source in family} - family:
        family |= more
    return family - {thread_id}


def _source_in(database: Database, forked: str) -> str:
    return str(json.loads(database.cipher.open(forked))["source"])
