"""Reads the store as it stood at an earlier time, for `signoff replay`. Nothing here writes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache

from sqlalchemy import select, tuple_
from sqlmodel import col

from signoff.agents.approvals.replay.journal_replay import PastHistory
from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.journal.journal import EarlierCall, Journal, idempotency_key
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.database.tables import StartedCall, Thread
from signoff.store.threads import journals
from signoff.store.threads.history import read_file

_THREADS_AT_ONCE = 500
_THREADS_REMEMBERED = 1000


def threads_since(database: Database, since: datetime) -> Iterator[str]:
    """The ids of the threads with an entry from that time on, newest first, read page by page."""
    key = col(Thread.created_at), col(Thread.id)
    first = select(*key).where(col(Thread.updated_at) >= since).limit(_THREADS_AT_ONCE)
    query = first = first.order_by(*(each.desc() for each in key))
    while True:
        with database.transaction() as connection:
            rows = connection.execute(query).all()
        yield from (row.id for row in rows)
        if len(rows) < _THREADS_AT_ONCE:
            return
        query = first.where(tuple_(*key) < tuple(rows[-1]))


class Past:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.ends_of_calls = lru_cache(_THREADS_REMEMBERED)(self._ends_of_calls)

    def at(self, moment: datetime) -> PastHistory:
        return _StoredPast(self, moment)

    def _ends_of_calls(self, thread_id: str) -> dict[str, datetime]:
        calls = journals.load(self.database, thread_id).state.calls
        return {id: it.progress.result.at for id, it in calls.items() if it.progress.result}


class _StoredPast(PastHistory):
    def __init__(self, past: Past, moment: datetime) -> None:
        self._past, self._database, self._moment = past, past.database, moment

    def calls(self, tool: str, since: datetime | None) -> dict[str, EarlierCall]:
        started = col(StartedCall.at)
        query = select(StartedCall, col(Thread.updated_at)).join(Thread).order_by(started)
        query = query.where(col(StartedCall.tool) == tool, started < self._moment)
        calls = {}
        with self._noting_failures():
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(started >= since) if since else query).all()
            for row in rows:
                has_moved = row.updated_at > self._moment
                if not row.arguments:
                    if has_moved:  # So the policy could still see it then.
                        self.lost = f"Thread {row.thread_id} has been erased since."
                    continue
                outcome = row.outcome
                if has_moved and outcome != "unknown":
                    ended = self._past.ends_of_calls(row.thread_id).get(row.id)
                    outcome = outcome if ended and ended <= self._moment else "unknown"
                arguments = json.loads(self._database.cipher.open(row.arguments))
                call = EarlierCall(row.thread_id, tool, row.requester, row.at, arguments, outcome)
                calls[idempotency_key(row.thread_id, row.id)] = call
        return calls

    def journal_of(self, thread_id: str) -> Journal:
        with self._noting_failures():
            return journals.load(self._database, thread_id).journal

    def read_file(self, file_id: str) -> bytes | None:
        with self._noting_failures():
            return read_file(self._database, file_id)

    @contextmanager
    def _noting_failures(self) -> Iterator[None]:
        try:
            yield
        except (NeedsNewerVersion, ValueError) as error:
            self.lost = str(error)
            raise
        except StoreUnavailable as error:
            self.outage = error
            raise
