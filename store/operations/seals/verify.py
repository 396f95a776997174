"""Checks every chain and digest. It writes nothing, and yields each result as it goes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import RowMapping, bindparam, exists, func, select
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import (
    Digest,
    DigestItem,
    JournalEntry,
    Operation,
    SealState,
    Thread,
)
from signoff.store.operations import pauses
from signoff.store.operations.seals import checks, digests, grace
from signoff.store.operations.seals.checks import Read, Walk
from signoff.store.operations.seals.digests import Stamp
from signoff.store.operations.seals.keys import NOT_KEYED
from signoff.store.seals import log
from signoff.store.seals.heads import BrokenSeal, Head

DIGESTS = "the digests"
_ITEMS_OF_CHAIN = select(DigestItem).filter_by(chain=bindparam("chain"))
_ITEMS_OF_DIGEST = select(DigestItem).filter_by(digest=bindparam("number"))
_LOG = select(
    select(col(SealState.log_seal)).filter_by(id=1).scalar_subquery().label("seal"),
    select(func.count()).select_from(Operation).scalar_subquery().label("operations"),
)


@dataclass(frozen=True)
class Result:
    name: str  # A thread's id, `LOG` or `DIGESTS`.
    problem: str = ""
    head: Head | None = None  # Of a chain that holds.
    late: int = 0  # How many of its rows were sealed late.


def verify(database: Database, kept: Sequence[Stamp] = ()) -> Iterator[Result]:
    read, first = checks.reading_briefly(database), grace.first_sealed(database)

    def result(name: str, check: Callable[[], Walk]) -> Result:
        try:
            with checks.expecting_anything():
                walk = check()
                if database.cipher.key_ids and not walk.head.is_keyed:
                    raise BrokenSeal(NOT_KEYED)
                grace.require_in_time(walk.head, first)
        except BrokenSeal as error:
            return Result(name, str(error))
        return Result(name, head=walk.head, late=walk.late)

    for row in checks.in_pages(read, select(col(Thread.id)), col(Thread.id)):
        yield result(str(row["id"]), partial(_check_thread, database, read, row["id"]))
    yield from _removed_threads(read)
    yield result(log.LOG, partial(_check_log, database, read))
    yield from _check_digests(read, kept)


def _check_thread(database: Database, read: Read, thread_id: str) -> Walk:
    while True:
        row, count = checks.read_thread(read, thread_id)
        items = read(_ITEMS_OF_CHAIN, {"chain": thread_id})
        try:
            walk = checks.check_thread(database.cipher, read, row, count, _lengths(items))
            _compare(walk, items)
            if row.digested > max(_lengths(items), default=0):
                raise BrokenSeal("It was taken out of the digests, or kept out.")
        except BrokenSeal:
            # It may have been erased or digested between two of the reads.
            if checks.read_thread(read, thread_id)[0].seal == row.seal:
                raise
        else:
            return walk


def _check_log(database: Database, read: Read) -> Walk:
    items = read(_ITEMS_OF_CHAIN, {"chain": log.LOG})
    (found,) = read(_LOG, {})
    walk = checks.walk_log(read, log.head_of(database, found["seal"]), _lengths(items))
    if found["operations"] > walk.head.length:
        raise checks.unsealed(found["operations"] - walk.head.length)
    _compare(walk, items)
    return walk


def _lengths(items: Sequence[RowMapping]) -> list[int]:
    return [item["length"] for item in items]


def _compare(walk: Walk, items: Sequence[RowMapping]) -> None:
    for item in items:
        length, seen = item["length"], f"digest {item['digest']}"
        if length > walk.head.length:
            raise BrokenSeal(
                f"Its end was removed. It had {length} rows in {seen}, and has {walk.head.length}."
            )
        has_grown = length < walk.head.length
        is_in_state = has_grown or item["state"] == digests.state_of(walk.head)
        if walk.links[length] != item["link"] or not is_in_state:
            raise BrokenSeal(f"It is not as it was in {seen}.")


def _removed_threads(read: Read) -> Iterator[Result]:
    def without_thread(column: Any) -> Any:
        return select(column).distinct().where(~exists().where(col(Thread.id) == column))

    entry_of, item_of = col(JournalEntry.thread_id), col(DigestItem.chain)
    for row in checks.in_pages(read, without_thread(entry_of), entry_of):
        yield Result(str(row["thread_id"]), "It has entries, but its own row is gone.")
    has_entries = exists().where(entry_of == item_of)
    digested = without_thread(item_of).where(item_of != log.LOG, ~has_entries)
    for row in checks.in_pages(read, digested, item_of):
        yield Result(str(row["chain"]), "It was removed. A digest has it, and the store doesn't.")


def _check_digests(read: Read, kept: Sequence[Stamp]) -> Iterator[Result]:
    unmatched, previous = set(kept), ""
    try:
        with checks.expecting_anything():
            for digest in checks.in_pages(read, select(Digest), col(Digest.number)):
                number, value = digest["number"], digest["value"]
                items = read(_ITEMS_OF_DIGEST, {"number": number})
                if digests.value_of(previous, number, digest["at"], items) != value:
                    problem = f"Digest {number} was changed, or what it covered was taken out."
                    yield Result(DIGESTS, problem)
                unmatched.discard(Stamp(number, previous := value))
    except BrokenSeal as error:
        yield Result(DIGESTS, str(error))
    for stamp in sorted(unmatched):
        problem = (
            f"The store doesn't have {stamp}. Something that it covered was changed or removed, "
            "or else it is mistyped or from another deployment."
        )
        yield Result(DIGESTS, problem + _last_restore(read))


def _last_restore(read: Read) -> str:
    restores = select(col(Operation.at)).filter_by(action=pauses.RESTORED)
    try:
        with checks.expecting_anything():
            at = max(row["at"] for row in read(restores, {}))
    except BrokenSeal:  # There was none, or the log's own check has reported it.
        return ""
    return f" A backup was restored on {at:%Y-%m-%d}, which loses all that came after that backup."
