"""The table of snapshots."""

from signoff.store.database.columns import any_text, sealed
from signoff.store.database.tables.base import Table


class Snapshot(Table, table=True):
    """The live part of a long thread's state. It is a cache, and any row may be deleted.

    A trigger deletes it when its thread is erased, by whichever release.
    """

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    length: int  # Of the journal, when it was made.
    data: str = sealed()
    signature: str = any_text()
