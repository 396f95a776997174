"""One page of what waits for a person.

Summaries say what may be theirs, and are what is filtered and counted. Only the threads on the
page are loaded, and `check_entitled` has the last word on each of them.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from math import ceil

from signoff.agents.approvals.decisions import VERDICTS
from signoff.agents.approvals.entitlements import check_entitled
from signoff.agents.errors import LookupFailed, Refused
from signoff.agents.user_code.calls import in_thread
from signoff.bot.app.actor import Deployment
from signoff.bot.views.calls.batches import card_view
from signoff.bot.views.inbox import FILTERS, PART, Gap, InboxQuery, WaitingItem, WaitingPage
from signoff.store.database.tables import ADMINS
from signoff.store.database.unreadable import Skipped, describe_skipped, skip_if_unreadable
from signoff.store.derived.summaries import Summary
from signoff.store.threads import absences, inbox, journals, summaries
from signoff.store.threads.journals import StoredThread

PAGE_SIZE = 10
MOST_WAITS = 10_000
AT_A_GLANCE = 300  # For the plain first page, which then costs the same however many wait.
MOST_SUMMARIZED = 200  # Threads, by one request. Workers do the rest in the background.
_SUMMARIZING_SECONDS = 1
_MOST_PAGES_SKIPPED = 10


@dataclass
class _Candidate:
    """A card that the record says is this person's."""

    thread_id: str
    wait_ids: list[str] = field(default_factory=list)
    values: dict[str, set[str]] = field(default_factory=dict)  # By filter. Empty without a summary.

    def add(self, wait_id: str, summary: Summary | None) -> None:
        self.wait_ids.append(wait_id)
        if summary is None:
            return
        values: dict[str, list[str | None]] = {
            "tool": [summary.tool],
            "agent": list(summary.path),
            "requester": [summary.requester],
            "risk": [summary.risk],
            "kind": [summary.kind, summary.batch and "batch"],
        }
        for name in FILTERS:
            self.values.setdefault(name, set()).update(filter(None, values[name]))

    def passes(self, name: str, wanted: str) -> bool:
        values = self.values.get(name, ())
        if wanted.startswith(PART):
            return any(wanted[1:].lower() in each.lower() for each in values)
        return wanted in values


class WaitingList:
    """Reads one person's list, once, and notes what it has to leave out."""

    def __init__(self, deployment: Deployment, user: str) -> None:
        self._database, self._catalog, self._user = deployment.database, deployment.catalog, user
        self._skipped: Skipped = {}
        self._gaps: list[Gap] = []
        # Each is asked once, since a failure may take seconds, and the directory keeps none.
        self._is_in = cache(self._look_up)
        self.is_admin = False
        try:
            self.is_admin = self._catalog.is_admin(user)
        except LookupFailed:
            self._gaps.append(Gap("lookup_failed"))

    def page(self, query: InboxQuery) -> WaitingPage:
        candidates, filters = self._candidates(query), query.filters
        choices: dict[str, Counter[str]] = {name: Counter() for name in FILTERS}
        matching = []
        for each in candidates:
            failed = {name for name, wanted in filters.items() if not each.passes(name, wanted)}
            if not failed:
                matching.append(each)
            for name, values in each.values.items():
                if failed <= {name}:
                    choices[name].update(values)
        pages = max(ceil(len(matching) / PAGE_SIZE), 1)
        first, left_out = min(query.page, pages), 0
        for number in range(first, min(first + _MOST_PAGES_SKIPPED, pages) + 1):
            listed = matching[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
            items = self._judged(listed)
            left_out += len(listed) - len(items)
            if items or Gap("lookup_failed") in self._gaps:
                break
        if pages == 1:  # Each has been judged, so the counts can be exact.
            counts = len(items), len(candidates) - left_out
        else:
            counts = len(matching), len(candidates)
            if left_out:
                self._gaps.append(Gap("not_theirs", f"{left_out:,}"))
        if self._skipped:
            self._gaps.append(Gap("unreadable", describe_skipped(self._skipped)))
        menus = {name: dict(counted) for name, counted in choices.items()}
        gaps = list(dict.fromkeys(self._gaps))
        return WaitingPage(query._replace(page=number), items, pages, *counts, menus, gaps)

    def rows(self) -> list[inbox.OpenWait]:
        """What the list is made from, as it is stored."""
        return list(islice(inbox.waiting_for(self._database, self._people_by_owner()), MOST_WAITS))

    def _candidates(self, query: InboxQuery) -> list[_Candidate]:
        people, is_glance = self._people_by_owner(), query.page == 1 and not query.filters
        found = inbox.waiting_for(self._database, people, newest_first=query.newest_first)
        cards: dict[tuple[str, str], _Candidate] = {}
        for count, (wait, summary) in enumerate(self._with_summaries(found)):
            has_enough = is_glance and count >= AT_A_GLANCE and len(cards) > PAGE_SIZE
            if has_enough or count == MOST_WAITS:
                self._gaps.append(Gap("at_a_glance" if has_enough else "too_many", f"{count:,}"))
                break
            through = {person for owner in wait.owners for person in people[owner]}
            if summary is None or any(self._may_answer(summary, each) for each in through):
                key = wait.thread_id, (summary and summary.batch) or wait.id
                cards.setdefault(key, _Candidate(wait.thread_id)).add(wait.id, summary)
        if unsorted := sum(not each.values for each in cards.values()):
            self._gaps.append(Gap("unsorted", f"{unsorted:,}"))
        return list(cards.values())

    def _people_by_owner(self) -> dict[str, list[str]]:
        """The inboxes to read, and whose each is: the user's, or someone's who is away."""
        database, directory = self._database, self._catalog.directory
        away = [each.person for each in absences.current(database) if each.delegate == self._user]
        people = [self._user, *away]
        groups = filter(directory.is_group, inbox.owners_starting_with(database, "S"))
        owners = {each: [it for it in people if self._is_in(it, each)] for each in groups}
        owners |= {each: [each] for each in people}
        if self.is_admin:
            owners[ADMINS] = [ADMINS]
        return {owner: whose for owner, whose in owners.items() if whose}

    def _with_summaries(
        self, waits: Iterator[inbox.OpenWait]
    ) -> Iterator[tuple[inbox.OpenWait, Summary | None]]:
        """Leaves out the waits that turn out to be over, or unreadable."""
        written: dict[str, dict[str, Summary]] = {}
        deadline = time.monotonic() + _SUMMARIZING_SECONDS
        for wait in waits:
            summary, thread_id = summaries.opened(self._database, wait.summary), wait.thread_id
            has_room = len(written) < MOST_SUMMARIZED and time.monotonic() < deadline
            if summary is None and thread_id not in written and has_room:
                written[thread_id] = {}
                with skip_if_unreadable(thread_id, self._skipped):
                    written[thread_id] = summaries.write(self._database, thread_id)
            if thread_id not in written:
                yield wait, summary
            elif wait.id in written[thread_id]:
                yield wait, written[thread_id][wait.id]

    def _may_answer(self, summary: Summary, through: str) -> bool:
        user = self._user
        if not summary.is_for_people or user in summary.have_voted or through in summary.have_voted:
            return False
        if through == ADMINS:
            return True
        if through != user and (not summary.allow_delegation or user == summary.requester):
            return False
        return not any(self._is_in(it, each) for it in {user, through} for each in summary.barred)

    def _look_up(self, person: str, user_or_group: str) -> bool:
        directory = self._catalog.directory
        if not directory.is_group(user_or_group):
            return person == user_or_group
        try:
            return directory.admits(person, [user_or_group]) is not None
        except LookupFailed:
            self._gaps.append(Gap("lookup_failed"))
            return False

    def _judged(self, candidates: list[_Candidate]) -> list[WaitingItem]:
        """All at once, since each may ask a slow function, and a command has three seconds."""
        outcomes = []
        for each in candidates:
            with skip_if_unreadable(each.thread_id, self._skipped):
                thread = journals.load(self._database, each.thread_id, live=True)
                outcomes.append((each.thread_id, in_thread(partial(self._item, thread, each))))
        items: dict[tuple[str, str], WaitingItem] = {}
        for thread_id, outcome in outcomes:
            try:
                with skip_if_unreadable(thread_id, self._skipped):
                    items |= {(thread_id, card): item for card, item in outcome.result().items()}
            except LookupFailed:
                self._gaps.append(Gap("lookup_failed"))
        return list(items.values())

    def _item(self, thread: StoredThread, candidate: _Candidate) -> dict[str, WaitingItem]:
        """The candidate's item under its card's id, if the user can answer any of its waits."""
        user, catalog = self._user, self._catalog
        for wait in map(thread.state.waits.__getitem__, candidate.wait_ids):
            if wait.resolution or not wait.is_for_people:
                continue
            with suppress(Refused):
                verdict = VERDICTS[wait.terms.kind][-1]
                away = check_entitled(thread.journal, catalog, wait, user, verdict).on_behalf_of
                if wait.have_voted.isdisjoint([user, away]):
                    card = card_view(thread, wait.card, catalog.admins)
                    return {wait.card: WaitingItem(card, wait.opened_at, away)}
        return {}
