"""Looking threads up and listing them. Admins and auditors see all, and other people their own."""

from contextlib import suppress
from dataclasses import replace

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.references import checked_filters, find_thread_id, threads_referred_to
from signoff.bot.config.slash_command import slash
from signoff.bot.views.threads import ThreadList, ThreadSummary, ThreadView
from signoff.bot.views.timeline import ThreadHistory, as_of, people_in, timeline
from signoff.store.database.database import Database
from signoff.store.database.tables import ThreadRow
from signoff.store.search import results
from signoff.store.threads import journals, lookup
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.lookup import Scope
from signoff.store.threads.requests import Filters, NoSuchThread

_LAST_PAGE = 10**6
_NOTES: dict[results.Gap, str] = {
    "behind": "The search index is still catching up, so some threads may be missing.",
    "unreadable": "Some threads can't be read, as when their key is missing, so weren't searched.",
    "cut": "Some threads have values so long that only their start was searched.",
    "unchecked": "Some of these may have the words in another order. Add a word to narrow it down.",
    "stopped": (
        "Each part of this search is common, but they seldom go together, so older threads "
        'weren\'t searched. Give a start date ("since") to search back to that day.'
    ),
}


def find_thread(
    deployment: Deployment, actor: Actor, reference: str, *, to_read: bool = False
) -> StoredThread:
    """The thread behind an id or a link, unmasked, so it is only for other use cases.

    Auditors find other people's only `to_read`.
    """
    database = deployment.database
    thread_id = find_thread_id(database, reference) or f"at {reference}"
    if actor.kind == "operator":
        return journals.load(database, thread_id)
    actor.require("person")
    with suppress(NoSuchThread):  # Someone else's gets the same answer as one that doesn't exist.
        thread = journals.load(database, thread_id)
        if actor.id == thread.row.requester or deployment.is_admin(actor):
            return thread
        if deployment.sees_all(actor):
            if to_read:
                return thread
            raise Refused("Auditors can read other people's threads, but not act on them.")
    raise Refused(
        "I can't find that thread among those you may see: admins see all, and others their own. "
        f"`{slash()} threads` lists them."
    )


def look_up(
    deployment: Deployment, actor: Actor, reference: str, at: int | None = None
) -> ThreadHistory:
    thread = as_of(find_thread(deployment, actor, reference, to_read=True), at)
    view = ThreadView.of(thread, deployment.catalog.admins)
    is_admin = deployment.is_admin(actor)
    if not (is_admin or actor.id == view.requester):  # An auditor.
        view = replace(view, can_cancel=False)
    return ThreadHistory(view, timeline(thread), at, is_admin, people_in(thread))


def list_threads(
    deployment: Deployment, actor: Actor, filters: Filters, page: int = 1, size: int = 10
) -> ThreadList:
    """Takes filters as they were typed, and returns them as they were understood."""
    filters = checked_filters(filters, actor)
    if not deployment.sees_all(actor):
        actor.require("person")
        if filters.requester not in (None, actor.id):
            raise Refused("Only admins can see other people's threads.")
        filters = replace(filters, requester=actor.id)
    # A person reads the note on a search that stopped early. A program may not.
    may_stop = actor.kind == "person"
    return list_in(deployment.database, filters, Scope.of(filters), page, size, may_stop=may_stop)


def list_in(
    database: Database,
    filters: Filters,
    scope: Scope,
    page: int,
    size: int,
    *,
    may_stop: bool = False,
) -> ThreadList:
    """For use cases, which have checked the filters and put the actor's rights in the scope."""
    if not 1 <= page <= _LAST_PAGE:
        raise Refused(f"The page must be a number from 1 to {_LAST_PAGE:,}.")
    referred_to = threads_referred_to(database, filters.text) if filters.text else []
    found = results.find(database, filters, scope, page, size, referred_to, may_stop=may_stop)
    notes = tuple(_NOTES[gap] for gap in found.gaps)
    return ThreadList(_summaries(database, found.threads), filters, page, found.has_more, notes)


def _summaries(database: Database, rows: list[ThreadRow]) -> list[ThreadSummary]:
    owners = lookup.owners_of(database, rows)
    return [ThreadSummary.of_row(row, owners[row.id]) for row in rows]


def threads_at(
    deployment: Deployment, actor: Actor, channel: str, *posted_ids: str
) -> list[ThreadSummary]:
    """The threads that a Slack message or its parent is in, of those that the actor may see."""
    actor.require("person")
    found = lookup.threads_of_message(deployment.database, channel, list(posted_ids))
    rows = lookup.rows_of(deployment.database, found)
    if any(row.requester != actor.id for row in rows) and not deployment.sees_all(actor):
        rows = [row for row in rows if row.requester == actor.id]
    return _summaries(deployment.database, rows)
