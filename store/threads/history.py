"""All that a stored thread can look up outside itself."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress

from sqlalchemy import select
from sqlmodel import col

from signoff.agents.journal.journal import StandingGrant
from signoff.agents.journal.notes import Notebook
from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import Database, fetch, insert_if_absent, retrying_outages
from signoff.store.database.tables import Grant, StoredFile, Thread
from signoff.store.derived.grants import has_uses_left, terms_of
from signoff.store.derived.started_calls import StartedCalls
from signoff.store.notes import StoredNotebook
from signoff.store.threads import absences

_with_retries = retrying_outages(seconds=30)


class StoredHistory(StartedCalls):
    nobody_is_away = False  # Set by a caller that has just seen so, to save asking again.

    def grants(self, tool: str) -> list[StandingGrant]:
        database = self._database
        theirs = select(Grant).filter_by(requester=self._row.requester, tool=tool)
        query = theirs.where(has_uses_left(database.clock())).order_by(col(Grant.until))
        with database.transaction() as connection:
            rows = fetch(connection, Grant, query)
        found = []
        for row in rows:
            with suppress(WrongKey, ValueError):  # One that can't be read covers nothing.
                terms = terms_of(database, row)
                left = None if row.most_uses is None else row.most_uses - row.uses
                given = row.id, row.giver, row.given_at, left
                found.append(StandingGrant(*given, terms["scope"], terms["reason"]))
        return found

    def delegates(self) -> dict[str, str]:
        if self.nobody_is_away:
            return {}
        return {each.person: each.delegate for each in absences.current(self._database)}

    def notebook(self) -> Notebook:
        return StoredNotebook(self._database)

    def keep_file(self, file_id: str, data: bytes) -> None:
        sealed = self._database.cipher.seal(json.dumps(b64encode(data).decode()))

        def write() -> None:
            with self._database.transaction() as connection:
                row = {"thread_id": self._row.id, "id": file_id, "data": sealed}
                insert_if_absent(connection, StoredFile, **row)

        _with_retries(write)

    def read_file(self, file_id: str) -> bytes | None:
        return read_file(self._database, file_id)

    def shares_its_root(self) -> bool:
        """Whether another thread's replies go under the same message."""
        row = self._row
        if "thread_ts" not in (row.link or ""):  # It posted that message itself.
            return False
        others = select(col(Thread.id)).where(col(Thread.id) != row.id).limit(1)
        return bool(self._database.scalars(others.filter_by(channel=row.channel, root=row.root)))


def read_file(database: Database, file_id: str) -> bytes | None:
    query = select(col(StoredFile.data)).filter_by(id=file_id)
    found = _with_retries(database.scalars, query)
    return b64decode(json.loads(database.cipher.open(found[0]))) if found else None
