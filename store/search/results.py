"""One page of the threads that match a search and its filters, and what it may have missed."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from typing import Literal

from sqlalchemy import exists, func, or_, select
from sqlmodel import col

from signoff.agents.errors import NeedsNewerVersion
from signoff.store.database.database import Database
from signoff.store.database.tables import Thread, ThreadRow
from signoff.store.database.tables.search import IndexedThread
from signoff.store.search import index, intersection, terms, unindexed
from signoff.store.search.intersection import Match
from signoff.store.search.words import Phrase, phrases_in
from signoff.store.threads import journals, lookup
from signoff.store.threads.lookup import Scope
from signoff.store.threads.requests import Filters

Gap = Literal["behind", "unreadable", "cut", "unchecked", "stopped"]

_MOST_TERMS = 12  # In SQL. The journal settles the rest.
_MOST_AT_ONCE = 1000
_MOST_MISSES = 50  # Journals that are read in vain.
_KEY_ID = col(IndexedThread.key_id)


@dataclass(frozen=True)
class Results:
    threads: list[ThreadRow]
    has_more: bool
    gaps: list[Gap]


def find(
    database: Database,
    filters: Filters,
    scope: Scope,
    page: int,
    size: int,
    referred_to: Sequence[str] = (),
    *,
    may_stop: bool = False,
) -> Results:
    """Newest first. The threads that the text is a reference to count as having its words.

    With `may_stop` and no first day, it gives up on older threads after a long run without a match.
    """
    names, phrases = terms.of_filters(filters), phrases_in(filters.text or "")
    if not (names or filters.text):
        listed = lookup.list_in(database, scope, page, size)
        return Results(listed.threads, listed.has_more, [])
    # Programs and posted buttons rely on a list by agent being whole, as it was without an index.
    only_agent = filters.agent if len(names) == 1 and not filters.text else None
    search = _Search(database, scope, names, phrases, may_stop and not (only_agent or scope.since))
    enough, known = page * size + 1, list[Match]()
    if only_agent and "behind" in search.gaps:
        search.gaps.remove("behind")
        # Before the index is read, so that a thread that is indexed meanwhile is in one of the two.
        known = unindexed.of_agent(database, only_agent, scope, enough)
    found = search.matches(known, referred_to, min(enough, _MOST_AT_ONCE))
    ids = [each.id for each in islice(found, (page - 1) * size, enough)]
    if phrases and not ids and search.covers_a_cut_thread():
        search.gaps.append("cut")
    return Results(lookup.rows_of(database, ids[:size]), len(ids) > size, search.gaps)


class _Search:
    def __init__(
        self,
        database: Database,
        scope: Scope,
        names: list[str],
        phrases: list[Phrase],
        may_stop: bool,
    ) -> None:
        self._database, self._scope, self._names, self._phrases = database, scope, names, phrases
        self._misses = 0
        self._on_stop = partial(self._note, "stopped") if may_stop else None
        covered = scope._replace(after=None).conditions()
        self.gaps: list[Gap] = [] if index.catch_up_briefly(database, covered) else ["behind"]
        self._keys = self._keys_in_use()

    def _note(self, gap: Gap) -> None:
        if gap not in self.gaps:
            self.gaps.append(gap)

    def _keys_in_use(self) -> list[bytes]:
        """There are several during a rotation. It also notes threads that no key here finds."""
        keys = terms.keys_of(self._database.cipher)
        in_use: list[str] = []
        with self._database.transaction() as connection:
            first = lowest = select(func.min(_KEY_ID))
            while (key_id := connection.scalar(lowest)) is not None:
                in_use.append(key_id)
                lowest = first.where(key_id < _KEY_ID)
            lacking = [col(IndexedThread.key_id) == each for each in in_use if each not in keys]
            lacking.append(col(IndexedThread.unread_by).is_not(None))
            is_in_scope = exists().where(
                col(Thread.id) == IndexedThread.thread_id, *self._scope.conditions()
            )
            if connection.scalar(select(or_(*(exists().where(it, is_in_scope) for it in lacking)))):
                self.gaps.append("unreadable")
        return [keys[each] for each in in_use if each in keys] or [b""]

    def _digests(self, wanted: Sequence[str]) -> set[tuple[int, ...]]:
        """All of a thread's terms are under one key, so each key is a search of its own."""
        return {tuple(terms.digest(term, key) for term in wanted) for key in self._keys}

    def matches(
        self, known: list[Match], referred_to: Sequence[str], at_once: int
    ) -> Iterator[Match]:
        database, scope, phrases = self._database, self._scope, self._phrases
        paired = [*self._names, *(term for each in phrases for term in terms.of_phrase(each))]
        # Pairs prove a phrase of two words, but a longer one's could be in different places.
        is_proof = len(paired) <= _MOST_TERMS and all(len(each) <= 2 for each in phrases)
        ways = [(paired, is_proof)] if paired else []
        if any(len(each) > 1 for each in phrases):
            words = (word for each in phrases for word in each)
            ways.append(([terms.UNPAIRED, *self._names, *words], False))
        streams = [
            self._confirmed(
                intersection.matches(database, digests, scope, at_once, self._on_stop), is_proof
            )
            for wanted, is_proof in ways
            for digests in self._digests(list(dict.fromkeys(wanted))[:_MOST_TERMS])
        ]
        for digests in self._digests(self._names) if referred_to else ():
            streams.append(iter(intersection.among(database, referred_to, digests, scope)))
        merged = heapq.merge(known, *streams, reverse=True)
        return (next(same) for _, same in groupby(merged, lambda each: each.id))

    def _confirmed(self, candidates: Iterator[Match], is_proof: bool) -> Iterator[Match]:
        """A stale thread's words may since have been erased, or have turned out to be a secret."""
        for each in candidates:
            if not self._phrases or (is_proof and not each.is_stale):
                yield each
            elif self._misses < _MOST_MISSES:
                if self._journal_agrees(each.id):
                    yield each
                else:
                    self._misses += 1
            elif not each.is_stale:
                self._note("unchecked")
                yield each

    def _journal_agrees(self, thread_id: str) -> bool:
        try:
            thread = journals.load(self._database, thread_id)
        except NeedsNewerVersion:
            self._note("unreadable")
            return False
        return all(map(terms.Contents(thread.row, thread.journal).has, self._phrases))

    def covers_a_cut_thread(self) -> bool:
        cut = intersection.matches(self._database, [terms.digest(terms.CUT, b"")], self._scope, 1)
        return next(cut, None) is not None
