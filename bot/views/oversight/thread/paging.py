"""Pages of a list that only grows, so that each page keeps its address."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Page(NamedTuple):
    number: int
    last: int
    numbers: range  # Of its items, from 1.

    @classmethod
    def of(cls, count: int, size: int, wanted: int | None, holding: int | None = None) -> "Page":
        """The wanted page, or the one that holds an item, or else the last.

        The last takes in a short remainder, so that the newest items are never alone.
        """
        last = max((count + size // 2) // size, 1)
        number = min(wanted or ((holding - 1) // size + 1 if holding else last), last)
        end = count if number == last else number * size
        return cls(number, last, range((number - 1) * size + 1, end + 1))

    def cut(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.numbers.start - 1 : self.numbers.stop - 1]
