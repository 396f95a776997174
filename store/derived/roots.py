"""When a root message says only that its thread is in progress.

Slack allows few edits. Those words hold while the thread starts, runs and waits on cards in its
own replies, which say who is awaited. So none of that costs an edit.
"""

from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.store.database.tables import ThreadRow


def is_steady(row: ThreadRow, state: State) -> bool:
    if row.status not in ("starting", "running", "waiting"):
        return False
    return all(_shows_in_replies(wait, row.channel or "") for wait in state.open_waits)


def _shows_in_replies(wait: Wait, home: str) -> bool:
    if home.startswith(("D", "U", "W")):  # In direct messages, other cards go to their deciders.
        return wait.terms.kind == "question"
    return wait.is_for_people and (wait.terms.channel or home) == home
