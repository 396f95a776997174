"""Which processes are alive, what is overdue, and which problems have been reported."""

import json
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select, update
from sqlmodel import col

from signoff.agents.journal.journal import new_id
from signoff.store.database.database import Database, fetch, insert_if_absent
from signoff.store.database.tables import Alarm, Outbox, Process, Thread
from signoff.store.derived import outbox

_RENEW = update(Process).filter_by(id=bindparam("process"))
_COUNT = select(func.count())
_LIVE_WORKERS = _COUNT.where(col(Process.is_worker), col(Process.alive_until) > bindparam("now"))
_OVERDUE = _COUNT.where(col(Thread.due_at) < bindparam("before"))
_STUCK = _COUNT.where(col(Outbox.due_at).is_not(None), col(Outbox.failures) >= bindparam("least"))
_CLEAR = delete(Alarm).filter_by(name=bindparam("alarm"))


class Owed(NamedTuple):
    """The outbox's unsent messages of one kind."""

    kind: str
    messages: int
    failing: int
    first_due_at: datetime


def record_heartbeat(
    connection: Connection,
    process_id: str,
    is_worker: bool,
    definitions: list[str],
    until: datetime,
) -> None:
    if connection.execute(_RENEW, {"process": process_id, "alive_until": until}).rowcount:
        return
    gone = select(col(Process.id)).where(col(Process.alive_until) < until - timedelta(days=1))
    unlocked = gone.with_for_update(skip_locked=True)  # Processes often start together.
    connection.execute(delete(Process).where(col(Process.id).in_(unlocked)))
    values = {"is_worker": is_worker, "alive_until": until, "definitions": json.dumps(definitions)}
    connection.execute(insert(Process).values(id=process_id, **values))


def record_key_ids(database: Database, process_id: str) -> None:
    """Records which encryption keys a process has, so that `rekey` can tell what is safe."""
    ours = update(Process).filter_by(id=process_id)
    with database.transaction() as connection:
        connection.execute(ours.values(key_ids=" ".join(database.cipher.key_ids)))


def running_key_ids(database: Database) -> list[list[str] | None]:
    """Returns each process's key ids in order, or None for a release that doesn't record them."""
    query = select(col(Process.key_ids)).where(col(Process.alive_until) > database.clock())
    return [None if each is None else each.split() for each in database.scalars(query)]


def deregister(database: Database, process_id: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(Process).filter_by(id=process_id))


def is_known_elsewhere(database: Database, process_id: str, definition: str) -> bool:
    others = select(col(Process.definitions)).where(
        col(Process.id) != process_id, col(Process.alive_until) > database.clock()
    )
    return any(definition in json.loads(each) for each in database.scalars(others))


def live_workers(database: Database) -> int:
    return database.scalars(_LIVE_WORKERS, now=database.clock())[0]


def processes(database: Database, limit: int) -> list[Process]:
    """The latest to be heard from come first. One that died is listed for about a day."""
    query = select(Process).order_by(col(Process.alive_until).desc()).limit(limit)
    with database.transaction() as connection:
        return fetch(connection, Process, query)


def leases_by_process(database: Database) -> dict[str, int]:
    holder = col(Thread.holder)
    leased = col(Thread.due_at) > database.clock(), holder.is_not(None)
    with database.transaction() as connection:
        rows = connection.execute(select(holder, func.count()).where(*leased).group_by(holder))
        return {process_id or "": count for process_id, count in rows}


def due_threads(database: Database) -> tuple[int, datetime | None]:
    """How many threads wait for a worker, and since when the first has."""
    due_at = col(Thread.due_at)
    query = select(func.count(), func.min(due_at)).where(due_at <= database.clock())
    with database.transaction() as connection:
        count, first = connection.execute(query).one()
    return count, first


def owed_messages(database: Database) -> list[Owed]:
    kind, due_at = col(Outbox.kind), col(Outbox.due_at)
    failing = func.count(case((col(Outbox.failures) > 0, 1)))
    query = select(kind, func.count(), failing, func.min(due_at)).where(due_at.is_not(None))
    with database.transaction() as connection:
        return sorted(map(Owed._make, connection.execute(query.group_by(kind))))


def overdue_threads(database: Database, by: timedelta) -> int:
    return database.scalars(_OVERDUE, before=database.clock() - by)[0]


def stuck_messages(database: Database, failures: int) -> int:
    return database.scalars(_STUCK, least=failures)[0]


def check_writable(database: Database) -> None:
    """Commit a write that leaves nothing behind, or raise `StoreUnavailable`."""
    name = f"probe {new_id(12)}"
    with database.transaction() as connection:
        connection.execute(insert(Alarm).values(name=name))
        connection.execute(delete(Alarm).filter_by(name=name))


def open_alarms(database: Database) -> list[str]:
    return database.scalars(select(col(Alarm.name)).order_by(col(Alarm.name)))


def raise_alarm(database: Database, name: str, problem: str) -> None:
    """Report a problem once, however many processes see it and however long it lasts."""
    with database.transaction() as connection:
        if insert_if_absent(connection, Alarm, name=name):
            outbox.report(connection, problem, database.clock())


def clear_alarm(database: Database, name: str, all_clear: str) -> None:
    with database.transaction() as connection:
        if connection.execute(_CLEAR, {"alarm": name}).rowcount:
            outbox.report(connection, all_clear, database.clock())
