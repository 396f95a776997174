"""The terms that a thread is found by, and their digests, which are all that is stored."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise, product
from typing import Any, NamedTuple, Self

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.agents.schemas.masking import MASK, Masker
from signoff.store.database.cipher import Cipher, index_digest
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
    return index_digest(term, b"" if term.startswith(("agent:", "mark:")) else key)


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


class Extent(NamedTuple):
    """How much of a thread has been read. Words, pairs and characters may be counted twice."""

    length: int = 0
    secrets: int = 0
    words: int = 0
    pairs: int = 0
    chars: int = 0
    open_calls: tuple[str, ...] = ()
    owner: str | None = None

    @property
    def is_full(self) -> bool:
        return self.words >= MAX_WORDS or self.chars > MAX_CHARS


class Contents:
    """A thread's terms, and its words in their order. No secret is among them."""

    def __init__(self, row: ThreadRow, journal: Journal, after: Extent | None = None) -> None:
        state, after = journal.state, after or Extent()
        entries = journal.entries[after.length :]
        made = (each for it in entries if isinstance(it, e.Replied) for each in it.calls)
        calls = [state.calls[each] for each in (*after.open_calls, *made)]
        self._words: set[str] = set()
        self._runs: list[list[str]] = []
        self._is_cut, self._chars_left, self._chars = False, MAX_CHARS, 0
        self._masker = state.masker
        # A secret in another case would have the same digest.
        self._folded_masker = Masker(map(folded, _secrets(state)))
        if not state.info.erased:
            for text in dict.fromkeys(_said(state, entries)):
                self._add(text, MAX_WORDS)
            # Short ones first, so that a file doesn't crowd out the name beside it.
            values = list(_values(state, entries, calls))
            for text in sorted(dict.fromkeys(_texts(values)), key=len):
                self._add(text, MAX_WORDS_OF_VALUE)
        pairs = {" ".join(pair) for run in self._runs for pair in pairwise(run)}
        handoffs = [entry.to for entry in entries if isinstance(entry, e.HandedOff)]
        owners = [after.owner or state.info.first_owner, *handoffs]
        still_open = [call for call in calls if not call.progress.result]
        finished = (call for call in calls if call.progress.result)
        self.lasting_names = {*_names_of_handoffs(owners), *_names_of_calls(state, finished)}
        self.passing_names = {*of_row(row), *_names_of_calls(state, still_open)}
        self.passing_names.add(_named("owner", owners[-1]))
        self.extent = Extent(
            length=len(journal.entries),
            secrets=len(set(_secrets(state))),
            words=after.words + len(self._words),
            pairs=after.pairs + len(pairs),
            chars=after.chars + self._chars,
            open_calls=tuple(call.id for call in still_open),
            owner=owners[-1],
        )
        self.terms = self.lasting_names | self.passing_names | self._words
        self.terms |= pairs if self.extent.pairs <= MAX_PAIRS else {UNPAIRED}
        self.terms |= {CUT} if self._is_cut else set()

    @classmethod
    def added(cls, row: ThreadRow, journal: Journal, after: Extent) -> Self | None:
        """Those of the later entries and the open calls, unless the earlier terms must change."""
        state = journal.state
        has_new_secrets = len(set(_secrets(state))) != after.secrets
        if has_new_secrets or state.info.erased or after.length >= len(journal.entries):
            return None
        added = cls(row, journal, after)
        may_lose_pairs = after.pairs <= MAX_PAIRS < added.extent.pairs
        return None if may_lose_pairs or added.extent.is_full else added

    def _add(self, text: str, most_words: int) -> None:
        self._chars += len(text)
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


def _secrets(state: State) -> list[str]:
    return state.info.valid_secrets + state.info.stray_secrets


def _said(state: State, entries: Sequence[e.Entry]) -> Iterator[str]:
    """The requester's words, and the references that others know the thread by."""
    if asked := state.info.asked:
        yield asked.action
    for entry in entries:
        match entry:
            case e.Requested(text=text) | e.Wrote(text=text):
                yield text
            case e.Decided(verdict="answer"):
                yield entry.reason
            case e.Returned(wish=e.PendingChanges(references=references)):
                yield from references
            case e.Signalled():
                yield entry.key


def _values(state: State, entries: Sequence[e.Entry], calls: list[Call]) -> Iterator[Any]:
    """The values of arguments, before and after edits, and of state, signals and receipts."""
    for call in calls:
        if _has_known_secrets(state, call):
            yield from call.shown_arguments.values()
    for entry in entries:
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


def _names_of_handoffs(owners: list[str]) -> Iterator[str]:
    for giver, taker in pairwise(owners):
        yield _named("agent", taker)
        yield from _combined("handoff", [giver], [taker])


def _names_of_calls(state: State, calls: Iterable[Call]) -> Iterator[str]:
    for call in calls:
        yield from _combined("call", [call.name], approval_states(call), approvers_of(state, call))


def _combined(kind: str, *choices: Iterable[str]) -> Iterator[str]:
    """The terms that filters ask for. Those of one call or handoff come in every combination."""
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
