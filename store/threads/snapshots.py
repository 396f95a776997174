"""Keeps the snapshot of a long thread, so that loading it needn't read its whole journal."""

import hmac
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic_core import PydanticSerializationError
from sqlalchemy import Connection, Insert, bindparam, select
from sqlmodel import col

from signoff.agents.journal import entries as e
from signoff.agents.journal import snapshots
from signoff.agents.journal.state import State
from signoff.store.database.cipher import Cipher, WrongKey, hmac_of
from signoff.store.database.database import upsert
from signoff.store.database.tables import JournalEntry
from signoff.store.database.tables.snapshots import Snapshot
from signoff.store.seals.links import as_stored

SHORTEST = 64  # A journal of fewer entries is as quick to fold.
EVERY = 32  # Entries.
_ENTRIES_PER_LIVE_WAIT = 4  # With fewer, most of the thread is live, and a snapshot saves nothing.

# With the entry that it was made at, which ties it to the journal.
READ = (
    select(col(Snapshot.data), col(Snapshot.signature))
    .add_columns(*(getattr(JournalEntry, it) for it in ("thread_id", "number", "at", "link")))
    .where(col(Snapshot.thread_id) == bindparam("thread"))
    .where(col(JournalEntry.thread_id) == bindparam("thread"))
    .where(col(JournalEntry.number) == Snapshot.length)
)


def is_due(length: int, new: Sequence[e.Entry], is_wanted: bool) -> bool:
    """Whether the commit that brings a journal to this length should make a snapshot."""
    opens_a_wait = any(isinstance(entry, e.Paused) for entry in new)
    return length >= SHORTEST and (is_wanted or opens_a_wait or length % EVERY < len(new))


def write(cipher: Cipher, connection: Connection, state: State, last: Mapping[str, Any]) -> None:
    """Store the snapshot of a state, given the columns of its last entry."""
    if state.info.erased:
        return
    try:
        text = snapshots.dump(state, most_waits=last["number"] // _ENTRIES_PER_LIVE_WAIT)
    except (PydanticSerializationError, ValueError):  # Such as arguments nested to the very limit.
        return
    if text:
        row = {"thread_id": last["thread_id"], "length": last["number"], "data": cipher.seal(text)}
        signature = _signature(_keys(cipher)[0], last, text)
        connection.execute(_replace(connection.dialect.name), {**row, "signature": signature})


def opened(cipher: Cipher, found: Mapping[Any, Any]) -> str | None:
    """The JSON in a row of `READ`, if this code made it, for this journal, with one of our keys."""
    with suppress(WrongKey, AttributeError, TypeError, ValueError):
        text = cipher.open(found["data"])
        expected = (_signature(key, found, text) for key in _keys(cipher))
        if any(hmac.compare_digest(each, found["signature"]) for each in expected):
            return text
    return None


def _keys(cipher: Cipher) -> list[bytes]:
    """With no key the signature is a mere checksum, as a seal is."""
    return list(cipher.derived_keys("snapshots").values()) or [b""]


def _signature(key: bytes, last: Mapping[Any, Any], text: str) -> str:
    place = [last["thread_id"], last["number"], as_stored(last["at"]), last.get("link")]
    signed = json.dumps([snapshots.VERSION, *place]) + text
    return hmac_of(key, signed)


@cache
def _replace(dialect: str) -> Insert:
    insert = upsert(dialect, Snapshot)
    new = {name: insert.excluded[name] for name in ("length", "data", "signature")}
    return insert.on_conflict_do_update(index_elements=["thread_id"], set_=new)
