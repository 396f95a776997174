"""A thread as it stood at a checkpoint, and a new thread that goes on from there."""

import json

from agents import entries as e
from agents.errors import Refused
from agents.journal import Journal
from agents.messages import tool_message
from agents.state import State


def at_checkpoint(journal: Journal, checkpoint: int) -> Journal:
    last = len(journal.entries)
    if not 1 <= checkpoint <= last:
        raise Refused(f"Thread {journal.thread_id} has the checkpoints 1 to {last}.")
    earlier = Journal.replay(journal.thread_id, journal.entries[:checkpoint], journal.clock)
    # What turned out to be a secret later was one then too.
    earlier.state.standing.valid_secrets = journal.state.standing.valid_secrets
    earlier.state.standing.stray_secrets = journal.state.standing.stray_secrets
    return earlier


def fork_point(source: Journal, checkpoint: int | None, by: str) -> tuple[str, e.Forked]:
    """The owner at a checkpoint, and what a fork starts with. No decision is part of it."""
    if source.state.standing.erased:
        raise Refused(f"Thread {source.thread_id} has been erased, so it can't be forked.")
    source.require_agent()
    checkpoint = len(source.entries) if checkpoint is None else checkpoint
    root = at_checkpoint(source, checkpoint).state.root
    unfinished = "Not run: the thread was forked before this call had a result."
    closing = [
        tool_message(
            call.provider_id, result.content if (result := call.progress.result) else unfinished
        )
        for call in root.calls
    ]
    standing = source.state.standing
    return root.agent, e.Forked(
        by=by,
        source=source.thread_id,
        checkpoint=checkpoint,
        messages=[*root.messages, *closing],
        values=root.values,
        step=root.step,
        ran_before=standing.ran_before | _effects(source.thread_id, source.state),
        secrets=(*standing.valid_secrets, *standing.stray_secrets),
    )


def _effects(thread_id: str, state: State) -> dict[str, str]:
    """From the whole of the source: what it did after the checkpoint has happened too."""
    return {
        call.name: f"This thread is a fork, and {thread_id} has already run {call.name} with "
        + json.dumps(state.masker.arguments(call.shown_arguments), ensure_ascii=False)[:400]
        for call in state.calls.values()
        if call.progress.attempts
    }
