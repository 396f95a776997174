"""Tells other processes that this one is alive, and renews its leases on threads and lanes."""

import threading
from collections.abc import Callable
from datetime import timedelta

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.journal.journal import new_id
from signoff.store.database.database import Database
from signoff.store.operations import health
from signoff.store.operations.definitions import record_definitions
from signoff.store.threads import lanes, leases


class InProgress:
    """The thread ids or targets that this process is working on, each on one thread at a time."""

    def __init__(self) -> None:
        self._names: dict[str, bool] = {}  # Whether each was asked for again meanwhile.
        self._changed = threading.Condition()

    def run(self, name: str, work: Callable[[], None]) -> None:
        """Do the work, or have the thread that is doing it go once more: it may be nearly done."""
        with self._changed:
            self._names[name] = is_busy = name in self._names
        if not is_busy:
            self.run_reserved(name, work)

    def reserve(self, name: str) -> bool:
        """Whether nobody had the name. Then the caller does, and must call `run_reserved`."""
        with self._changed:
            is_free = name not in self._names
            self._names.setdefault(name, False)
            return is_free

    def run_reserved(
        self, name: str, work: Callable[[], None], first: Callable[[], None] | None = None
    ) -> None:
        """`first` takes the place of the first go at the work."""
        go, is_done = first or work, False
        while not is_done:
            try:
                go()
            except BaseException:
                self._finish(name, force=True)
                raise
            go, is_done = work, self._finish(name)

    def _finish(self, name: str, force: bool = False) -> bool:
        with self._changed:
            if self._names.pop(name) and not force:
                self._names[name] = False
            self._changed.notify_all()
            return name not in self._names

    def names(self) -> list[str]:
        with self._changed:
            return list(self._names)

    def wait_until_empty(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._names)


class Heartbeat:
    def __init__(
        self, database: Database, catalog: Catalog, lease: timedelta, *, is_worker: bool
    ) -> None:
        self.id = new_id(12)
        self.database = database
        self.lease = lease
        self.threads = InProgress()
        self.lanes = InProgress()
        self._is_worker = is_worker
        self._definitions = catalog.definitions()

    def beat(self) -> None:
        """Renew this process's leases. It runs on its own thread, so tools can be slow."""
        with self.database.transaction() as connection:
            until = self.database.clock() + self.lease
            health.record_heartbeat(connection, self.id, self._is_worker, self._definitions, until)
            if thread_ids := self.threads.names():
                leases.renew(connection, self.id, thread_ids, until)
            if targets := self.lanes.names():
                lanes.renew(connection, self.id, targets, until)

    def redefine(self, definitions: list[str]) -> None:
        """Tell other processes what this one can run, now that it has more tools."""
        if definitions != self._definitions:
            record_definitions(self.database, self.id, definitions)
            self._definitions = definitions

    def known_elsewhere(self, definition: str) -> bool:
        return health.is_known_elsewhere(self.database, self.id, definition)
