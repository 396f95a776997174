"""Appends to the chain of the operators' log."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from signoff.store.database.database import Database, fetch, insert_if_absent, write_last
from signoff.store.database.tables import Operation, SealState
from signoff.store.seals import heads
from signoff.store.seals.heads import BrokenSeal, Head
from signoff.store.seals.links import hash_of

LOG = "the operators' log"  # Its name among the chains.
STATE = select(SealState).filter_by(id=1)
SAVE_STATE = update(SealState).filter_by(id=1)
# A link covers the id, by which the log is read in order.
_NEXT_ID = select(func.nextval(func.pg_get_serial_sequence("operation", "id")))
_NEXT_ID_IN_SQLITE = select(func.coalesce(func.max(Operation.id), 0) + 1)
_COLUMNS = ("number", "id", "at", "actor", "action", "reason", "is_late")


def lock_state(connection: Connection) -> SealState:
    while not (found := fetch(connection, SealState, STATE.with_for_update())):
        insert_if_absent(connection, SealState, id=1)
    return found[0]


def head_of(database: Database, seal: str) -> Head:
    if not seal:
        return Head(0, "", bool(database.cipher.key_ids), int(database.clock().timestamp()))
    return heads.verified(database.cipher, LOG, seal)


def next_link(link: str, operation: Mapping[Any, Any]) -> str:
    return hash_of(link, *(operation[name] for name in _COLUMNS))


def add(
    head: Head, operation: Mapping[Any, Any], *, is_late: bool = False
) -> tuple[Head, dict[str, Any]]:
    """Returns the head after an operation, and the columns that seal that."""
    place = {"number": head.length + 1, "is_late": is_late}
    link = next_link(head.link, {**operation, **place})
    return head._replace(length=head.length + 1, link=link), {**place, "link": link}


def save(database: Database, connection: Connection, head: Head) -> None:
    connection.execute(SAVE_STATE.values(log_seal=heads.sign(database.cipher, LOG, head)))


def append(
    database: Database, connection: Connection, by: str, action: str, reason: str = ""
) -> None:
    """Records an operation as the transaction commits.

    So the log's lock is the last that is taken: it is held briefly, and can't cause a deadlock.
    """
    operation = {"at": database.clock(), "actor": by, "action": action, "reason": reason}

    def write(connection: Connection) -> None:
        seal = lock_state(connection).log_seal
        next_id = _NEXT_ID_IN_SQLITE if database.is_sqlite else _NEXT_ID
        row = {**operation, "id": connection.scalar(next_id)}
        with suppress(BrokenSeal):  # A pause must work regardless. It stays unsealed, which shows.
            head, columns = add(head_of(database, seal), row)
            save(database, connection, head)
            row |= columns
        connection.execute(insert(Operation), row)

    write_last(connection, write)
