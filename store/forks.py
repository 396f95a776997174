"""A fork's family: the thread that it all began with, and every fork that came of that."""

import json
from collections.abc import Iterator

from sqlalchemy import Connection, Select, select
from sqlmodel import col

from store.database import Database
from store.tables import JournalEntry

_FORKS = select(col(JournalEntry.thread_id), col(JournalEntry.data)).where(JournalEntry.is_fork())


def relatives(database: Database, connection: Connection, thread_id: str) -> set[str]:
    """The other threads of a fork's family. It reads only the forks made since that began."""

    def sources(query: Select[str, str]) -> Iterator[tuple[str, str]]:
        for fork, data in connection.execute(query).all():
            yield fork, json.loads(database.cipher.open(data))["source"]

    origin = thread_id
    while source := dict(sources(_FORKS.filter_by(thread_id=origin))).get(origin):
        origin = source
    began = select(col(JournalEntry.at)).filter_by(thread_id=origin, number=1)
    since = connection.execute(began).scalar_one()
    source_of = dict(sources(_FORKS.where(col(JournalEntry.at) >= since)))
    family = {origin}
    while more := {fork for fork, source in source_of.items() if source in family} - family:
        family |= more
    return family - {thread_id}
