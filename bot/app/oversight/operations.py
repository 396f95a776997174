"""Reading how the deployment is doing, which is for admins and auditors."""

from collections.abc import Sequence
from typing import TypeVar

from signoff.agents.errors import Refused
from signoff.bot.app import grants
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.grants import GrantView
from signoff.bot.views.oversight import operations as views
from signoff.bot.views.oversight.operations import LogLine, Paged, Trouble
from signoff.bot.views.threads import ThreadSummary
from signoff.store import tokens
from signoff.store.database.database import Database
from signoff.store.database.tables import ThreadRow
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.operations import health, operator_log, pauses, thread_counts, troubled_threads
from signoff.store.operations.troubled_threads import Stuck
from signoff.store.threads import journals, lookup

T = TypeVar("T")
PAGE_SIZE = 25
THREADS_A_PAGE = 10  # Each one's journal is read, to say why it is listed.
_MOST_PROCESSES = 100
_MOST_FAILED = 999


def read_health(deployment: Deployment, actor: Actor) -> views.Health:
    """It reads no journal."""
    database = _database(deployment, actor)
    leases, ours = health.leases_by_process(database), set(deployment.catalog.definitions())
    rows, now = health.processes(database, _MOST_PROCESSES + 1), database.clock()
    processes = [views.ProcessView.of(row, now, leases, ours) for row in rows[:_MOST_PROCESSES]]
    processes.sort(key=lambda each: (not each.is_alive, not each.is_worker, each.id))
    due, first_due_at = health.due_threads(database)
    failed = troubled_threads.count_failed(database, _MOST_FAILED + 1)
    return views.Health(
        alarms=list(map(views.alarm_in_words, health.open_alarms(database))),
        pauses=[_pause(database, scope) for scope in pauses.current(database)],
        processes=Paged(processes, 1, len(rows) > _MOST_PROCESSES),
        workers=health.live_workers(database),
        open_threads=thread_counts.open_threads(database),
        due=due,
        first_due_at=first_due_at,
        outbox=health.owed_messages(database),
        stuck=troubled_threads.count_stuck(database),
        failed=min(failed, _MOST_FAILED),
        has_more_failed=failed > _MOST_FAILED,
    )


def _pause(database: Database, scope: str) -> views.PauseView:
    record = pauses.record_of(database, scope)
    return views.PauseView(scope, LogLine.of(record) if record else None)


def list_stuck(deployment: Deployment, actor: Actor, page: int) -> Paged[Trouble]:
    database = _database(deployment, actor)
    found = troubled_threads.stuck(database, (page - 1) * THREADS_A_PAGE, THREADS_A_PAGE + 1)
    return _troubles(database, found, page)


def list_failed(deployment: Deployment, actor: Actor, page: int) -> Paged[Trouble]:
    database = _database(deployment, actor)
    rows = troubled_threads.failed(database, (page - 1) * THREADS_A_PAGE, THREADS_A_PAGE + 1)
    return _troubles(database, [(row, None) for row in rows], page)


def _troubles(
    database: Database, found: Sequence[tuple[ThreadRow, Stuck | None]], page: int
) -> Paged[Trouble]:
    troubles = []
    for row, cause in found[:THREADS_A_PAGE]:
        skipped: Skipped = {}
        with skip_if_unreadable(row.id, skipped):
            why = views.why_troubled(journals.load(database, row.id), cause)
        summary = ThreadSummary.of_row(lookup.with_titles(database, [row])[0])
        next_try = row.due_at if cause == "parked" else None
        troubles.append(Trouble(summary, row.updated_at, skipped.get(row.id) or why, next_try))
    return Paged(troubles, page, len(found) > THREADS_A_PAGE)


def list_grants(deployment: Deployment, actor: Actor, page: int) -> Paged[tuple[GrantView, bool]]:
    """Each with whether the actor may revoke it."""
    _database(deployment, actor)
    found = grants.list_grants(deployment, actor, page, PAGE_SIZE)
    is_admin = deployment.is_admin(actor)
    rights = [(it, is_admin or actor.id in (it.giver, it.requester)) for it in found.grants]
    return Paged(rights, page, found.has_more)


def list_tokens(deployment: Deployment, actor: Actor, page: int) -> Paged[tokens.Token]:
    """Those that work come first, and then the newest. A `Token` holds no secret and no digest."""
    every = reversed(tokens.every(_database(deployment, actor)))
    ordered = sorted(every, key=lambda token: token.standing != "active")
    return _paged(ordered[(page - 1) * PAGE_SIZE :], page)


def read_log(deployment: Deployment, actor: Actor, page: int) -> Paged[LogLine]:
    rows = operator_log.latest(_database(deployment, actor), PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
    return _paged(list(map(LogLine.of, rows)), page)


def _paged(from_its_start: list[T], page: int) -> Paged[T]:
    return Paged(from_its_start[:PAGE_SIZE], page, len(from_its_start) > PAGE_SIZE)


def _database(deployment: Deployment, actor: Actor) -> Database:
    """Refuses all but admins and auditors."""
    if not deployment.sees_all(actor):
        raise Refused("Only admins and auditors can see the deployment's operations.")
    return deployment.database
