"""The table that long waits are counted by."""

from signoff.store.database.columns import any_text
from signoff.store.database.tables.base import Table


class LongWait(Table, table=True):
    """The gate of a wait that has been open for long, outside the encryption."""

    __tablename__ = "long_wait"

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    wait_id: str = any_text(primary_key=True)
    gate: str = any_text()  # JSON. It is empty unless the wait is an approval.
    card: str = any_text()
