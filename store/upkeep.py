"""What long jobs on a store that is in use have in common: erasing, rekeying and pruning."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import Connection

from agents.errors import SignoffError
from store.database import Database


@contextmanager
def polite_transaction(database: Database) -> Iterator[Connection]:
    """Then rests as long as it took. SQLite's lock has no queue, so a busy loop starves others."""
    with database.transaction() as connection:
        began = time.monotonic()
        yield connection
    time.sleep(time.monotonic() - began)


def empty_write_ahead_log(database: Database) -> None:
    """Until this is done, SQLite's files still hold the pages that were overwritten."""
    if not database.is_sqlite:
        return
    with closing(database.engine.raw_connection()) as outside_a_transaction:
        cursor = outside_a_transaction.cursor()
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        ((is_blocked, *_),) = cursor.fetchall()
    if is_blocked:
        raise SignoffError(
            "The rows are changed, but SQLite's files still hold their old values, because another "
            "program is reading the database. Run this again once it has finished."
        )
