"""Listing and revoking grants. A decision gives one, and a plan uses it."""

from typing import Any

from sqlalchemy import Select, select
from sqlmodel import col

from signoff.agents.errors import Refused
from signoff.agents.journal import entries as e
from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import Grant
from signoff.store.derived.grants import has_uses_left
from signoff.store.threads.journals import editing


class NoSuchGrant(Refused):
    def __init__(self) -> None:
        super().__init__("That grant has already ended, or isn't one that you may revoke.")


def _standing(database: Database, of: str | None) -> Select[Any]:
    query = select(Grant).where(has_uses_left(database.clock()))
    return query.where((col(Grant.giver) == of) | (col(Grant.requester) == of)) if of else query


def standing(database: Database, of: str | None, offset: int, limit: int) -> list[Grant]:
    """The grants that stand, newest first: all, or those that one person gave or may use."""
    query = _standing(database, of).order_by(col(Grant.given_at).desc(), col(Grant.id))
    with database.transaction() as connection:
        return fetch(connection, Grant, query.offset(offset).limit(limit))


def revoke(database: Database, grant_id: str, of: str | None, by: str) -> None:
    """End one of those grants, on the record of the thread in which it was given."""
    its_thread = (
        _standing(database, of).filter_by(id=grant_id).with_only_columns(col(Grant.thread_id))
    )
    if not (found := database.scalars(its_thread)):
        raise NoSuchGrant
    with editing(database, found[0]) as (connection, thread):
        if not connection.scalar(its_thread):  # Someone else was first.
            raise NoSuchGrant
        entries = thread.journal.entries
        given = next(it for it in entries if isinstance(it, e.Granted) and it.id == grant_id)
        thread.journal.record(e.Revoked(by=by, grant=grant_id, wait=given.wait))
