"""Rewrites every sealed value under the first key, while the store is in use.

It keeps no checkpoint: a value shows whether it is done, so a second run does what is left.
A value is replaced only if it is still as it was read, so nothing that was erased comes back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from sqlalchemy import Column, bindparam, exists, func, select, tuple_, update

from signoff.agents.errors import Refused
from signoff.store.database.database import Database, retrying_outages
from signoff.store.database.tables import sealed_columns
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.derived import argument_index
from signoff.store.operations import health, operator_log
from signoff.store.operations.maintenance import clean_files, throttled_transaction
from signoff.store.operations.seals import keys
from signoff.store.search import index

BATCH_ROWS = 200
BATCH_CHARS = 1_000_000
_MAX_PASSES = 3
_INDEXING_TRIES = 5
_with_retries = retrying_outages(seconds=30)

Progress = Callable[[int, int, int], None]  # Takes the pass, the rows read, and the total.
_Change = dict[str, Any]  # The parameters of one update.


@dataclass(frozen=True)
class Outcome:
    rewritten: int
    doubt: str  # Why values under another key may yet appear, or "".


def rekey(
    database: Database, by: str, skipped: Skipped, progress: Progress = lambda *counts: None
) -> Outcome:
    """Rewrites values until a pass over the store finds none left, which proves that it is done."""
    require_safe(database)
    doubt, rewritten = _warning_about_processes(database), 0
    key_id = database.cipher.key_ids[0]
    operator_log.commit(database, by, f"began rekeying to the key with id {key_id}")
    signer = keys.Signer(database, skipped, accepts_unkeyed=keys.is_first_keying(database))
    for number in range(1, _MAX_PASSES + 1):
        found, replaced = _one_pass(database, number, skipped, progress)
        rewritten += replaced
        if not found + _with_retries(signer.sign_all):
            break
    else:
        doubt = doubt or "Something is still writing with another key, or with none."
    if signer.busy:
        doubt = doubt or f"{signer.busy} thread(s) were running, and their seals have no key yet."
    _index_again(database, skipped)
    doubt = doubt or _warning_about_processes(database)
    done = f"rekeyed {rewritten} value(s), and skipped {len(skipped)} thread(s)"
    operator_log.commit(database, by, done, doubt)
    clean_files(database, rebuild=not health.running_key_ids(database))
    return Outcome(rewritten, doubt)


def require_safe(database: Database) -> None:
    if not database.cipher.key_ids:
        raise Refused("There is no key to encrypt with. Set SIGNOFF_ENCRYPTION_KEY.")
    first = database.cipher.key_ids[0]
    if any(ids is not None and first not in ids for ids in health.running_key_ids(database)):
        raise Refused(
            "A running process lacks the first key of this SIGNOFF_ENCRYPTION_KEY, and couldn't "
            "read what is rewritten. Restart every process with the same setting first. One that "
            "was killed counts as running for SIGNOFF_LEASE_SECONDS."
        )


def _index_again(database: Database, skipped: Skipped) -> None:
    for _ in range(_INDEXING_TRIES):
        if not (busy := index.rekey(database, skipped) | argument_index.rekey(database)):
            return
    why = "It was too busy to be indexed under the new key. Run this again."
    for thread_id in sorted(busy):
        skipped.setdefault(thread_id, why)


def _warning_about_processes(database: Database) -> str:
    running = health.running_key_ids(database)
    if None in running:
        return (
            "A running process is of an older Signoff, which doesn't say what key it writes with."
        )
    if any(ids[:1] != database.cipher.key_ids[:1] for ids in running if ids is not None):
        return "A running process writes with another key."
    return ""


def _one_pass(
    database: Database, number: int, skipped: Skipped, progress: Progress
) -> tuple[int, int]:
    """Returns how many values needed rewriting, and how many of them it rewrote."""
    columns = [_SealedColumn(database, column) for column in sealed_columns()]
    total = sum(_with_retries(column.count) for column in columns)
    read = found = replaced = 0
    for column in columns:
        for rows in column.batches():
            if changes := column.changes(rows, skipped):
                found += len(changes)
                replaced += _with_retries(column.replace, changes)
            read += len(rows)
            progress(number, read, max(read, total))
    return found, replaced


class _SealedColumn:
    """Reads and rewrites one encrypted column. Its primary key starts with the thread's id."""

    def __init__(self, database: Database, column: Column[str]) -> None:
        self._database = database
        self._column = column
        self._key = list(column.table.primary_key)
        self._names = [f"its_{each.name}" for each in self._key]
        the_row: dict[str, Any] = {each.name: bindparam(f"its_{each.name}") for each in self._key}
        self._update = (
            update(column.table)
            .filter_by(**the_row)
            .where(column == bindparam("old"))
            .values({column: bindparam("new")})
        )
        lock = select(column.table.alias()).filter_by(**the_row)
        self._update_unless_locked = self._update.where(
            exists(lock.with_for_update(key_share=True, skip_locked=True))
        )

    def count(self) -> int:
        with throttled_transaction(self._database) as connection:
            return connection.scalar(select(func.count()).select_from(self._column.table)) or 0

    def batches(self) -> Iterator[list[Any]]:
        """Yields batches of rows, each row with its primary key and then its value."""
        after = None
        while rows := _with_retries(self._read, after):
            yield rows
            after = tuple(rows[-1][:-1])

    def _read(self, after: tuple[Any, ...] | None) -> list[Any]:
        rows = select(*self._key, self._column).order_by(*self._key)
        if after:
            rows = rows.where(tuple_(*self._key) > after)
        sizes = rows.with_only_columns(func.length(self._column)).limit(BATCH_ROWS)
        with throttled_transaction(self._database) as connection:
            fit = sum(size <= BATCH_CHARS for size in accumulate(connection.scalars(sizes)))
            return list(connection.execute(rows.limit(max(fit, 1))))

    def changes(self, rows: list[Any], skipped: Skipped) -> list[_Change]:
        changes = []
        for *key, old in rows:
            with skip_if_unreadable(key[0], skipped):
                # An empty value was erased, and must stay empty to say so.
                if old and (new := self._database.cipher.reseal(old)) != old:
                    changes.append(dict(zip(self._names, key, strict=True), old=old, new=new))
        return changes

    def replace(self, changes: list[_Change]) -> int:
        """Writes changes and counts them. It never waits while holding a row, so can't deadlock."""
        with throttled_transaction(self._database) as connection:
            replaced = connection.execute(self._update_unless_locked, changes).rowcount
        if replaced < len(changes):
            for change in changes:
                with throttled_transaction(self._database) as connection:
                    replaced += connection.execute(self._update, change).rowcount
        return replaced
