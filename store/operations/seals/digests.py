"""Digests: short hashes of all the chains' heads, to keep outside the database.

Each covers the one before it and the heads that have moved since. Those are found by a flag and
not by a time, so what commits late is in the next one.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, insert, select, update
from sqlmodel import col

from signoff.agents.errors import Refused
from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import Digest, DigestItem, Operation, SealState, Thread
from signoff.store.derived import outbox
from signoff.store.operations.maintenance import throttled_transaction
from signoff.store.seals import heads, log
from signoff.store.seals.heads import BrokenSeal, Head
from signoff.store.seals.links import hash_of

BATCH = 500
_PASTED = re.compile(r"digest-([0-9]{1,9})-([0-9a-f]{40})")
_MOVED = (
    select(col(Thread.id), col(Thread.seal), col(Thread.sealed_length))
    .where(Thread.is_undigested(), col(Thread.id) > bindparam("after"))
    .order_by(col(Thread.id))
)
_IF_FREE = select(Thread.__table__.alias().c.id).filter_by(id=bindparam("thread"))  # type: ignore[attr-defined]
# A thread that is locked keeps its flag, and is in the next digest too.
_MARK = (
    update(Thread)
    .filter_by(id=bindparam("thread"))
    .where(exists(_IF_FREE.with_for_update(key_share=True, skip_locked=True)))
)
_LAST = select(Digest).order_by(col(Digest.number).desc()).limit(1)
_ITEM = ("chain", "length", "link", "state")


class Stamp(NamedTuple):
    """A digest as people keep it."""

    number: int
    value: str

    def __str__(self) -> str:
        return f"digest-{self.number}-{self.value}"


def parse(pasted: str) -> list[Stamp]:
    """Finds the digests in any text, such as whole messages from Slack, even if lines wrapped."""
    joined = re.sub(r"[\s>*_`\0\u00ad\u200b-\u200f\u2060]", "", pasted.lower())
    found = _PASTED.findall(re.sub("[\u2010-\u2015\u2212]", "-", joined))
    if not found or len(found) < len(re.findall(r"digest-[0-9]", joined)):
        raise Refused(
            "That is not a whole digest. One looks like digest-12- and then 40 letters and digits."
        )
    return [Stamp(int(number), value) for number, value in dict.fromkeys(found)]


def state_of(head: Head) -> str:
    return hash_of(head.updated_at, head.erased, head.remains)[:32]


def value_of(previous: str, number: int, at: datetime, items: Iterable[Mapping[Any, Any]]) -> str:
    # Sorted here, since databases' collations differ.
    listed = sorted(hash_of(*(item[name] for name in _ITEM)) for item in items)
    return hash_of(previous, number, at, listed)[:40]


def make(database: Database) -> Stamp:
    """Returns a digest of all that is sealed and committed. With nothing new, it is the last."""
    after = ""
    while True:
        with throttled_transaction(database) as connection:
            log_seal = log.lock_state(connection).log_seal
            moved = connection.execute(_MOVED.limit(BATCH), {"after": after}).all()
            items = list(_items([(log.LOG, log_seal), *((id, seal) for id, seal, _ in moved)]))
            stamp = _append(database, connection, _without_known_log(connection, items))
            if marks := [{"thread": id, "digested": length} for id, _, length in moved]:
                connection.execute(_MARK, marks)
        if len(moved) < BATCH:
            return stamp
        after = moved[-1].id


def _items(seals: Iterable[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    for chain, seal in seals:
        with suppress(BrokenSeal):  # Verifying reports it.
            head = heads.claimed(seal)
            if head.length in range(1, 2**31) and isinstance(head.link, str):
                yield dict(zip(_ITEM, (chain, head.length, head.link, state_of(head)), strict=True))


def _without_known_log(connection: Connection, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if items and items[0]["chain"] == log.LOG:
        known = select(col(DigestItem.digest)).filter_by(**items[0]).limit(1)
        return items[1:] if connection.scalar(known) else items
    return items


def _append(database: Database, connection: Connection, items: Sequence[dict[str, Any]]) -> Stamp:
    found = fetch(connection, Digest, _LAST)
    last = Stamp(found[0].number, found[0].value) if found else Stamp(0, "")
    if found and not items:
        return last
    number, now = last.number + 1, database.clock()
    # Items whose digest was deleted are passed over, so that they stay as evidence.
    while connection.scalar(select(col(DigestItem.digest)).filter_by(digest=number).limit(1)):
        number += 1
    value = value_of(last.value, number, now, items)
    connection.execute(insert(Digest).values(number=number, at=now, value=value))
    if items:
        connection.execute(insert(DigestItem), [{"digest": number, **item} for item in items])
    return Stamp(number, value)


def post_daily(database: Database) -> None:
    """Reports a digest to the operators once in each UTC day, however many processes try."""
    midnight = database.clock().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    today = f"{midnight:%Y-%m-%d}"
    done = today, f"{midnight + timedelta(days=1):%Y-%m-%d}"  # Another clock may be ahead.
    has_a_past = exists().where(col(Thread.created_at) < midnight) | exists().where(
        col(Operation.at) < midnight
    )
    posted_on = "".join(database.scalars(select(col(SealState.posted_on)).filter_by(id=1)))
    if posted_on in done or not (posted_on or database.scalars(select(has_a_past))[0]):
        return
    stamp = make(database)
    with database.transaction() as connection:
        if log.lock_state(connection).posted_on not in done:
            connection.execute(log.SAVE_STATE.values(posted_on=today))
            text = (
                f"The record's digest for {today}. Keep a copy. To check that nothing up to now "
                f"has been changed or removed, run:\nsignoff audit --verify {stamp}"
            )
            outbox.report(connection, text, database.clock())
