"""A journal that isn't stored yet, and may never be."""

from signoff.agents.journal.journal import Journal
from signoff.store.database.database import Database
from signoff.store.database.tables import ThreadRow
from signoff.store.threads import journals
from signoff.store.threads.history import StoredHistory


def give_history(database: Database, journal: Journal) -> None:
    """Let its policies read other threads' calls, as they could if it were stored."""
    info, now = journal.state.info, journal.entries[0].at
    row = ThreadRow(
        id=journal.thread_id,
        agent=info.first_owner,
        requester=info.requester,
        title="",
        status="starting",
        created_at=now,
        updated_at=now,
    )
    journal.history = StoredHistory(database, row, lambda id: journals.load(database, id).journal)
