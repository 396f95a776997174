"""All that a stored thread can look up outside itself."""

from contextlib import suppress

from sqlalchemy import select
from sqlmodel import col

from signoff.agents.journal.journal import StandingGrant
from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import fetch
from signoff.store.database.tables import Grant
from signoff.store.derived.grants import has_uses_left, terms_of
from signoff.store.derived.started_calls import StartedCalls
from signoff.store.threads import absences


class StoredHistory(StartedCalls):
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
        return {each.person: each.delegate for each in absences.current(self._database)}
