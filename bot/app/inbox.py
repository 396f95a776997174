"""A person's inbox."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from signoff.agents.approvals.decisions import VERDICTS, check_entitled
from signoff.agents.errors import LookupFailed, Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.cards import CardView
from signoff.bot.views.inbox import Gap, Inbox, StuckThread
from signoff.bot.views.threads import ThreadSummary, ThreadView
from signoff.store.database.tables import ADMINS
from signoff.store.database.unreadable import Skipped, describe_skipped, skip_if_unreadable
from signoff.store.threads import inbox, journals, lookup
from signoff.store.threads.requests import Filters

_MOST_LOOKED_AT = 200
_MOST_THREADS = 5


def read_inbox(deployment: Deployment, actor: Actor) -> Inbox:
    actor.require("person")
    try:
        is_admin, is_incomplete = deployment.is_admin(actor), False
    except LookupFailed:
        is_admin, is_incomplete = False, True
    own = lookup.list_threads(deployment.database, Filters(requester=actor.id), size=_MOST_THREADS)
    return Inbox(
        waiting=_waiting(deployment, actor.id, is_admin),
        stuck=_stuck(deployment) if is_admin else None,
        own=list(map(ThreadSummary.of_row, own.threads)),
        is_incomplete=is_incomplete,
    )


def _waiting(deployment: Deployment, user: str, is_admin: bool) -> Iterator[CardView | Gap]:
    database, directory = deployment.database, deployment.catalog.directory
    owners, is_incomplete = [user, ADMINS] if is_admin else [user], False
    for group in filter(directory.is_group, inbox.owners_starting_with(database, "S")):
        try:
            if user in directory.members(group):
                owners.append(group)
        except LookupFailed:
            is_incomplete = True
    waiting = inbox.waiting_for(database, owners)
    skipped: Skipped = {}
    for thread_id, wait_id in islice(waiting, _MOST_LOOKED_AT):
        try:
            with skip_if_unreadable(thread_id, skipped), suppress(Refused):
                yield from _card_if_open_to(user, deployment, thread_id, wait_id)
        except LookupFailed:
            is_incomplete = True
    if skipped:
        yield Gap("unreadable", describe_skipped(skipped))
    if is_incomplete:
        yield Gap("lookup_failed")
    elif next(waiting, None):
        yield Gap("more_cards")


def _card_if_open_to(
    user: str, deployment: Deployment, thread_id: str, wait_id: str
) -> Iterator[CardView]:
    thread, catalog = journals.load(deployment.database, thread_id), deployment.catalog
    wait = thread.state.waits[wait_id]
    if wait.is_for_people and not wait.resolution and user not in wait.voters:
        check_entitled(thread.journal, catalog, wait, user, VERDICTS[wait.terms.kind][-1])
        yield CardView.of(thread, wait, catalog.admins)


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
