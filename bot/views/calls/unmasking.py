"""Puts secrets back in an edited value, wherever it is clear which one a mask stands for."""

import re
from collections import Counter, defaultdict
from typing import Any

from signoff.agents.schemas.masking import MASK, Masker
from signoff.bot.views.text import show_json

_NEARBY = 40
_WORD = re.compile(r"[^\S\n]*\S*")
_PART_OF_A_MASK = re.compile("(?<!•)•{3,5}(?!•)")


class MaskProblem(str):
    """The words for an unclear mask, with where it is, so that a form can find its box."""

    path: tuple[str, ...]
    masks_before: tuple[int, ...]  # In the whole value, then in each value along the path.


class UnclearMask(ValueError):
    def __init__(self, masks_before: int = 0) -> None:
        self.problem = MaskProblem(
            f"{MASK} stands for a secret, and after this edit it isn't clear which. "
            "Leave it and the text beside it as they were, or type the secret out."
        )
        self.problem.path, self.problem.masks_before = (), (masks_before,)

    def inside(self, key: str | int, earlier: Any) -> "UnclearMask":
        """The same error, seen from the list or object that has `earlier` before this key."""
        problem = self.problem
        count = problem.masks_before[0] + show_json(earlier).count(MASK)
        problem.path, problem.masks_before = (
            (str(key), *problem.path),
            (count, *problem.masks_before),
        )
        return self


class Unmasker(Masker):
    def restore(self, new: Any, old: Any) -> Any:
        """`new`, which is an edit of the masked `old`, with its secrets. Raises UnclearMask."""
        shown, written = self.value(old), show_json(new)
        if written == show_json(shown):
            return old
        if "•••" not in written:
            return new
        if isinstance(new, dict):
            return self._restore_object(new, old if isinstance(old, dict) else {})
        if isinstance(new, list):
            return self._restore_list(new, old if isinstance(old, list) else [])
        return self._restore_text(new, old if isinstance(old, str) and shown != MASK else "")

    def _restore_object(self, new: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
        real = dict(zip(self.value(old), old, strict=False))  # A key may be masked too.
        restored: dict[str, Any] = {}
        for key, item in new.items():
            try:
                if MASK in key and key not in real:
                    raise UnclearMask
                restored[real.get(key, key)] = self.restore(item, old.get(real.get(key, key)))
            except UnclearMask as error:
                raise error.inside(key, list(new.items())[: len(restored)]) from None
        return restored

    def _restore_list(self, new: list[Any], old: list[Any]) -> list[Any]:
        """An item that still looks the same is the same, wherever it now is in the list."""
        before, after = [show_json(self.value(it)) for it in old], [show_json(it) for it in new]
        alike, counts, restored = defaultdict(list), Counter(after), list[Any]()
        for looks, item in zip(before, old, strict=True):
            alike[looks].append(item)
        in_order = {
            looks: iter(items)
            for looks, items in alike.items()
            if counts[looks] == len(items)
            or (counts[looks] < len(items) and len(set(map(show_json, items))) == 1)
        }
        # The others go by position, provided that no item has moved.
        is_in_place = len(new) == len(old) and all(
            now == was or now not in alike for now, was in zip(after, before, strict=True)
        )
        for index, (looks, item) in enumerate(zip(after, new, strict=True)):
            try:
                if is_in_place:
                    restored.append(self.restore(item, old[index]))
                elif looks in in_order:
                    restored.append(next(in_order[looks]))
                else:
                    restored.append(self.restore(item, None))
            except UnclearMask as error:
                raise error.inside(index, new[:index]) from None
        return restored

    def _restore_text(self, new: str, old: str) -> str:
        parts = self.split(old)  # A mask that was in the text stands for itself.
        before, secrets, after = parts[::2], parts[1::2], new.split(MASK)
        bullets = {found for text in before for found in _PART_OF_A_MASK.findall(text)}
        for index, text in enumerate(after if secrets else ()):
            if set(_PART_OF_A_MASK.findall(text)) - bullets:
                raise UnclearMask(index)
        by_neighbours, unused, pieces = defaultdict(set), Counter(secrets), set(before)
        for index, secret in enumerate(secrets):
            by_neighbours[_neighbours(before, index)].add(secret)
        is_in_place = len(after) == len(before) and all(
            now == was or now not in pieces for now, was in zip(after, before, strict=True)
        )
        restored = [after[0]]
        for index, following in enumerate(after[1:]):
            if len(found := by_neighbours[_neighbours(after, index)]) == 1:
                (secret,) = found
            elif is_in_place and (
                len(unused) == 1 or after[index] == before[index] or following == before[index + 1]
            ):
                secret = secrets[index]
            else:
                raise UnclearMask(index)
            # A short secret is hidden only where it stands alone, so joining it on would show it.
            left, right = after[index][-1:], following[:1]
            if not unused[secret] or MASK not in self.text(left + secret + right):
                raise UnclearMask(index)
            if right == "•" and secret != MASK:  # The bullet could be on either side of it.
                raise UnclearMask(index)
            unused[secret] -= 1
            restored += [secret, following]
        return "".join(restored)


def _neighbours(pieces: list[str], index: int) -> tuple[str, ...]:
    """The word on each side of the mask that follows this piece of text, within its line."""
    sides = (pieces[index][-_NEARBY:][::-1], pieces[index + 1][:_NEARBY])
    return tuple(_WORD.findall(side)[0].rstrip() for side in sides)
