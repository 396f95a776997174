"""Works out one chain from its rows, a page at a time, and compares it with its head."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, bindparam, exc, func, select, type_coerce
from sqlalchemy.types import NullType
from sqlmodel import col

from signoff.agents.journal.entries import Entry
from signoff.agents.journal.snapshots import is_of
from signoff.agents.journal.state import State
from signoff.store.database.cipher import Cipher, WrongKey
from signoff.store.database.database import Database
from signoff.store.database.tables import JournalEntry, Operation, Thread, ThreadRow
from signoff.store.operations.erased_entries import emptied
from signoff.store.operations.maintenance import throttled_transaction
from signoff.store.seals import links, log
from signoff.store.seals.heads import BrokenSeal, Head, UnknownKey
from signoff.store.seals.links import Chain
from signoff.store.threads import snapshots
from signoff.store.threads.entries import entry_of

PAGE = 100
Read = Callable[[Select[Any], dict[str, Any]], Sequence[RowMapping]]

_TIMES = ("created_at", "updated_at")
_IS_ITS_ENTRY = col(JournalEntry.thread_id) == bindparam("thread")
_ENTRIES = select(JournalEntry).where(_IS_ITS_ENTRY)
# One statement, so that the count is of the same moment as the row.
_ROW: Any = select(
    Thread,
    select(func.count()).where(_IS_ITS_ENTRY).scalar_subquery().label("entries"),
    *(type_coerce(getattr(Thread, name), NullType()).label(f"raw_{name}") for name in _TIMES),
).where(col(Thread.id) == bindparam("thread"))


def _paged(rows: Select[Any], number: Any) -> Select[Any]:
    return rows.where(number.between(bindparam("first"), bindparam("last"))).order_by(number)


_ENTRY_PAGE = _paged(_ENTRIES, col(JournalEntry.number))
_OPERATION_PAGE = _paged(select(Operation), col(Operation.number))


def reading_in(connection: Connection) -> Read:
    def read(query: Select[Any], values: dict[str, Any]) -> Sequence[RowMapping]:
        driver = connection.connection.driver_connection
        if not isinstance(driver, sqlite3.Connection):
            return connection.execute(query, values).mappings().all()
        # SQLite stores text that isn't UTF-8, and one such value would fail its whole page.
        driver.text_factory = lambda text: text.decode(errors="backslashreplace")
        try:
            return connection.execute(query, values).mappings().all()
        finally:
            driver.text_factory = str

    return read


def reading_briefly(database: Database) -> Read:
    """Gives each query a transaction of its own, so that no writer is kept waiting."""

    def read(query: Select[Any], values: dict[str, Any]) -> Sequence[RowMapping]:
        with throttled_transaction(database) as connection:
            return reading_in(connection)(query, values)

    return read


@contextmanager
def expecting_anything() -> Iterator[None]:
    """Turns what comes of a column that holds nonsense into `BrokenSeal`."""
    nonsense = BrokenSeal("A row holds a value that Signoff can't have written.")
    try:
        yield
    except WrongKey:
        raise UnknownKey from None
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError):
        raise nonsense from None
    except exc.DataError:
        raise nonsense from None


@dataclass
class Walk:
    """What was met along a chain that holds."""

    head: Head
    late: int = 0  # How many of its rows were sealed late.
    links: dict[int, str] = field(default_factory=dict)  # At the lengths that were asked for.
    kept: list[Entry] = field(default_factory=list)  # As many of its first entries as were.

    def step(self, row: RowMapping, link: str, noun: str) -> None:
        if link != row["link"]:
            also = ", or the thread's own row," if noun == "Entry" and row["number"] == 1 else ""
            raise BrokenSeal(f"{noun} {row['number']}{also} was changed, moved or inserted.")
        self.late += bool(row["is_late"])
        if row["number"] in self.links:
            self.links[row["number"]] = link


def _numbered(
    read: Read, page: Select[Any], noun: str, first: int, last: int, **values: Any
) -> Iterator[RowMapping]:
    for start in range(first, last + 1, PAGE):
        numbers = range(start, min(start + PAGE, last + 1))
        rows = read(page, {**values, "first": start, "last": numbers[-1]})
        found = [row["number"] for row in rows]
        if missing := set(numbers) - set(found):
            raise BrokenSeal(f"{noun} {min(missing)} is missing.")
        if found != list(numbers):
            raise BrokenSeal("A row was inserted.")
        yield from rows


def entries(read: Read, thread_id: str, first: int, last: int) -> Iterator[RowMapping]:
    return _numbered(read, _ENTRY_PAGE, "Entry", first, last, thread=thread_id)


def read_thread(read: Read, thread_id: str) -> tuple[ThreadRow, int]:
    """Returns a thread's row, and how many entries have its id."""
    for found in read(_ROW, {"thread": thread_id}):
        # SQLite compares times as text, so one spelled otherwise escapes --since or --until.
        for name in _TIMES:
            raw = found[f"raw_{name}"]
            if isinstance(raw, str) and raw != f"{found[name]:%Y-%m-%d %H:%M:%S.%f}":
                raise BrokenSeal("The time of its creation or last change was rewritten.")
        return ThreadRow(**found), found["entries"]
    raise BrokenSeal("It was removed.")


def as_erased(entry: RowMapping, data: str) -> str:
    """Returns an erased entry's JSON. No fingerprint covers that, so it must have no content."""
    left = entry_of(entry["kind"], entry["at"], entry["actor"], data)
    if emptied(left) != left:
        raise BrokenSeal(f"It says that it was erased, but entry {entry['number']} has content.")
    return data


def walk_thread(
    cipher: Cipher,
    read: Read,
    row: ThreadRow,
    chain: Chain,
    at_lengths: Sequence[int] = (),
    *,
    is_emptied: bool = False,
    keep: int = 0,
) -> Walk:
    """Checks the entries up to the head. With `is_emptied`, only what outlasts erasing."""
    head, link, remains = chain.head, links.first_link(row), ""
    walk = Walk(head, links=dict.fromkeys(at_lengths, ""))
    is_erasure_recorded = not head.erased
    for entry in entries(read, row.id, 1, head.length):
        number, data = entry["number"], cipher.open(entry["data"])
        walk.step(entry, link := links.next_link(link, entry, data), "Entry")
        if number <= keep:
            walk.kept.append(entry_of(entry["kind"], entry["at"], entry["actor"], data))
        if is_emptied:
            continue
        if number == head.erased + 1 and entry["kind"] == "erased":
            is_erasure_recorded = True
        if number <= head.erased:
            remains = links.hash_of(remains, as_erased(entry, data))
        elif links.fingerprint(chain.salt, number, data) != entry["fingerprint"]:
            raise BrokenSeal(f"The content of entry {number} was changed.")
    if link != head.link:
        raise BrokenSeal("Its entries are not the ones that were sealed.")
    if not (is_emptied or (remains == head.remains and is_erasure_recorded)):
        raise BrokenSeal("What erasing left of its entries was changed.")
    if row.length < head.length or row.sealed_length != head.length:
        raise BrokenSeal(f"Its length was changed. It was sealed with {head.length} entries.")
    if row.length == head.length and links.as_stored(row.updated_at) != head.updated_at:
        raise BrokenSeal("The time of its last change was changed.")
    return walk


def unsealed(count: int) -> BrokenSeal:
    return BrokenSeal(
        f"{count} row(s) have no seal. They were inserted or stripped, or were written by an older "
        "Signoff or without the key. If you are sure of the latter: signoff migrate --seal-late"
    )


def check_thread(
    cipher: Cipher, read: Read, row: ThreadRow, count: int, at_lengths: Sequence[int] = ()
) -> Walk:
    """Raises `BrokenSeal` unless all of a thread is as it was sealed."""
    if not row.seal:
        raise unsealed(count + 1)
    snapshot, length = _snapshot_in_use(cipher, read, row)
    walk = walk_thread(cipher, read, row, Chain.of(cipher, row), at_lengths, keep=length)
    if count > walk.head.length:
        raise unsealed(count - walk.head.length)
    if row.length != count:
        raise BrokenSeal(f"Its length was changed. It was sealed with {count} entries.")
    # With no key, anyone can make a snapshot's checksum.
    if snapshot and not is_of(snapshot, State.after(walk.kept)):
        raise BrokenSeal("Its snapshot was changed. It isn't what its entries add up to.")
    return walk


def _snapshot_in_use(cipher: Cipher, read: Read, row: ThreadRow) -> tuple[str, int]:
    """The snapshot that a load would use, if any, and how many entries it stands for."""
    if row.length >= snapshots.SHORTEST:
        for found in read(snapshots.READ, {"thread": row.id}):
            if found["number"] <= row.length and (text := snapshots.opened(cipher, found)):
                return text, found["number"]
    return "", 0


def walk_log(read: Read, head: Head, at_lengths: Sequence[int] = ()) -> Walk:
    walk, link = Walk(head, links=dict.fromkeys(at_lengths, "")), ""
    for operation in _numbered(read, _OPERATION_PAGE, "Operation", 1, head.length):
        walk.step(operation, link := log.next_link(link, operation), "Operation")
    if link != head.link:
        raise BrokenSeal("Its operations are not the ones that were sealed.")
    return walk


def in_pages(read: Read, query: Select[Any], key: Any) -> Iterator[RowMapping]:
    """Yields a query's rows in the order of one of its columns, which must be unique."""
    page = query.order_by(key).limit(PAGE)
    rows = read(page, {})
    while rows:
        yield from rows
        # Untyped, so that whatever was read can be sent back.
        after = bindparam("after", type_=NullType())
        rows = read(page.where(type_coerce(key, NullType()) > after), {"after": rows[-1][key.name]})
