"""Earlier calls as policies see them: secret arguments masked, and all others true.

Format 1 masked any value that equalled one of its thread's secrets. Those are read back from the
journal here.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import EarlierCall, Journal
from signoff.agents.journal.messages import calls_in
from signoff.agents.schemas.masking import MASK, Masker
from signoff.agents.workflows.where import Where


def earlier_calls(
    journal: Journal, catalog: Catalog, name: str, since: datetime | None, where: Mapping[str, Any]
) -> dict[str, EarlierCall]:
    """A tool's started calls by idempotency key, with only their secret arguments masked."""
    tools = catalog.tools_named(name)
    having = Where(where, tools)
    found = journal.history.calls_having(name, since, having.by_json)
    for key, call in found.items():
        if _has_mask(call.arguments) and not any(_hides_only_secrets(call, it) for it in tools):
            source = journal.history.journal_of(call.thread_id)
            true = _true_arguments(source, catalog, key.rpartition("-")[2], call)
            restored = {
                argument: true.get(argument, value) if _has_mask(value) else value
                for argument, value in call.arguments.items()
            }
            found[key] = replace(call, arguments=restored)
    return {key: call for key, call in found.items() if having.matches(call.arguments)}


def _has_mask(value: object) -> bool:
    return MASK in repr(value)


def _hides_only_secrets(call: EarlierCall, tool: AnyTool) -> bool:
    without_masks = json.loads(json.dumps(call.arguments, ensure_ascii=False).replace(MASK, "?"))
    return tool.parameters.mask(without_masks) == call.arguments


def _true_arguments(
    journal: Journal, catalog: Catalog, call_id: str, recorded: EarlierCall
) -> JsonObject:
    """A call's arguments from its journal, with only secrets masked. Empty if they aren't found."""
    if (call := journal.state.calls.get(call_id)) is None:
        return _from_messages(journal, catalog, recorded)
    if tool := catalog.tool_at(call.caller.path, call.name):
        return tool.parameters.mask(call.progress.arguments or _validated(tool, call.written))
    # With its schema gone, all that is left is which values came as secrets with it.
    replies = (each for each in journal.entries if isinstance(each, e.Replied))
    if (reply := next((each for each in replies if call_id in each.calls), None)) is None:
        return {}
    own = [secret for entry in (reply, *call.decisions) for secret in entry.secrets]
    return Masker(own).arguments(call.shown_arguments)


def _from_messages(journal: Journal, catalog: Catalog, recorded: EarlierCall) -> JsonObject:
    """A call's arguments from the messages, where a continuation keeps it without our id."""
    masker, matches = journal.state.argument_masker, []
    for frame in journal.state.root.walk():
        tool = catalog.tool_at(frame.path, recorded.tool)
        for slot in calls_in(frame.messages):
            if tool and slot.function["name"] == tool.name:
                arguments = _validated(tool, slot.function["arguments"])
                if masker.arguments(arguments) == recorded.arguments:
                    matches.append(tool.parameters.mask(arguments))
    return matches[0] if matches and all(each == matches[0] for each in matches) else {}


def _validated(tool: AnyTool, written: str) -> JsonObject:
    with suppress(InvalidArguments):  # Its schema may have changed since.
        return tool.parameters.parse(written).stored
    return dict(json.loads(written))
