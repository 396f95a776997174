"""A person's inbox."""

from collections.abc import Iterator
from itertools import chain

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.waiting import WaitingList
from signoff.bot.views.calls.batches import card_view
from signoff.bot.views.inbox import Gap, Inbox, InboxQuery, Review, StuckThread
from signoff.bot.views.threads import ThreadSummary, ThreadView
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.threads import actions, inbox, journals, lookup
from signoff.store.threads.requests import Filters, WaitRef

_MOST_THREADS = 5


def read_inbox(deployment: Deployment, actor: Actor, query: InboxQuery | None = None) -> Inbox:
    actor.require("person")
    waiting = WaitingList(deployment, actor.id)
    own = lookup.list_threads(deployment.database, Filters(requester=actor.id), size=_MOST_THREADS)
    return Inbox(
        waiting=waiting.page(query or InboxQuery()),
        stuck=_stuck(deployment) if waiting.is_admin else None,
        own=list(map(ThreadSummary.of_row, own.threads)),
    )


def stored_rows(deployment: Deployment, actor: Actor) -> list[object]:
    """The rows behind an inbox, only to be compared. It loads no thread and asks no policy."""
    actor.require("person")
    database, waiting = deployment.database, WaitingList(deployment, actor.id)
    threads = lookup.list_threads(database, Filters(requester=actor.id), size=_MOST_THREADS).threads
    if waiting.is_admin:
        threads += chain(*inbox.failed_and_stuck(database, _MOST_THREADS + 1))
    return [*waiting.rows(), *((row.id, row.status, row.length, row.link) for row in threads)]


def review(deployment: Deployment, actor: Actor, ref: WaitRef) -> Review:
    """A card or a batch, open or decided, for any member who can see its button."""
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id, live=True)
    still_open = [wait for wait in actions.find_waits(thread, ref) if not wait.resolution]
    has_voted = bool(still_open) and all(actor.id in wait.have_voted for wait in still_open)
    return Review(card_view(thread, ref.wait_id, deployment.catalog.admins), has_voted)


def _stuck(deployment: Deployment) -> Iterator[StuckThread | Gap]:
    database = deployment.database
    kinds = inbox.failed_and_stuck(database, _MOST_THREADS + 1)
    shown = [row for rows in kinds for row in rows[:_MOST_THREADS]]
    skipped: Skipped = {}
    for row in lookup.with_titles(database, shown):
        view = None
        with skip_if_unreadable(row.id, skipped):
            view = ThreadView.of(journals.load(database, row.id), deployment.catalog.admins)
        yield StuckThread(ThreadSummary.of_row(row), view, skipped.get(row.id, ""))
    if len(shown) < sum(map(len, kinds)):
        yield Gap("more_threads")
