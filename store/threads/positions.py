"""How far threads have got, which tells that one has moved without loading its journal."""

from collections.abc import Collection

from sqlalchemy import ARRAY, any_, bindparam, select
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import AnyText, Thread

Position = tuple[int, str]  # The journal's length, and the thread's status.

_COLUMNS = select(col(Thread.id), col(Thread.length), col(Thread.status))
_IN_LIST = _COLUMNS.where(col(Thread.id).in_(bindparam("ids", expanding=True)))
# One parameter, since psycopg takes longer to parse thousands than PostgreSQL takes to answer.
_IN_ARRAY = _COLUMNS.where(col(Thread.id) == any_(bindparam("ids", type_=ARRAY(AnyText))))


def read(database: Database, thread_ids: Collection[str]) -> dict[str, Position]:
    """One query by primary key. A thread that doesn't exist is left out."""
    query = _IN_LIST if database.is_sqlite else _IN_ARRAY
    with database.transaction() as connection:
        rows = connection.execute(query, {"ids": list(thread_ids)}).all()
    return {id: (length, status) for id, length, status in rows}
