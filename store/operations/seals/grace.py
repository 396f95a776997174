"""The week after a store's first seal, in which rows may be sealed or keyed without being asked.

Whoever can write SQL can pose as an older release, and so have rows sealed late. They can't
backdate that, or move the week on without stripping every older seal.
"""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import select
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import SealState, Thread
from signoff.store.operations.seals import checks
from signoff.store.seals import heads, links
from signoff.store.seals.heads import BrokenSeal, Head
from signoff.store.seals.log import LOG

GRACE = timedelta(days=7)
_SEALS: Any = select(col(Thread.id), col(Thread.seal), col(Thread.salt))


def first_sealed(database: Database) -> int:
    """The Unix time of the oldest true seal, or else now. With a key, only keyed ones count."""
    first, cipher = int(database.clock().timestamp()), database.cipher
    read = checks.reading_briefly(database)

    def see(chain: str, seal: str, salt: str = "") -> None:
        nonlocal first
        with suppress(BrokenSeal), checks.expecting_anything():
            head = heads.verified(cipher, chain, seal, links.open_salt(cipher, salt))
            if head.is_keyed or not cipher.key_ids:
                first = min(first, max(head.since, 0))

    for row in read(select(col(SealState.log_seal)), {}):
        see(LOG, row["log_seal"])
    for row in checks.in_pages(read, _SEALS.where(col(Thread.seal) != ""), col(Thread.id)):
        see(row["id"], row["seal"], row["salt"])
    return first


def require_in_time(head: Head, first: int) -> None:
    if max(head.late_at, head.keyed_at) > first + GRACE.total_seconds():
        raise BrokenSeal(
            "It was sealed afresh over a week after the rest of the store, and no operator "
            "asked for that."
        )
