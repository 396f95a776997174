"""A part of a card, which knows what it left out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block, Excerpt
from signoff.bot.views.text import visible


class Rendered(NamedTuple):
    blocks: list[Block]
    is_cut: bool = False
    has_more: bool = False  # View all adds something that isn't cut, such as unchanged lines.

    @property
    def size(self) -> int:
        return b.text_size(self.blocks)

    @property
    def has_table(self) -> bool:
        return any(block["type"] == "table" for block in self.blocks)


NOTHING = Rendered([])


def rich(*elements: Block, is_cut: bool = False, has_more: bool = False) -> Rendered:
    return Rendered([b.rich(*elements)] if elements else [], is_cut, has_more)


def joined(parts: Iterable[Rendered]) -> Rendered:
    """The parts in order. Rich text runs on in one block, since a message may have only 50."""
    blocks: list[Block] = []
    parts = list(parts)
    for block in (block for part in parts for block in part.blocks):
        if blocks and blocks[-1]["type"] == block["type"] == "rich_text":
            blocks[-1] = b.rich(*blocks[-1]["elements"], *block["elements"])
        else:
            blocks.append(block)
    return Rendered(blocks, any(it.is_cut for it in parts), any(it.has_more for it in parts))


def note(sentences: Sequence[str]) -> list[Block]:
    """Our own words about a value. They are outside its box, so its text can't fake them."""
    return [b.line(b.span(" ".join(sentences), "italic"))] if sentences else []


def quotation(text: str, limit: int, lines: int = 20) -> Rendered:
    end = 2 * limit  # Spelling out is slow, and no more than this can show.
    excerpt = Excerpt.of(visible(text[:end]) + text[end:], limit, lines)
    return rich(*excerpt.as_quote(), is_cut=bool(excerpt.left_out))


def fair_share(sizes: Iterable[int], room: int) -> int | None:
    """The most that each may take for all to fit, or None if they fit whole."""
    ordered = sorted(sizes)
    for index, size in enumerate(ordered):
        if size > (share := room // (len(ordered) - index)):
            return share
        room -= size
    return None
