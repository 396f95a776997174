"""Counts of open, stuck and ended threads, and of the reasons for recent rejections."""

from collections import Counter
from datetime import datetime

from sqlalchemy import func, or_, select
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import Thread, WaitFlag
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.threads import journals
from signoff.store.threads.inbox import stuck_conditions

OPEN_STATUSES = ("starting", "running", "waiting", "parked", "held")


def open_threads(database: Database) -> dict[str, int]:
    status = col(Thread.status)
    query = select(status, func.count()).where(status.in_(OPEN_STATUSES)).group_by(status)
    with database.transaction() as connection:
        return dict.fromkeys(OPEN_STATUSES, 0) | dict(connection.execute(query).all())


def stuck_by_step(database: Database) -> dict[str, int]:
    """Counts the stuck threads by step. Those of agents without steps are counted under ""."""
    step = col(Thread.step)
    query = select(step, func.count()).where(or_(*stuck_conditions(database.clock())))
    with database.transaction() as connection:
        return {name or "": count for name, count in connection.execute(query.group_by(step))}


def rejection_reasons(
    database: Database, since: datetime, most: int, skipped: Skipped | None = None
) -> Counter[tuple[str, str]]:
    """Counts the latest rejections by tool and masked reason."""
    at = col(WaitFlag.rejected_at)
    query = select(col(WaitFlag.thread_id), col(WaitFlag.id)).where(at >= since)
    with database.transaction() as connection:
        latest = connection.execute(query.order_by(at.desc()).limit(most)).all()
    reasons: Counter[tuple[str, str]] = Counter()
    for thread_id, wait_id in latest:
        with skip_if_unreadable(thread_id, skipped):
            state = journals.load(database, thread_id).state
            wait = state.waits[wait_id]
            if wait.resolution and wait.resolution.reason:
                reasons[wait.terms.tool or "", state.masker.text(wait.resolution.reason)] += 1
    return reasons


def endings(database: Database, since: datetime) -> dict[str, int]:
    """Counts the threads started since then that have ended, each once, by how it stands now."""
    status = col(Thread.status)
    ended = status.in_(("done", "failed", "cancelled")), col(Thread.created_at) >= since
    with database.transaction() as connection:
        query = select(status, func.count()).where(*ended).group_by(status)
        return dict(connection.execute(query).all())
