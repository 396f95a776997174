"""The calls that were started, across threads: for policies such as running totals, and forks."""

import json
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, func, select, tuple_
from sqlmodel import col

from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.journal.argument_filter import ArgumentFilter
from signoff.agents.journal.journal import (
    EarlierCall,
    History,
    Journal,
    RelatedRun,
    idempotency_key,
)
from signoff.store.database.cipher import Cipher
from signoff.store.database.database import Database, insert_or_ignore
from signoff.store.database.tables import JournalEntry, StartedCall, Thread, ThreadRow
from signoff.store.derived import argument_index

_FORKS = select(col(JournalEntry.thread_id), col(JournalEntry.data)).where(JournalEntry.is_fork())
_CALL = col(StartedCall.thread_id), col(StartedCall.id)
_MOST_COMPARED = 200  # Of calls that started since a read. With more, the policy is judged again.
_EVERY_CALL = ArgumentFilter({})


class _Read(NamedTuple):
    """A query for a tool's calls, and how to tell whether it would still give the same."""

    tool: str
    is_current: Callable[[Connection], bool]


class StartedCalls(History):
    """Earlier calls, from SQL. It notes its reads, so a call starts only if they still hold."""

    def __init__(self, database: Database, row: ThreadRow, load: Callable[[str], Journal]) -> None:
        self._database = database
        self._row = row
        self._load = load
        self._reads: dict[tuple[object, ...], _Read] = {}

    def calls(self, tool: str, since: datetime | None) -> dict[str, EarlierCall]:
        return self.calls_having(tool, since, _EVERY_CALL)

    def calls_having(
        self, tool: str, since: datetime | None, having: ArgumentFilter
    ) -> dict[str, EarlierCall]:
        cipher = self._database.cipher
        query = _query(cipher, tool, since, having)
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        calls = _that_may_match(cipher, rows, tool, having)
        seen, found = set(map(_key_of, rows)), set(calls)

        def is_current(connection: Connection) -> bool:
            if not having.wanted:
                return connection.scalar(query.with_only_columns(func.count())) == len(found)
            # Not by counting, since a candidate drops out when it is indexed.
            now = connection.execute(query.with_only_columns(*_CALL)).all()
            new = [tuple(each) for each in now if _key_of(each) not in seen]
            if len(new) > _MOST_COMPARED or not found <= set(map(_key_of, now)):
                return False
            started = connection.execute(query.where(tuple_(*_CALL).in_(new))).all() if new else ()
            return not _that_may_match(cipher, started, tool, having)

        self._reads[tool, since, *having.wanted.items(), len(found)] = _Read(tool, is_current)
        return calls

    def related_runs(self, tool: str) -> list[RelatedRun]:
        with self._database.transaction() as connection:
            runs = self._related_runs(tool, connection)
        read = _Read(tool, lambda again: len(self._related_runs(tool, again)) == len(runs))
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
        return all(read.is_current(connection) for read in reads)


def _query(
    cipher: Cipher, tool: str, since: datetime | None, having: ArgumentFilter
) -> Select[Any]:
    query = select(StartedCall).select_from(StartedCall).where(col(StartedCall.arguments) != "")
    if since:
        query = query.where(col(StartedCall.at) >= since)
    if not having.wanted:
        return query.where(col(StartedCall.tool) == tool)
    # The tool isn't named again, or a planner might walk all of its calls.
    candidates = argument_index.candidates(cipher, tool, since, having)
    return query.join(
        candidates, and_(*(ours == its for ours, its in zip(_CALL, candidates.c, strict=True)))
    )


def _key_of(row: Any) -> str:
    return idempotency_key(row.thread_id, row.id)


def _that_may_match(
    cipher: Cipher, rows: Sequence[Any], tool: str, having: ArgumentFilter
) -> dict[str, EarlierCall]:
    calls = {}
    for row in sorted(rows, key=attrgetter("at")):
        arguments = json.loads(cipher.open(row.arguments))
        if row.tool == tool and having.may_match(arguments):
            started = row.thread_id, tool, row.requester, row.at
            calls[_key_of(row)] = EarlierCall(*started, arguments, row.outcome)
    return calls


def record_start(
    database: Database, connection: Connection, call_id: str, call: EarlierCall
) -> None:
    sealed = database.cipher.seal(json.dumps(call.arguments))
    row = {**vars(call), "id": call_id, "arguments": sealed}
    connection.execute(insert_or_ignore(connection.dialect.name, StartedCall), row)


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
