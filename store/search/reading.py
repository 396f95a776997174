"""Reads the journals of a batch of threads, those of the short ones by a single statement."""

from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, select
from sqlmodel import col

from signoff.agents.journal.journal import Journal
from signoff.store.database.database import Database
from signoff.store.database.tables import JournalEntry, ThreadRow
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.search.digests import THREADS
from signoff.store.threads import entries, folding, journals, snapshots

_THREAD, _NUMBER = col(JournalEntry.thread_id), col(JournalEntry.number)
_ENTRIES = (
    select(*(getattr(JournalEntry, name) for name in entries.COLUMNS), _THREAD, _NUMBER)
    .where(_THREAD.in_(THREADS))
    .order_by(_THREAD, _NUMBER)
)


def journals_of(
    database: Database,
    connection: Connection,
    rows: Sequence[ThreadRow],
    live: Container[str],
    skipped: Skipped,
) -> dict[str, Journal]:
    """Each readable journal, as long as its row says. Those in `live` may use a snapshot."""
    stored, found = defaultdict[str, list[Any]](list), {}
    if short := [row.id for row in rows if row.length < snapshots.SHORTEST]:
        with suppress(TypeError, ValueError):  # Reading them one by one tells which is damaged.
            for entry in connection.execute(_ENTRIES, {"threads": short}).all():
                stored[entry[-2]].append(entry)
    for row in rows:
        with skip_if_unreadable(row.id, skipped):
            its_own = stored[row.id][: row.length]
            if its_own and len(its_own) == its_own[-1].number == row.length:
                parsed = entries.parsed(database.cipher, row.id, its_own)
                found[row.id] = folding.from_entries(database, row.id, parsed)
            else:
                thread = journals.with_journal(database, connection, row, live=row.id in live)
                found[row.id] = thread.journal
    return found
