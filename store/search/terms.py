"""The terms that a thread is found by, and their digests, which are all that is stored."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from hashlib import blake2b
from itertools import pairwise, product
from typing import Any

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.agents.schemas.masking import MASK, Masker
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import ThreadRow
from signoff.store.search.words import Phrase, folded, words_in
from signoff.store.threads.requests import Filters

MAX_WORDS_OF_VALUE = 5_000  # Different ones.
MAX_WORDS = 20_000
MAX_CHARS = 1_000_000
MAX_PAIRS = 5_000
CUT = "mark:cut"  # The thread has more text than is indexed.
UNPAIRED = "mark:unpaired"  # It has too many pairs of words, so only its journal shows a phrase.
NO_KEY = ""
_APPROVAL_STATES: dict[e.Verdict, str] = {
    "approve": "approved",
    "reject": "rejected",
    "respond": "responded",
    "expired": "expired",
    "withdrawn": "cancelled",
}


def keys_of(cipher: Cipher) -> dict[str, bytes]:
    """The keys that terms may be under, by id. New ones go under the first."""
    return {**cipher.derived_keys("search"), NO_KEY: b""}


def digest(term: str, key: bytes) -> int:
    # Agents' names are stored in the clear anyway, and so still find a thread whose key is lost.
    key = b"" if term.startswith(("agent:", "mark:")) else key
    hashed = blake2b(term.encode(errors="replace"), key=key, digest_size=8)
    return int.from_bytes(hashed.digest(), signed=True)


def _named(kind: str, *names: str | None) -> str:
    return f"{kind}:{':'.join(name or '' for name in names)}".casefold()


def of_filters(filters: Filters) -> list[str]:
    """The terms that a thread must have, apart from its words."""
    wanted = {
        "agent": [filters.agent],
        "owner": [filters.owner],
        "step": [filters.step],
        "handoff": [filters.handed_from, filters.handed_to],
        "call": [filters.tool, filters.approval, filters.approver],
    }
    return [_named(kind, *names) for kind, names in wanted.items() if any(names)]


def of_phrase(phrase: Phrase) -> list[str]:
    return list(map(" ".join, pairwise(phrase))) or list(phrase)


def of_row(row: ThreadRow) -> set[str]:
    """What is known of a thread without reading its journal."""
    return {_named("agent", row.agent), *([_named("step", row.step)] if row.step else [])}


class Contents:
    """A thread's terms, and its words in their order. No secret is among them."""

    def __init__(self, row: ThreadRow, journal: Journal) -> None:
        state = journal.state
        self._words: set[str] = set()
        self._runs: list[list[str]] = []
        self._is_cut, self._chars_left = False, MAX_CHARS
        self._masker = state.masker
        # A secret in another case would have the same digest.
        secrets = state.info.valid_secrets + state.info.stray_secrets
        self._folded_masker = Masker(map(folded, secrets))
        if not state.info.erased:
            for text in dict.fromkeys(_said(journal)):
                self._add(text, MAX_WORDS)
            # Short ones first, so that a file doesn't crowd out the name beside it.
            for text in sorted(dict.fromkeys(_texts(list(_values(journal)))), key=len):
                self._add(text, MAX_WORDS_OF_VALUE)
        pairs = {" ".join(pair) for run in self._runs for pair in pairwise(run)}
        self.terms = {*of_row(row), *_names(journal), *self._words}
        self.terms |= pairs if len(pairs) <= MAX_PAIRS else {UNPAIRED}
        self.terms |= {CUT} if self._is_cut else set()

    def _add(self, text: str, most_words: int) -> None:
        if len(text) > self._chars_left:
            self._is_cut = True
            return
        self._chars_left -= len(text)
        limit = min(len(self._words) + most_words, MAX_WORDS)
        for part in self._folded_masker.text(folded(self._masker.text(text))).split(MASK):
            self._runs.append(run := [])
            for word, numbers in words_in(part):
                if len(self._words) >= limit and word not in self._words:
                    self._is_cut = True
                    return
                self._words.update([word], numbers)
                run.append(word)

    def has(self, phrase: Phrase) -> bool:
        if len(phrase) == 1:
            return phrase[0] in self._words
        wanted = f" {' '.join(phrase)} "
        return any(wanted in f" {' '.join(run)} " for run in self._runs)


def _said(journal: Journal) -> Iterator[str]:
    """The requester's words, and the references that others know the thread by."""
    if asked := journal.state.info.asked:
        yield asked.action
    for entry in journal.entries:
        match entry:
            case e.Requested(text=text) | e.Wrote(text=text):
                yield text
            case e.Decided(verdict="answer"):
                yield entry.reason
            case e.Returned(wish=e.PendingChanges(references=references)):
                yield from references
            case e.Signalled():
                yield entry.key


def _values(journal: Journal) -> Iterator[Any]:
    """The values of arguments, before and after edits, and of state, signals and receipts."""
    state = journal.state
    for call in state.calls.values():
        if _has_known_secrets(state, call):
            yield from call.shown_arguments.values()
    for entry in journal.entries:
        match entry:
            case e.Paused():
                yield from entry.wait.arguments.values()
            case (
                e.Changed(values=data) | e.Forked(values=data) | e.Signalled(data=data, refused="")
            ):
                yield from data.values()
            case e.HandedOff(receipt=e.Receipt() as receipt):
                yield receipt.context, receipt.span_id, *receipt.state_delta.values()
                yield from (effect.operation_key for effect in receipt.effects)


def _has_known_secrets(state: State, call: Call) -> bool:
    """Whether a tool's schema has passed its arguments. Otherwise any of them may be a secret."""
    progress, is_a_programs = call.progress, state.info.asked or state.info.client_call
    is_settled = progress.result is not None and progress.result.outcome in ("ok", "rejected")
    return bool(progress.waits or progress.attempts or call.frame or is_settled or is_a_programs)


def _texts(value: Any) -> Iterator[str]:
    match value:
        case str():
            yield value
        case bool() | None:
            pass
        case int() | float():
            yield str(value) if "e" not in str(value) else f"{Decimal(str(value)):f}"
        case dict():
            yield from _texts(list(value.items()))
        case list() | tuple():
            for item in value:
                yield from _texts(item)


def _names(journal: Journal) -> Iterator[str]:
    """The terms that filters ask for. Those of one call or handoff come in every combination."""
    state, owner = journal.state, journal.state.info.first_owner
    for entry in journal.entries:
        if isinstance(entry, e.HandedOff):
            yield _named("agent", entry.to)
            yield from _combined("handoff", [owner], [entry.to])
            owner = entry.to
    yield _named("owner", owner)
    for call in state.calls.values():
        yield from _combined("call", [call.name], approval_states(call), approvers_of(state, call))


def _combined(kind: str, *choices: Iterable[str]) -> Iterator[str]:
    combinations = product(*(["", *each] for each in choices))
    return (_named(kind, *names) for names in combinations if any(names))


def approval_states(call: Call) -> list[str]:
    """How its approval stands, and then "edited" if it was. A call without one has none."""
    if not call.approvals:
        return []
    last = call.approvals[-1].resolution
    was_edited = any(each.arguments is not None for each in call.decisions)
    now = _APPROVAL_STATES.get(last.verdict, "cancelled") if last else "pending"
    return [now, "edited"] if was_edited else [now]


def approvers_of(state: State, call: Call) -> set[str]:
    """Those who voted on a call or decided it, and the users and groups whom it still awaits."""
    people: set[str | None] = set()
    for wait in call.approvals:
        people.update(wait.have_voted)
        if wait.resolution is None:
            people.update(state.awaited_from(wait))
        elif wait.resolution.verdict != "withdrawn":
            people.update([wait.resolution.by, wait.resolution.on_behalf_of])
    return set(filter(None, people))
