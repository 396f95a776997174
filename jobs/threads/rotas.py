"""Moves open approvals to the people whom their `approvers` function names now."""

import logging
from datetime import datetime, timedelta

from signoff.agents.approvals.reassignments import rotation
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import NeedsNewerVersion, NoAnswer
from signoff.agents.journal.entries import Rotated
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Wait
from signoff.agents.user_code.calls import FAILURES
from signoff.store.database.database import Database
from signoff.store.threads import journals, rotas

log = logging.getLogger("signoff.jobs")

_WAITS_PER_PASS = 100  # However many wait, a pass costs no more than this.
_LONGEST_REST = timedelta(hours=1)


class RotaChecks:
    """Checks each such approval once in `interval`, with the other workers."""

    def __init__(self, database: Database, catalog: Catalog, interval: timedelta) -> None:
        self._database = database
        self._catalog = catalog
        self._interval = interval
        # A function that hangs keeps its thread, so its tool is left alone for longer each time.
        self._rests: dict[tuple[str | None, ...], tuple[datetime, timedelta]] = {}

    def check_once(self) -> None:
        database = self._database
        for thread_id in rotas.take_due(database, self._interval, _WAITS_PER_PASS):
            try:
                thread = journals.load(database, thread_id)
            except NeedsNewerVersion:
                continue
            waits = (wait for wait in thread.state.open_waits if wait.terms.has_rota)
            if moves := [it for wait in waits if (it := self._rotation(thread.journal, wait))]:
                rotas.record(database, thread, moves)

    def _rotation(self, journal: Journal, wait: Wait) -> Rotated | None:
        tool, now = (wait.terms.path[-1], wait.terms.tool), self._database.clock()
        until, rest = self._rests.get(tool, (now, self._interval))
        if until > now:
            return None
        try:
            entry = rotation(journal, self._catalog, wait)
        except FAILURES as error:
            if isinstance(error, NoAnswer):
                rest = min(2 * rest, _LONGEST_REST)
                self._rests[tool] = now + rest, rest
            what = "The approvers of %s can't be checked (%s), so its card stays where it is."
            extra = {"thread_id": journal.thread_id}
            log.warning(what, wait.terms.tool, type(error).__name__, extra=extra)
            return None
        self._rests.pop(tool, None)
        return entry
