"""Finding threads."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, Self

from sqlalchemy import ColumnElement, select
from sqlmodel import col

from signoff.agents.errors import Refused
from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import ApiToken, Arrival, JournalEntry, Outbox, Thread, ThreadRow
from signoff.store.threads.requests import Filters

FINISHED = ("done", "cancelled")  # A failed thread can still be retried.
_NEWEST_FIRST = col(Thread.created_at).desc(), col(Thread.id).desc()
_IDS_AT_ONCE = 10_000  # A statement takes only so many parameters.

Position = tuple[datetime, str]  # A thread's place in every list: when it began, and its id.


class Scope(NamedTuple):
    """The threads that a list covers, by what their own rows say."""

    status: str | None = None
    requester: str | None = None
    token: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    after: Position | None = None  # Of the last thread of the page before.

    @classmethod
    def of(cls, filters: Filters, token: str | None = None, after: Position | None = None) -> Self:
        since, until = (
            datetime.combine(date.fromisoformat(day), at, UTC) if day else None
            for day, at in ((filters.since, time.min), (filters.until, time.max))
        )
        return cls(filters.status, filters.requester, token, since, until, after)

    def columns(self, thread: type[Thread]) -> list[ColumnElement[bool]]:
        wanted = {"status": self.status, "requester": self.requester, "token": self.token}
        return [getattr(thread, name) == value for name, value in wanted.items() if value]

    def period(self, created_at: Any, thread_id: Any) -> list[ColumnElement[bool]]:
        conditions = [created_at >= self.since] if self.since else []
        # One upper bound, since SQLite starts its walk at only one of several.
        if ends := [each for each in (self.until, self.after and self.after[0]) if each]:
            conditions.append(created_at <= min(ends))
        if self.after:
            conditions.append((created_at < self.after[0]) | (thread_id < self.after[1]))
        return conditions

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*self.columns(Thread), *self.period(Thread.created_at, Thread.id)]


@dataclass(frozen=True)
class Page:
    threads: list[ThreadRow]
    number: int
    has_more: bool


def list_threads(database: Database, filters: Filters, page: int = 1, size: int = 10) -> Page:
    """One page of threads, newest first, by status, requester and dates. A search does the rest."""
    return list_in(database, Scope.of(filters), page, size)


def list_in(database: Database, scope: Scope, page: int, size: int) -> Page:
    query = select(Thread).where(*scope.conditions()).order_by(*_NEWEST_FIRST)
    with database.transaction() as connection:
        rows = fetch(connection, ThreadRow, query.offset((page - 1) * size).limit(size + 1))
    return Page(with_titles(database, rows[:size]), page, has_more=len(rows) > size)


def owners_of(database: Database, rows: list[ThreadRow]) -> dict[str, str]:
    """The agent that has each thread now, as far as its handoffs can be read."""
    first_owners = {row.id: row.agent for row in rows}
    return first_owners | dict(handoffs_in(database, list(first_owners)))


def handoffs_in(database: Database, thread_ids: list[str]) -> list[tuple[str, str]]:
    """The thread and the agent that took it, for each handoff that can be read, oldest first."""
    taken, thread_id = [], col(JournalEntry.thread_id)
    handoffs = select(thread_id, col(JournalEntry.data)).where(JournalEntry.is_handoff())
    for ids in _in_parts(thread_ids):
        query = handoffs.where(thread_id.in_(ids)).order_by(col(JournalEntry.number))
        with database.transaction() as connection:
            found = connection.execute(query).all()
        for id, data in found:
            with suppress(WrongKey, ValueError, LookupError, TypeError):
                taken.append((id, json.loads(database.cipher.open(data))["to"]))
    return taken


def _in_parts(ids: list[str]) -> list[list[str]]:
    return [ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE)]


def with_titles(database: Database, rows: list[ThreadRow]) -> list[ThreadRow]:
    """The same rows, with their titles made readable."""
    for row in rows:
        try:
            row.title = json.loads(database.cipher.open(row.title)) if row.title else "(erased)"
        except WrongKey:
            row.title = "(encrypted with another key)"
        except ValueError:
            row.title = "(damaged)"
    return rows


def threads_under(database: Database, channel: str, root: str) -> list[ThreadRow]:
    """The threads whose replies go under this message, newest first. Titles are still sealed."""
    query = select(Thread).filter_by(channel=channel, root=root)
    with database.transaction() as connection:
        return fetch(connection, ThreadRow, query.order_by(col(Thread.created_at).desc()))


def active_between(database: Database, since: datetime | None, until: datetime | None) -> list[str]:
    query = select(col(Thread.id)).order_by(col(Thread.created_at))
    if since:
        query = query.where(col(Thread.updated_at) >= since)
    if until:
        query = query.where(col(Thread.created_at) < until)
    return database.scalars(query)


def thread_of_message(database: Database, channel: str, posted_ids: list[str]) -> str | None:
    """The thread of a message, or else of its parent. Refuses to guess among several."""
    match threads_of_message(database, channel, posted_ids):
        case []:
            return None
        case [only]:
            return only
    raise Refused(
        "That Slack thread has several requests. Use the id of one, or a link to its own message."
    )


def threads_of_message(database: Database, channel: str, posted_ids: list[str]) -> list[str]:
    """The thread that posted or took a message, or else all those that share its parent."""
    own, parent = posted_ids[0], posted_ids[-1]
    found = thread_that_posted(database, channel, own) or thread_that_took(database, channel, own)
    if found:
        return [found]
    if under := threads_under(database, channel, parent):
        return [row.id for row in under]
    return [found] if (found := thread_that_posted(database, channel, parent)) else []


def thread_that_posted(database: Database, channel: str, posted_id: str) -> str | None:
    query = select(col(Outbox.thread_id)).filter_by(posted_in=channel, posted_id=posted_id)
    with database.transaction() as connection:
        return connection.scalar(query)


def message_key(channel: str, posted_id: str) -> str:
    """The deduplication key of a message: the same for each retry, edit and kind of event."""
    return f"message:{channel}:{posted_id}"


def thread_that_took(database: Database, channel: str, posted_id: str) -> str | None:
    """The thread that someone's message started or continued."""
    query = select(col(Arrival.thread_id)).filter_by(key=message_key(channel, posted_id))
    with database.transaction() as connection:
        return connection.scalar(query)


def threads_with_key(database: Database, key: str) -> list[str]:
    """The threads that the API's callers started with this Idempotency-Key, while it is kept."""
    keys = [f"{kind}:{key}" for kind in ("approval", "thread")]
    with database.transaction() as connection:
        tokens = connection.scalars(select(col(ApiToken.id))).all()
        keys += [f"{token}:{each}" for token in tokens for each in keys]
        query = select(col(Arrival.thread_id)).where(col(Arrival.key).in_(keys))
        return list(connection.scalars(query))


def rows_of(database: Database, thread_ids: list[str]) -> list[ThreadRow]:
    """Newest first."""
    rows = []
    for ids in _in_parts(thread_ids):
        with database.transaction() as connection:
            rows += fetch(connection, ThreadRow, select(Thread).where(col(Thread.id).in_(ids)))
    rows.sort(key=lambda row: (row.created_at, row.id), reverse=True)
    return with_titles(database, rows)


def unfinished(database: Database) -> list[str]:
    query = select(col(Thread.id)).where(col(Thread.status).not_in(FINISHED))
    return database.scalars(query.order_by(col(Thread.created_at)))
