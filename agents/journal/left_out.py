"""Stand-ins for what a snapshot leaves out. Each loads it when asked, so no answer is partial."""

import threading
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

from signoff.agents.journal.entries import Entry

if TYPE_CHECKING:
    from _collections_abc import dict_values

T = TypeVar("T")
Load = Callable[[], None]
_LEFT_OUT = "_left_out"
_FEWEST_TO_READ = 32


@dataclass
class _Lists:
    added: dict[str, list[Any]]  # By name, what each has gained since.
    load: Load


class MayLeaveOutLists:
    """An object whose list attributes can be absent. Reading one loads it, and `add` doesn't."""

    def add(self, name: str, items: Iterable[Any]) -> None:
        own = vars(self)
        (own[name] if name in own else own[_LEFT_OUT].added[name]).extend(items)

    def leave_out(self, names: Iterable[str], load: Load) -> None:
        own = vars(self)
        own[_LEFT_OUT] = lists = _Lists({name: [] for name in names}, load)
        for name in lists.added:
            del own[name]

    def fill_in(self, earlier: "MayLeaveOutLists") -> None:
        """Take the absent lists from this object as it was when they were left out."""
        own = vars(self)
        for name, added in own[_LEFT_OUT].added.items():
            own.setdefault(name, getattr(earlier, name) + added)
        del own[_LEFT_OUT]

    def load_lists(self) -> None:
        if lists := vars(self).get(_LEFT_OUT):
            lists.load()

    if not TYPE_CHECKING:  # Or any misspelled attribute would pass.

        def __getattr__(self, name: str) -> Any:
            if (lists := vars(self).get(_LEFT_OUT)) and name in lists.added:
                lists.load()
            return object.__getattribute__(self, name)


class PartialDict(MutableMapping[str, T]):
    """Some of a dict. Going through it, or asking for a key that it might lack, loads the rest."""

    def __init__(
        self, held: dict[str, T], load: Load, is_no_key: Callable[[str], bool] = lambda key: False
    ) -> None:
        self.held = held
        self._load = load
        self._is_no_key = is_no_key

    def _whole(self) -> dict[str, T]:
        self._load()
        return self.held

    def __getitem__(self, key: str) -> T:
        is_known = key in self.held or not key or self._is_no_key(key)
        return (self.held if is_known else self._whole())[key]

    def __setitem__(self, key: str, value: T) -> None:
        self.held[key] = value

    def __delitem__(self, key: str) -> None:
        del self._whole()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())

    def values(self) -> "dict_values[str, T]":
        return self._whole().values()


def held(mapping: dict[str, T] | PartialDict[T]) -> dict[str, T]:
    """What is at hand, without loading anything."""
    return mapping.held if isinstance(mapping, PartialDict) else mapping


class RecentEntries(Sequence[Entry]):
    """A journal's entries from some index on. Earlier ones are read, by their range, if needed."""

    def __init__(
        self, start: int, recent: Sequence[Entry], read: Callable[[int, int], list[Entry]]
    ) -> None:
        self._held = start, list(recent)  # One value, so that no reader sees half of a change.
        self._read = read
        self._lock = threading.Lock()

    def append(self, entry: Entry) -> None:
        with self._lock:
            self._held[1].append(entry)

    def replace_from(self, index: int, entries: Sequence[Entry]) -> None:
        """Put these in place of the recent entries from an index on."""
        with self._lock:
            start, recent = self._held
            assert index >= start
            self._held = start, [*recent[: index - start], *entries]

    def _reaching(self, index: int) -> tuple[int, list[Entry]]:
        if index < self._held[0]:
            with self._lock:
                start, recent = self._held
                if index < start:
                    # Twice as many each time, so that a walk backwards takes few reads.
                    first = max(min(index, start - max(len(recent), _FEWEST_TO_READ)), 0)
                    self._held = first, self._read(first, start) + recent
        return self._held

    def __len__(self) -> int:
        start, recent = self._held
        return start + len(recent)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        wanted = range(len(self))[index]
        if isinstance(wanted, int):
            start, recent = self._reaching(wanted)
            return recent[wanted - start]
        start, recent = self._reaching(min(wanted[0], wanted[-1])) if wanted else self._held
        return [recent[each - start] for each in wanted]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._reaching(0)[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]
