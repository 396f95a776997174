"""What stands for the arguments of a coding agent's call: a command, or diffs."""

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.facts import DiffFact
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.values import is_too_long_a_name
from signoff.client.hooks.diffs.facts import DIFF_LABEL, NOTE_LABEL

# The arguments in which the clients' editing tools carry text. Any other stays on the card.
_CONTENT = ("content", "old_string", "new_string", "edits", "new_source", "command", "patch")
_PATHS = ("file_path", "notebook_path", "path")


def is_hook_call(card: CardView) -> bool:
    return card.thread.client is not None and card.thread.client.way == "hook"


def shell_command(card: CardView) -> str | None:
    text = card.arguments.get("command")
    is_shell = is_hook_call(card) and card.wait.tool == "shell"
    return text if is_shell and isinstance(text, str) and text.strip() else None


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


def other_arguments(card: CardView) -> JsonObject:
    """Those that neither the command nor the diffs show."""
    shown = {"command"} if shell_command(card) else set()
    if (files := diffed_files(card)) and (client := card.thread.client):
        whole = [each for each in files if not is_too_long_a_name(DIFF_LABEL + each)]
        paths = [*whole, *(f"{client.folder}/{each}" for each in whole)]
        shown = {*_CONTENT, *(name for name in _PATHS if card.arguments.get(name) in paths)}
    return {name: value for name, value in card.arguments.items() if name not in shown}
