"""Pausing execution for everything, an agent or a tool. Decisions are still recorded."""

from sqlalchemy import delete, select, update
from sqlmodel import col

from signoff.agents.errors import Refused
from signoff.agents.journal import entries as e
from signoff.store.database.database import Database, insert_if_absent
from signoff.store.database.tables import Absence, ConsoleKey, Grant, Hold, Operation, Thread
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.operations import health, operator_log
from signoff.store.threads import lookup
from signoff.store.threads.journals import editing

RESTORED = "restored the store from a backup"  # In the operator log, where it is searched for.


def current(database: Database) -> list[str]:
    return database.scalars(select(col(Hold.scope)).order_by(col(Hold.scope)))


def record_of(database: Database, what: str) -> Operation | None:
    """Who began a pause that stands, when and why."""
    return next(iter(operator_log.latest(database, 1, action=_paused(what))), None)


def _paused(what: str) -> str:
    return f"paused {what}"


def pause(database: Database, what: str, by: str, reason: str = "") -> None:
    with database.transaction() as connection:
        if insert_if_absent(connection, Hold, scope=what):
            operator_log.record(database, connection, by, _paused(what), reason)


def resume(database: Database, what: str, by: str, reason: str = "") -> None:
    with database.transaction() as connection:
        if not connection.execute(delete(Hold).filter_by(scope=what)).rowcount:
            paused = ", ".join(connection.scalars(select(col(Hold.scope)))) or "nothing"
            raise Refused(f"There is no pause on {what}. Paused now: {paused}.")
        operator_log.record(database, connection, by, f"resumed {what}", reason)
        if not database.is_sqlite:  # Another resume may have a great many threads to wake.
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        held = select(col(Thread.id)).filter_by(status="held", holder=None)
        # In one order, so that two resumes can't deadlock.
        locked = held.order_by(col(Thread.id)).with_for_update(key_share=True)
        wake = update(Thread).where(col(Thread.id).in_(locked)).values(due_at=database.clock())
        connection.execute(wake)


def mark_restored(database: Database, by: str, skipped: Skipped | None = None) -> int:
    """After a restore, make every unfinished thread ask before it runs a tool. Returns how many."""
    if health.live_workers(database):
        raise Refused(
            "A worker is running, and could repeat an effect before its thread is marked. "
            "Stop every process, wait SIGNOFF_LEASE_SECONDS, and run this again."
        )
    thread_ids = lookup.unfinished(database)
    with database.transaction() as connection:
        operator_log.record(database, connection, by, RESTORED)
        # They may have been revoked, used up or ended since the backup was made.
        connection.execute(delete(Grant))
        connection.execute(delete(Absence))
        connection.execute(delete(ConsoleKey))
    for thread_id in thread_ids:
        with skip_if_unreadable(thread_id, skipped), editing(database, thread_id) as (_, thread):
            thread.journal.record(e.Restored(by=by))
    return len(thread_ids) - len(skipped or ())
