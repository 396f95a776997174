"""Turns journal entries into their rows' JSON, and reads them back."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, bindparam, select
from sqlmodel import col

from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.journal import entries as e
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import JournalEntry
from signoff.store.database.unreadable import Damaged

COLUMNS = ("version", "kind", "at", "actor", "data")
OF_THREAD = (
    select(*(getattr(JournalEntry, name) for name in COLUMNS))
    .where(col(JournalEntry.thread_id) == bindparam("thread"))
    .order_by(col(JournalEntry.number))
)
_SPAN = OF_THREAD.where(col(JournalEntry.number).between(bindparam("first"), bindparam("last")))


def data_of(entry: e.Entry) -> str:
    """The JSON of what has no column of its own."""
    return entry.model_dump_json(exclude={"kind", "at", "by"}, exclude_defaults=True)


@cache
def _parser() -> TypeAdapter[e.Entry]:
    """It is slow to build, and some commands read no entry."""
    return TypeAdapter(e.Entry)


def entry_of(kind: str, at: datetime, actor: str | None, data: str) -> e.Entry:
    return _parser().validate_python(json.loads(data) | {"kind": kind, "at": at, "by": actor})


def read_span(
    cipher: Cipher, connection: Connection, thread_id: str, start: int, stop: int
) -> list[e.Entry]:
    """The entries that `[start:stop]` would take from a thread's journal."""
    span = {"thread": thread_id, "first": start + 1, "last": stop}
    entries = parsed(cipher, thread_id, connection.execute(_SPAN, span))
    if len(entries) < stop - start:  # Without its attempt, a call would run again.
        raise Damaged(thread_id, "an entry is missing")
    return entries


def parsed(cipher: Cipher, thread_id: str, rows: Iterable[Sequence[Any]]) -> list[e.Entry]:
    """The entries in rows that begin with `COLUMNS`."""
    entries = []
    try:
        for version, kind, at, actor, data in (row[: len(COLUMNS)] for row in list(rows)):
            if version > e.FORMAT_VERSION:
                raise _too_new(thread_id)
            entries.append(entry_of(kind, at, actor, cipher.open(data)))
    except ValidationError:
        raise _too_new(thread_id) from None
    except (TypeError, ValueError):
        raise Damaged(thread_id, "an entry can't be parsed") from None
    return entries


def _too_new(thread_id: str) -> NeedsNewerVersion:
    return NeedsNewerVersion(
        f"Thread {thread_id} was written by a newer Signoff. Try again once the upgrade is over."
    )
