"""The tables that searches read. All of it can be made again from the journals."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.types import BigInteger
from sqlmodel import Field

from signoff.store.database.columns import any_text, index_where
from signoff.store.database.tables.base import Table


class SearchTerm(Table, table=True):
    """One term of one thread. The key lists a term's threads in the order that they are shown."""

    __tablename__ = "search_term"
    __table_args__ = (Index("search_term_of_thread", "thread_id"), {"sqlite_with_rowid": False})

    digest: int = Field(primary_key=True, sa_type=BigInteger)
    created_at: datetime = Field(primary_key=True)  # The thread's.
    thread_id: str = any_text(primary_key=True)


class IndexedThread(Table, table=True):
    """How a thread's terms were made."""

    __tablename__ = "search_thread"
    __table_args__ = (
        Index("search_thread_by_key", "key_id"),
        index_where("search_thread_unread", "indexed_at", "unread_by IS NOT NULL"),
    )

    thread_id: str = any_text(primary_key=True)
    key_id: str = any_text()  # Empty if there was no key.
    indexed_at: datetime
    unread_by: str | None = any_text(default=None)  # The format and keys that couldn't read it.
    bookmark: str | None = any_text(default=None)  # Of a long thread, as JSON.
