"""The threads that this process has just committed, kept so that drawing them needs no load."""

import threading
from copy import copy
from datetime import datetime

from cachetools import TTLCache

from signoff.store.database.after_commit import Owed, Saved
from signoff.store.database.database import Database
from signoff.store.database.tables import Outgoing
from signoff.store.threads.journals import StoredThread

_MOST_MESSAGES = 256
_SECONDS = 5  # Another process may send it instead.

_Key = tuple[str | None, int, int, datetime | None]


class InHand:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._kept: TTLCache[_Key, Saved] = TTLCache(_MOST_MESSAGES, _SECONDS)

    def keep(self, owed: Owed) -> None:
        messages = (each for lane in owed.messages.values() for each in lane.values())
        with self._lock:
            for message in messages:
                if saved := owed.threads.get(message.thread_id or ""):
                    self._kept[_key(message)] = saved

    def take(self, message: Outgoing, length: int | None) -> StoredThread | None:
        """A message's thread, unless it is stale. `length` is its journal's, at the claim."""
        with self._lock:
            if not (saved := self._kept.pop(_key(message), None)):
                return None
        row, journal = saved
        # Whatever changes a root or a card gives it another version.
        is_current = message.kind in ("root", "card") or length == row.length
        if is_current and journal.state.info.length == row.length:
            return StoredThread(self._database, row, copy(journal))
        return None

    def drop_old(self) -> None:
        with self._lock:
            self._kept.expire()


def _key(message: Outgoing) -> _Key:
    # SQLite gives a deleted message's id to the next, whose versions start again. Its time differs.
    return message.thread_id, message.id, message.version, message.due_at
