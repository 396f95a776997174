"""The job: take a thread's lease and move it as far as it can go."""

import logging
import random
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

from signoff.agents.definitions.absent_tools import ToolsAbsent
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import LookupFailed, ModelUnavailable, NeedsNewerVersion, Unavailable
from signoff.agents.journal import entries as e
from signoff.agents.loop.execution import perform
from signoff.agents.loop.planner import Planner
from signoff.agents.models.model import Model
from signoff.agents.user_code.alerts import alerts_to
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.telemetry.logs import log_context
from signoff.jobs.telemetry.observer import Observer
from signoff.jobs.threads.server_waits import OnlySave, note_wait, plan_or_save
from signoff.store.database.database import StoreUnavailable, retrying_outages
from signoff.store.operations.alerts import Alerts
from signoff.store.threads import actions, leases
from signoff.store.threads.leases import Lease, LeaseLost
from signoff.store.threads.requests import NoSuchThread

log = logging.getLogger("signoff.jobs")

MODEL_TRIES = 16  # About forty minutes of them.
_LONGEST_DELAY = 300
_LONGEST_RETRY_AFTER = 3600
# Twice could be bad luck. From then on such threads run one at a time, so that the one that
# kills workers can't take the same neighbours down with it again.
_SUSPECT_AFTER_DEATHS = 2

# An unsaved result is worth waiting for: losing it would make its outcome unknown.
_retrying = retrying_outages(seconds=3600)
T = TypeVar("T")


def _with_retries(function: Callable[..., T], *arguments: object) -> T:
    with suppress(StoreUnavailable):  # Most first tries work, and setting up retries isn't free.
        return function(*arguments)
    return _retrying(function, *arguments)


class Advancer:
    """Runs threads under a lease. `wake` is called with the id of one that needs another job."""

    def __init__(
        self,
        heartbeat: Heartbeat,
        catalog: Catalog,
        model: Model,
        wake: Callable[[str], None],
        observer: Observer,
    ) -> None:
        self._observer = observer
        self._heartbeat = heartbeat
        self._database = heartbeat.database
        self._alerts = Alerts(heartbeat.database)
        self._catalog = catalog
        self._model = model
        self._wake = wake
        self._quarantine = threading.Lock()
        self.stopping = threading.Event()

    def advance(self, thread_id: str) -> None:
        """Runs a thread until it waits or ends. Safe to call at any time, however often."""
        self._heartbeat.threads.run(thread_id, partial(self._advance, thread_id))

    def _advance(self, thread_id: str) -> None:
        with ExitStack() as cleanup:
            if self.stopping.is_set():
                self._wake(thread_id)
            elif lease := self._acquire(thread_id, cleanup):
                with log_context(lease.journal), alerts_to(self._alerts.send):
                    self._run_leased(lease)

    def _acquire(self, thread_id: str, cleanup: ExitStack) -> Lease | None:
        def admit(deaths: int) -> bool:
            if deaths < _SUSPECT_AFTER_DEATHS:
                return True
            if admitted := self._quarantine.acquire(blocking=False):
                cleanup.callback(self._quarantine.release)
            return admitted

        heartbeat = self._heartbeat
        try:
            return leases.acquire(self._database, thread_id, heartbeat.id, heartbeat.lease, admit)
        except (NeedsNewerVersion, NoSuchThread, StoreUnavailable) as error:
            log.info("Leaving %s for now. %s", thread_id, error, extra={"thread_id": thread_id})
            return None

    def _run_leased(self, lease: Lease) -> None:
        thread_id = lease.journal.thread_id
        try:
            try:
                self._work(lease)
            except (ModelUnavailable, LookupFailed) as error:
                self._park(lease, error)
            except ToolsAbsent as error:
                note_wait(lease.journal, error)  # However long it lasts, it never gives up.
                _with_retries(
                    lease.release, self._database.clock() + self._heartbeat.lease, "parked"
                )
            except NeedsNewerVersion as error:
                log.info("Leaving %s to another process. %s", thread_id, error)
                _with_retries(lease.release, lease.was_due)
        except LeaseLost:
            self._save_result(lease)
        except Exception:  # Its lease runs out, and the sweep brings it back.
            log.exception("Advancing %s failed", thread_id)  # Here, its secrets are masked.
            self._save_result(lease)

    def _save_result(self, lease: Lease) -> None:
        """Records a tool's uncommitted result. Its effect has happened, whatever failed later."""
        if result := lease.unrecorded_result():
            self._report_late(lease.journal.thread_id, result)

    def _work(self, lease: Lease) -> None:
        journal, catalog = lease.journal, self._catalog.for_thread(lease.journal.state)
        planner = Planner(journal, catalog, self._heartbeat.known_elsewhere)
        report_late = partial(self._report_late, journal.thread_id)
        while not self.stopping.is_set():
            work = _with_retries(lease.next_work, partial(plan_or_save, planner, journal))
            if work is None:
                return
            if isinstance(work, OnlySave):
                continue
            with self._observer.working(journal, work):
                perform(journal, catalog, work, self._model, report_late)
        _with_retries(lease.release, self._database.clock())
        self._wake(journal.thread_id)

    def _park(self, lease: Lease, error: Unavailable) -> None:
        journal = lease.journal
        tries = len(journal.state.info.parked) + 1
        backoff = min(2 ** (tries - 1), _LONGEST_DELAY) * random.uniform(1, 1.25)
        delay = max(backoff, min(error.retry_after, _LONGEST_RETRY_AFTER))
        until = journal.clock() + timedelta(seconds=delay)
        if tries < MODEL_TRIES:
            journal.record(e.Parked(until=until, why=str(error)))
        else:
            journal.record(e.Failed(why=f"It gave up after {tries} tries. {error}"))
        _with_retries(lease.release, until, "parked")

    def _report_late(self, thread_id: str, result: e.ReturnedLate) -> None:
        _with_retries(actions.record_late, self._database, thread_id, result)
        self._wake(thread_id)
