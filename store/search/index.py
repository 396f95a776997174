"""Keeps the search index in step with the journals."""

from sqlalchemy import Connection

from signoff.store.database.database import Database
from signoff.store.database.unreadable import Skipped


def catch_up(database: Database) -> None:
    """Indexes the threads that have grown."""


def remove(connection: Connection, thread_id: str) -> None:
    """Takes a thread's entries out, in the transaction that erases it."""


def rekey(database: Database, skipped: Skipped) -> None:
    """Indexes again whatever is not under the first key."""
