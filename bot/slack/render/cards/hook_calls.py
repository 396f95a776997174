"""What a card shows of a coding agent's call in place of its arguments: a command, or diffs."""

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.facts import DiffFact
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Excerpt
from signoff.bot.slack.render.cards.rendered import NOTHING, Rendered, note, rich
from signoff.bot.slack.render.cards.values import is_too_long_a_name, labelled, value_rows
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.text import show_lines
from signoff.client.hooks.diffs.facts import DIFF_LABEL, NOTE_LABEL

_COMMAND_CHARS = 3000
_COMMAND_LINES = 60
_DIFFS_BUDGET = 6000
# The arguments in which the clients' editing tools carry text. Any other stays on the card.
_CONTENT = ("content", "old_string", "new_string", "edits", "new_source", "command", "patch")
_PATHS = ("file_path", "notebook_path", "path")


def is_hook_call(card: CardView) -> bool:
    return card.thread.client is not None and card.thread.client.way == "hook"


def _command(card: CardView) -> str | None:
    text = card.arguments.get("command")
    is_shell = is_hook_call(card) and card.wait.tool == "shell"
    return text if is_shell and isinstance(text, str) and text.strip() else None


def command(card: CardView, scale: float) -> Rendered:
    """A shell call's command as code. It is never quoted, as an argument may be."""
    if (text := _command(card)) is None:
        return NOTHING
    lines, notes = show_lines(text, whole=False)
    excerpt = Excerpt.of(lines, int(_COMMAND_CHARS * scale), _COMMAND_LINES)
    box = {**b.boxed(excerpt.text), "language": "bash"}
    return rich(box, *excerpt.cut_note(), *note(notes), is_cut=bool(excerpt.left_out))


def diffed_files(card: CardView) -> list[str]:
    """The files whose diffs stand for an edit's text.

    There are none if any file lacks one, or if an approver's own edit has put them out of date.
    """
    if not is_hook_call(card) or card.wait.tool != "edit" or card.is_edited:
        return []
    facts = card.caller_facts
    files = [it.removeprefix(DIFF_LABEL) for it in facts if isinstance(facts[it], DiffFact)]
    notes = (it.removeprefix(NOTE_LABEL) for it in facts if not isinstance(facts[it], DiffFact))
    return files if set(notes) <= set(files) else []


def file_diffs(card: CardView, scale: float) -> Rendered:
    if not diffed_files(card):
        return NOTHING
    rows = value_rows(labelled(card.caller_facts), int(_DIFFS_BUDGET * scale), "diffs and notes")
    # The text that they stand for is in View all, and so is a path that a label has to cut.
    is_cut = rows.is_cut or any(map(is_too_long_a_name, card.caller_facts))
    return rows._replace(is_cut=is_cut, has_more=True)


def other_arguments(card: CardView) -> JsonObject:
    """Those that neither the command nor the diffs show."""
    shown = {"command"} if _command(card) else set()
    if (files := diffed_files(card)) and (client := card.thread.client):
        whole = [each for each in files if not is_too_long_a_name(DIFF_LABEL + each)]
        paths = [*whole, *(f"{client.folder}/{each}" for each in whole)]
        shown = {*_CONTENT, *(name for name in _PATHS if card.arguments.get(name) in paths)}
    return {name: value for name, value in card.arguments.items() if name not in shown}
