"""What a card shows of a coding agent's call in place of its arguments: a command, or diffs."""

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Excerpt
from signoff.bot.slack.render.cards.rendered import NOTHING, Rendered, note, rich
from signoff.bot.slack.render.cards.values import value_rows
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.hook_calls import diffed_files, shell_command
from signoff.bot.views.calls.values import is_too_long_a_name, labelled
from signoff.bot.views.text import show_lines

_COMMAND_CHARS = 3000
_COMMAND_LINES = 60
_DIFFS_BUDGET = 6000


def command(card: CardView, scale: float) -> Rendered:
    """A shell call's command as code. It is never quoted, as an argument may be."""
    if (text := shell_command(card)) is None:
        return NOTHING
    lines, notes = show_lines(text, whole=False)
    excerpt = Excerpt.of(lines, int(_COMMAND_CHARS * scale), _COMMAND_LINES)
    box = {**b.boxed(excerpt.text), "language": "bash"}
    return rich(box, *excerpt.cut_note(), *note(notes), is_cut=bool(excerpt.left_out))


def file_diffs(card: CardView, scale: float) -> Rendered:
    if not diffed_files(card):
        return NOTHING
    rows = value_rows(labelled(card.caller_facts), int(_DIFFS_BUDGET * scale), "diffs and notes")
    # The text that they stand for is in View all, and so is a path that a label has to cut.
    is_cut = rows.is_cut or any(map(is_too_long_a_name, card.caller_facts))
    return rows._replace(is_cut=is_cut, has_more=True)
