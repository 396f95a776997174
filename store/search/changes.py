"""Works out what to write to the index for a thread: all its digests, or those of what is new."""

from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel

from signoff.agents.journal.journal import Journal
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import ThreadRow
from signoff.store.search import terms
from signoff.store.search.terms import Contents, Extent

SHORTEST = 32  # A journal of fewer entries is as quick to index whole.


class Bookmark(BaseModel):
    """Where a thread's indexing can go on from. Like the index, it holds no word."""

    key_id: str
    extent: Extent
    lasting: set[int]  # The digests of the names that it will always have,
    passing: set[int]  # and of the others.


class Change(NamedTuple):
    row: ThreadRow
    digests: set[int]
    is_readable: bool = True
    bookmark: str | None = None
    since: int | None = None  # The length that it adds to. With None, the digests replace all.
    dropped: frozenset[int] = frozenset()


def of_row(cipher: Cipher, row: ThreadRow) -> Change:
    """For a thread whose journal can't be read."""
    return Change(row, _digests(cipher, terms.of_row(row)), is_readable=False)


def bookmark_at(indexed: int, stored: str | None) -> Bookmark | None:
    """A stored bookmark, unless it is damaged or the index has moved without it."""
    with suppress(ValueError):
        if stored and (found := Bookmark.model_validate_json(stored)).extent.length == indexed:
            return found
    return None


def of_journal(cipher: Cipher, row: ThreadRow, journal: Journal, before: Bookmark | None) -> Change:
    key_id, added = next(iter(terms.keys_of(cipher))), None
    if before and before.key_id == key_id:
        added = Contents.added(row, journal, before.extent)
    contents, before = (added, before) if added else (Contents(row, journal), None)
    change = Change(row, _digests(cipher, contents.terms))
    if not before and (row.length < SHORTEST or contents.extent.is_full):
        return change
    lasting = _digests(cipher, contents.lasting_names) | (before.lasting if before else set())
    passing = _digests(cipher, contents.passing_names) - lasting
    after = Bookmark(key_id=key_id, extent=contents.extent, lasting=lasting, passing=passing)
    change = change._replace(bookmark=after.model_dump_json())
    if not before:
        return change
    dropped = frozenset(before.passing - passing - lasting)
    return change._replace(since=before.extent.length, dropped=dropped)


def _digests(cipher: Cipher, found: set[str]) -> set[int]:
    key = next(iter(terms.keys_of(cipher).values()))
    return {terms.digest(term, key) for term in found}
