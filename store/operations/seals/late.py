"""Seals the rows that older releases wrote, and marks them as sealed late.

Nothing tells such a row from a forged one. So this happens by itself only during the upgrade:
until no older process is left and all is sealed, and for a week at most.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update
from sqlmodel import col

from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import (
    JournalEntry,
    Operation,
    Process,
    SealState,
    Thread,
    ThreadRow,
)
from signoff.store.operations.maintenance import throttled_transaction
from signoff.store.operations.seals import checks
from signoff.store.operations.seals.grace import GRACE, first_sealed
from signoff.store.seals import links, log
from signoff.store.seals.heads import BrokenSeal, Head, UnknownKey
from signoff.store.seals.links import Chain
from signoff.store.threads import journals

_MARGIN = timedelta(hours=1)  # For a pass that is under way, and for clocks that differ.
_BEHIND = select(col(Thread.id)).where(col(Thread.sealed_length) < Thread.length)
_UNSEALED_OPERATIONS: Any = select(Operation).where(col(Operation.number).is_(None))
_LOCK_IF_FREE = journals.LOCK.with_for_update(key_share=True, skip_locked=True)
_SEAL_ENTRY = update(JournalEntry).filter_by(
    thread_id=bindparam("thread"), number=bindparam("its_number")
)


@dataclass
class Outcome:
    sealed: int = 0  # Threads.
    is_unfinished: bool = False  # Time ran out, or a thread was busy.
    lacks_key: bool = False
    refused: dict[str, str] = field(default_factory=dict)  # Why, by chain.


def catch_up(database: Database, seconds: float = 60) -> Outcome:
    """Seals what it can in that time, if the store is being upgraded. Any number may run it."""
    outcome, has_old_process = Outcome(), _has_old_process(database)
    state = _state(database)
    if not (state.is_upgrading or has_old_process) or not _is_in_time(database, state):
        return outcome
    if lacks_key(database):
        return Outcome(lacks_key=True)
    began = state.upgraded_at or datetime.fromtimestamp(first_sealed(database), UTC)
    with database.transaction() as connection:
        connection.execute(log.SAVE_STATE.values(is_upgrading=True, upgraded_at=began))
    if is_upgrading(database):
        outcome = seal_all(database, seconds, is_vouched=False)
    if not (has_old_process or outcome.is_unfinished or outcome.lacks_key):
        with database.transaction() as connection:
            connection.execute(log.SAVE_STATE.values(is_upgrading=False))
    return outcome


def is_upgrading(database: Database) -> bool:
    state = _state(database)
    return state.is_upgrading and _is_in_time(database, state)


def lacks_key(database: Database) -> bool:
    """Whether this process has no key, in a store that has. Its seals would prove nothing."""
    encrypted = select(col(Thread.id)).where(col(Thread.title).startswith("fernet:")).limit(1)
    return not database.cipher.key_ids and bool(database.scalars(encrypted))


def count_unsealed(database: Database) -> int:
    """How many chains have rows with no seal, by what those rows say. It checks no seal."""
    threads = select(func.count()).select_from(_BEHIND.subquery())
    return database.scalars(threads)[0] + len(database.scalars(_UNSEALED_OPERATIONS.limit(1)))


def is_leased(row: ThreadRow, now: datetime) -> bool:
    """Whether a worker has the thread. It would go on from the seal that it read."""
    return bool(row.holder and row.due_at and row.due_at > now)


def _state(database: Database) -> SealState:
    with database.transaction() as connection:
        return next(iter(fetch(connection, SealState, log.STATE)), SealState(id=1))


def _is_in_time(database: Database, state: SealState) -> bool:
    return not state.upgraded_at or database.clock() < state.upgraded_at + GRACE - _MARGIN


def _has_old_process(database: Database) -> bool:
    old = select(col(Process.id)).where(col(Process.seals).is_(None))
    return bool(database.scalars(old.where(col(Process.alive_until) > database.clock())))


def seal_all(database: Database, seconds: float = inf, *, is_vouched: bool) -> Outcome:
    """Each thread has a transaction of its own, so it can be stopped and run again."""
    outcome, deadline = Outcome(), time.monotonic() + seconds
    for name in _chains_behind(database):
        if time.monotonic() > deadline:
            outcome.is_unfinished = True
            break
        try:
            with checks.expecting_anything(), throttled_transaction(database) as connection:
                if name == log.LOG:
                    _seal_log(database, connection, is_vouched)
                    continue
                rows = fetch(connection, ThreadRow, _LOCK_IF_FREE, thread=name)
                if not rows or is_leased(rows[0], database.clock()):
                    outcome.is_unfinished = True
                elif seal_thread(database, connection, rows[0], is_vouched=is_vouched):
                    outcome.sealed += 1
        except BrokenSeal as error:
            outcome.refused[name] = str(error)
            outcome.lacks_key |= isinstance(error, UnknownKey)
    return outcome


def _chains_behind(database: Database) -> Iterator[str]:
    yield log.LOG
    for row in checks.in_pages(checks.reading_briefly(database), _BEHIND, col(Thread.id)):
        yield row["id"]


def _marked(database: Database, head: Head, is_vouched: bool) -> Head:
    now = int(database.clock().timestamp())
    return head._replace(vouched_at=now) if is_vouched else head._replace(late_at=now)


def seal_thread(
    database: Database, connection: Connection, row: ThreadRow, *, is_vouched: bool = False
) -> bool:
    """Seals a locked thread's unsealed tail, if it has one. What comes before must verify."""
    if row.sealed_length >= row.length:
        return False
    cipher, read = database.cipher, checks.reading_in(connection)
    chain = Chain.of(cipher, row) if row.seal else Chain.begin(cipher, row, database.clock())
    if not row.seal and (row.salt or row.digested):
        raise BrokenSeal("Its seal was removed.")
    first = chain.head.length + 1
    erasures = select(col(JournalEntry.number)).filter_by(thread_id=row.id, kind="erased")
    erased = max(connection.scalars(erasures), default=0) - 1
    is_newly_erased = bool(row.seal) and erased + 1 >= first  # By an older release.
    checks.walk_thread(cipher, read, row, chain, is_emptied=is_newly_erased)
    if is_newly_erased:
        stored = checks.entries(read, row.id, 1, erased)
        left = (checks.as_erased(each, cipher.open(each["data"])) for each in stored)
        chain.forget_content(erased, links.remains_of(left))
    for start in range(first, row.length + 1, checks.PAGE):
        seals = []
        for entry in checks.entries(read, row.id, start, min(start + checks.PAGE - 1, row.length)):
            if entry["link"] or entry["fingerprint"]:
                raise BrokenSeal(
                    f"Entry {entry['number']} was sealed before, and its seal is gone."
                )
            seal = chain.add(entry, cipher.open(entry["data"]), is_late=True)
            seals.append({"thread": row.id, "its_number": entry["number"], **seal})
        connection.execute(_SEAL_ENTRY, seals)
    chain.head = _marked(database, chain.head, is_vouched)
    connection.execute(update(Thread).filter_by(id=row.id).values(chain.columns(row.updated_at)))
    return True


def _seal_log(database: Database, connection: Connection, is_vouched: bool) -> None:
    read = checks.reading_in(connection)
    if not read(_UNSEALED_OPERATIONS.limit(1), {}):
        return
    head = log.head_of(database, log.lock_state(connection).log_seal)
    if read(select(Operation).where(col(Operation.number) > head.length).limit(1), {}):
        raise BrokenSeal("Its seal was changed or removed.")
    checks.walk_log(read, head)
    for operation in checks.in_pages(read, _UNSEALED_OPERATIONS, col(Operation.id)):
        head, columns = log.add(head, operation, is_late=True)
        connection.execute(update(Operation).filter_by(id=operation["id"]).values(columns))
    log.save(database, connection, _marked(database, head, is_vouched))
