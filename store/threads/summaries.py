"""Reads the summaries of open waits, and adds those that older releases' inbox rows lack."""

from sqlalchemy import bindparam, select, update
from sqlmodel import col

from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import Database
from signoff.store.database.tables import InboxItem
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.derived.summaries import Summary
from signoff.store.threads import journals

_THREADS_PER_PASS = 500
_WRITE = update(InboxItem).filter_by(thread_id=bindparam("thread"), wait_id=bindparam("wait"))
_MISSING = (
    select(col(InboxItem.thread_id))
    .where(InboxItem.is_unsummarized())
    .distinct()
    .order_by(col(InboxItem.thread_id))
    .limit(bindparam("most"))
)


def opened(database: Database, stored: str) -> Summary | None:
    """None if there is none yet, or it can't be read. The journal may still give a new one."""
    try:
        return Summary.model_validate_json(database.cipher.open(stored)) if stored else None
    except (WrongKey, ValueError):
        return None


def write(database: Database, thread_id: str) -> dict[str, Summary]:
    """Summarize a thread's open waits, under its lock, and return the summaries by wait."""
    with journals.editing(database, thread_id) as (connection, thread):
        found = {it.terms.id: Summary.of(thread.state, it) for it in thread.state.open_waits}
        rows = [
            {"thread": thread_id, "wait": id, "summary": it.sealed(database.cipher)}
            for id, it in found.items()
        ]
        if rows:
            connection.execute(_WRITE, rows)
    return found


def write_missing(database: Database, unreadable: Skipped) -> None:
    """One pass over the rows that have no summary. `unreadable` keeps the threads to pass over."""
    for each in database.scalars(_MISSING, most=_THREADS_PER_PASS + len(unreadable)):
        if each not in unreadable:
            with skip_if_unreadable(each, unreadable):
                write(database, each)
