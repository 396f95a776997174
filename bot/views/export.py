"""A whole thread as JSON data."""

import json
from typing import Any

from signoff.agents.journal import continuation
from signoff.agents.journal import entries as e
from signoff.agents.schemas.masking import Masker
from signoff.bot.views.text import show_json
from signoff.bot.views.timeline import timeline
from signoff.store.threads.journals import StoredThread

_HOLD_VALUES = ("arguments", "values", "inherited", "state_delta", "data", "updates", "facts")


def export(thread: StoredThread) -> dict[str, Any]:
    """The summary, the timeline and the continuation, as JSON data."""
    row, masker = thread.row, thread.state.masker
    events = [{**vars(event), "at": event.at.isoformat()} for event in timeline(thread)]
    for event in events:
        del event["receipt"]  # They are exported whole, below.
    saved = _masked(continuation.export(thread.journal), masker)
    summary = {"id": row.id, "status": row.status, "agent": row.agent, "requester": row.requester}
    if token := thread.state.info.token:
        summary["token"] = token.name
    handoffs = (each for each in thread.journal.entries if isinstance(each, e.HandedOff))
    receipts = [each.receipt.model_dump(mode="json") for each in handoffs if each.receipt]
    saved["receipts"] = _masked(receipts, masker)
    return {**summary, "link": row.link, **saved, "timeline": events}


def _masked(data: Any, masker: Masker, key: str = "") -> Any:
    """Masks the text of the format, and every kind of value inside arguments."""
    if key in ("arguments", "written") and isinstance(data, str):
        return show_json(masker.value(json.loads(data)))
    if key in _HOLD_VALUES or isinstance(data, str):
        return masker.value(data)
    if isinstance(data, dict):
        return {name: _masked(value, masker, name) for name, value in data.items()}
    return [_masked(each, masker) for each in data] if isinstance(data, list) else data
