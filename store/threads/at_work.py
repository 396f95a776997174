"""Where the threads that a process is running show in Slack."""

from collections.abc import Collection

from sqlalchemy import bindparam, select
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import Thread

_PLACES = (
    select(col(Thread.channel), col(Thread.root))
    .filter_by(holder=bindparam("holder"), status="running", session=None)
    .where(col(Thread.id).in_(bindparam("threads", expanding=True)))
)


def places(database: Database, holder: str, thread_ids: Collection[str]) -> set[tuple[str, str]]:
    """The channel and root of these threads, if this holder runs them outside a session."""
    with database.reading() as connection:
        found = connection.execute(_PLACES, {"holder": holder, "threads": list(thread_ids)})
        return {(channel, root) for channel, root in found if channel and root}
