"""Finding the approvals whose approvers come from a function, and moving them."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, select, tuple_, update
from sqlmodel import col

from signoff.agents.journal.entries import Rotated
from signoff.store.database.database import Database
from signoff.store.database.tables import WaitFlag
from signoff.store.threads.journals import StoredThread, editing

_KEY, _CHECKED_AT = (col(WaitFlag.thread_id), col(WaitFlag.id)), col(WaitFlag.rota_checked_at)
_LOCK_OLDEST = (
    select(*_KEY)
    .where(WaitFlag.follows_a_rota(), col(WaitFlag.rota_checked_at) <= bindparam("before"))
    .order_by(_CHECKED_AT)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)


def take_due(database: Database, interval: timedelta, limit: int) -> list[str]:
    """The threads of the waits that were checked longest ago, which now count as checked."""
    now = database.clock()
    with database.transaction() as connection:
        due = connection.execute(_LOCK_OLDEST, {"before": now - interval, "most": limit})
        if taken := [tuple(row) for row in due]:
            mark = update(WaitFlag).where(tuple_(*_KEY).in_(taken))
            connection.execute(mark.values(rota_checked_at=now))
    return list(dict.fromkeys(thread_id for thread_id, _ in taken))


def record(database: Database, loaded: StoredThread, rotations: Sequence[Rotated]) -> None:
    """Record rotations, unless the thread has moved on. The next check then finds them again."""
    with editing(database, loaded.row.id, loaded) as (_, thread):
        if thread.row.length == loaded.row.length:
            for entry in rotations:
                thread.journal.record(entry)
