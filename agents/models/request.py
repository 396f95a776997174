"""Writes one turn's request. It sends nothing, so a past turn's can be written again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from signoff.agents.definitions.engine import Prompt
from signoff.agents.journal.messages import Message
from signoff.agents.models.api_formats import build_request
from signoff.agents.models.history import HistoryWriter
from signoff.agents.models.quirks import Quirk
from signoff.agents.models.tools import OfferedTools

_TOOL_OPTIONS = ("tool_choice", "parallel_tool_calls")  # Refused in a request with no tools.


class Request(NamedTuple):
    path: str
    body: Message
    tools: OfferedTools


def write_request(
    api: str,
    prompt: Prompt,
    options: Mapping[str, Any],
    quirks: frozenset[Quirk] = frozenset(),
    foreign: int = 0,
) -> Request:
    """Replies among the prompt's first `foreign` messages are another provider's."""
    if not prompt.tools:
        options = {key: it for key, it in options.items() if key not in _TOOL_OPTIONS}
    tools = OfferedTools(prompt.tools, plain=Quirk.PLAIN_SCHEMAS in quirks)
    writer = HistoryWriter(api, tools, prompt.read_file, quirks)
    history = writer.write(prompt.frame.messages, foreign)
    path, body = build_request(api, prompt.instructions, history, tools.functions)
    if api == "responses" and Quirk.NO_INCLUDE not in quirks:
        wanted = [*(options.get("include") or ()), "reasoning.encrypted_content"]
        body["include"] = list(dict.fromkeys(wanted))
    return Request(path, {**options, **body}, tools)
