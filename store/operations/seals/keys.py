"""Signs the chains' heads with the first key.

Only a true head is signed again, and it still says the same. So an entry that didn't match it
before doesn't afterwards.
"""

from dataclasses import dataclass

from sqlalchemy import Connection, select, update
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import Operation, SealState, Thread
from signoff.store.database.unreadable import Skipped
from signoff.store.operations.maintenance import throttled_transaction
from signoff.store.operations.seals import checks, late
from signoff.store.operations.seals.grace import GRACE, first_sealed
from signoff.store.seals import heads, log
from signoff.store.seals.heads import BrokenSeal, Head
from signoff.store.seals.links import Chain
from signoff.store.threads.journals import read_row

NOT_KEYED = (
    "Its seal has no key, so anyone could have made it. If the key is new, run: signoff rekey"
)
_KEYED_BEFORE = (
    "Its seal has no key, although the store was keyed before, so it may be forged. If you know "
    "why it has none, run: signoff migrate --seal-late"
)
_FINISHED_REKEY = select(col(Operation.id)).where(
    col(Operation.action).like("rekeyed % and skipped 0 thread(s)"), col(Operation.reason) == ""
)


def is_first_keying(database: Database) -> bool:
    """Whether seals with no key are to be expected."""
    has_been_a_week = first_sealed(database) < (database.clock() - GRACE).timestamp()
    return not has_been_a_week and not database.scalars(_FINISHED_REKEY.limit(1))


def has_unkeyed(database: Database) -> bool:
    """Whether there is a key, and some seal says that it was made without one."""
    prefix = f"{heads.NO_KEY} "
    seals = col(Thread.seal), col(SealState.log_seal)
    found = (database.scalars(select(it).where(it.startswith(prefix)).limit(1)) for it in seals)
    return bool(database.cipher.key_ids) and any(found)


@dataclass
class Signer:
    database: Database
    skipped: Skipped
    accepts_unkeyed: bool
    is_vouched: bool = False
    busy: int = 0  # Threads that the last pass had to leave, since workers had them.

    def sign_all(self) -> int:
        """Returns how many heads it signed. A thread that it can't sign goes in `skipped`."""
        database, self.busy = self.database, 0
        seal, first = col(Thread.seal), f"{database.cipher.key_ids[0]} "
        others = select(col(Thread.id)).where(seal != "", ~seal.startswith(first))
        signed = self._sign(log.LOG)
        for row in checks.in_pages(checks.reading_briefly(database), others, col(Thread.id)):
            signed += self._sign(row["id"])
        return signed

    def _sign(self, name: str) -> int:
        try:
            with checks.expecting_anything(), throttled_transaction(self.database) as connection:
                if name == log.LOG:
                    return self._sign_log(connection)
                return self._sign_thread(connection, name)
        except BrokenSeal as error:
            self.skipped.setdefault(name, str(error))
            return 0

    def _sign_log(self, connection: Connection) -> bool:
        seal = log.lock_state(connection).log_seal
        if not seal or seal.startswith(f"{self.database.cipher.key_ids[0]} "):
            return False
        log.save(self.database, connection, self._keyed(log.head_of(self.database, seal)))
        return True

    def _sign_thread(self, connection: Connection, thread_id: str) -> bool:
        row, cipher = read_row(connection, thread_id, lock=True), self.database.cipher
        chain = Chain.of(cipher, row)
        if not chain.head.is_keyed and late.is_leased(row, self.database.clock()):
            self.busy += 1
            return False
        seal = heads.sign(cipher, thread_id, self._keyed(chain.head), chain.salt)
        connection.execute(update(Thread).filter_by(id=thread_id).values(seal=seal))
        return True

    def _keyed(self, head: Head) -> Head:
        if head.is_keyed:
            return head
        if not self.accepts_unkeyed:
            raise BrokenSeal(_KEYED_BEFORE)
        now = int(self.database.clock().timestamp())
        # What it said of its own past was never signed, so it isn't now.
        fresh = head._replace(is_keyed=True, since=now, late_at=0, keyed_at=0, vouched_at=0)
        return fresh._replace(vouched_at=now) if self.is_vouched else fresh._replace(keyed_at=now)
