"""Moves open approvals to the people whom their `approvers` function names now."""

import logging
from datetime import timedelta

from signoff.agents.approvals.reassignments import rotation
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import NeedsNewerVersion
from signoff.agents.journal.entries import Rotated
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Wait
from signoff.agents.user_code.calls import FAILURES
from signoff.store.database.database import Database
from signoff.store.threads import journals, rotas

log = logging.getLogger("signoff.jobs")

_WAITS_PER_PASS = 100  # However many wait, a pass costs no more than this.


def follow_rotas(database: Database, catalog: Catalog, interval: timedelta) -> None:
    """One pass over the approvals that haven't been checked for that long."""
    for thread_id in rotas.take_due(database, interval, _WAITS_PER_PASS):
        try:
            thread = journals.load(database, thread_id)
        except NeedsNewerVersion:
            continue
        waits = (wait for wait in thread.state.open_waits if wait.terms.has_rota)
        if moves := [it for wait in waits if (it := _rotation(thread.journal, catalog, wait))]:
            rotas.record(database, thread, moves)


def _rotation(journal: Journal, catalog: Catalog, wait: Wait) -> Rotated | None:
    try:
        return rotation(journal, catalog, wait)
    except FAILURES as error:
        what = "The approvers of %s can't be checked (%s), so its card stays where it is."
        extra = {"thread_id": journal.thread_id}
        log.warning(what, wait.terms.tool, type(error).__name__, extra=extra)
        return None
