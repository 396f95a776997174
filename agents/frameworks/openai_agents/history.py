"""The SDK's input items. A message here is a list of them, since one reply has several."""

import json
from collections.abc import Sequence
from typing import Any

from signoff.agents.frameworks.history import GAP, History, Role
from signoff.agents.frameworks.turn import AssistantText, NewMessage, ToolResult, UserText

Items = list[Any]


class ItemHistory(History[Items]):
    def write(self, messages: Sequence[NewMessage]) -> list[Items]:
        return [_as_items(each) for each in messages]

    def role(self, message: Items) -> Role:
        if any(item.get("role") == "user" for item in message):
            return "user"
        kinds = {item.get("type") for item in message}
        if "function_call_output" in kinds:
            return "tool"
        return "assistant" if "function_call" in kinds or text_of(message).strip() else "blank"

    def join(self, users: list[Items]) -> Items:
        if len(users) == 1:
            return users[0]
        *earlier, last = map(text_of, users)
        texts = [*(text + GAP for text in earlier), last]
        return [{"role": "user", "content": [{"type": "input_text", "text": it} for it in texts]}]


def text_of(message: Items) -> str:
    """A message's words, without its reasoning."""
    contents = (item["content"] for item in message if "role" in item)
    return GAP.join(
        each if isinstance(each, str) else "".join(part.get("text", "") for part in each)
        for each in contents
    )


def _as_items(message: NewMessage) -> Items:
    match message:
        case UserText():
            return [{"role": "user", "content": message.text}]
        case ToolResult():
            return [{"type": "function_call_output", "call_id": message.id, "output": message.text}]
        case AssistantText():
            words = [{"role": "assistant", "content": message.text}] if message.text else []
            return words + [
                {
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": json.dumps(call.arguments, ensure_ascii=False),
                }
                for call in message.calls
            ]
