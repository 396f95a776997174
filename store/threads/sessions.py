"""The Slack thread that the calls of one client session share.

A session has no row. Its root is the newest that any of its threads has, so one that was
deleted is replaced by recording another. Its channel's lane keeps two from being posted at once.
"""

from sqlalchemy import Connection, select, update
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import Outgoing, Thread, ThreadRow
from signoff.store.threads.journals import StoredThread


def is_home(row: ThreadRow, target: str) -> bool:
    """Whether a message to this target goes under the thread's root."""
    # A person's id stands for their direct messages until a root is posted there. A session's
    # threads are at work before then, so their messages may still have that id.
    is_private = row.session is not None and (row.channel or "").startswith("D")
    return target == row.channel or (is_private and target == row.requester)


def join(database: Database, thread: StoredThread, message: Outgoing) -> None:
    """Before a new message to its channel, put a thread under its session's root, if it has one."""
    row = thread.row
    if row.session is None or message.posted_id or not is_home(row, message.target):
        return
    places = select(col(Thread.channel), col(Thread.root)).filter_by(session=row.session)
    newest = places.where(col(Thread.root).is_not(None)).order_by(col(Thread.root).desc()).limit(1)
    with database.transaction() as connection:
        channel, root = connection.execute(newest).first() or (None, None)
        if channel and root and root != row.root:
            put_under(connection, row.id, channel, root)
            thread.row = row.model_copy(update={"channel": channel, "root": root})


def put_under(connection: Connection, thread_id: str, channel: str, root: str) -> None:
    connection.execute(update(Thread).filter_by(id=thread_id).values(channel=channel, root=root))
