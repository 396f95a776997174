"""Looking threads up and listing them. Admins and auditors see all, and other people their own."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.references import find_thread_id
from signoff.bot.config.slash_command import slash
from signoff.bot.views import export
from signoff.bot.views.scenario import as_scenario
from signoff.bot.views.threads import ThreadList, ThreadSummary, ThreadView
from signoff.bot.views.timeline import ThreadHistory, as_of, people_in, timeline
from signoff.store.threads import journals, lookup
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import Filters, NoSuchThread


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
    return ThreadHistory(view, timeline(thread), at, deployment.is_admin(actor), people_in(thread))


def export_thread(
    deployment: Deployment, actor: Actor, reference: str, at: int | None
) -> dict[str, Any]:
    return export.export(as_of(find_thread(deployment, actor, reference, to_read=True), at))


def export_scenario(deployment: Deployment, actor: Actor, reference: str) -> str:
    return as_scenario(find_thread(deployment, actor, reference, to_read=True))


def list_threads(
    deployment: Deployment, actor: Actor, filters: Filters, page: int = 1, size: int = 10
) -> ThreadList:
    if not deployment.sees_all(actor):
        actor.require("person")
        if filters.requester not in (None, actor.id):
            raise Refused("Only admins can see other people's threads.")
        filters = replace(filters, requester=actor.id)
    found = lookup.list_threads(deployment.database, filters, page, size)
    return ThreadList(list(map(ThreadSummary.of_row, found.threads)), filters, page, found.has_more)


def threads_at(
    deployment: Deployment, actor: Actor, channel: str, *posted_ids: str
) -> list[ThreadSummary]:
    """The threads that a Slack message or its parent is in, of those that the actor may see."""
    actor.require("person")
    found = lookup.threads_of_message(deployment.database, channel, list(posted_ids))
    rows = lookup.rows_of(deployment.database, found)
    if any(row.requester != actor.id for row in rows) and not deployment.sees_all(actor):
        rows = [row for row in rows if row.requester == actor.id]
    return list(map(ThreadSummary.of_row, rows))
