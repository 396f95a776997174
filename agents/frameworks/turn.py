"""One turn of a framework: the messages that it is given, and the calls that it proposes."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from signoff.agents.arguments.parameters import JsonObject, read_json_object
from signoff.agents.definitions.engine import Reply
from signoff.agents.definitions.tools import is_name
from signoff.agents.errors import InvalidArguments
from signoff.agents.frameworks.memory import Ask, Memory, without_notes
from signoff.agents.journal.journal import new_id
from signoff.agents.journal.messages import Message, calls_in, for_chat, function_call, text_in
from signoff.agents.journal.quoting import media_in
from signoff.agents.journal.summaries import is_summary
from signoff.agents.journal.tree import Frame
from signoff.agents.limits import storable


@dataclass(frozen=True)
class ProposedCall:
    """A call in the form in which it can be sent to a provider again."""

    id: str
    name: str
    arguments: JsonObject


@dataclass(frozen=True)
class UserText:
    text: str


@dataclass(frozen=True)
class AssistantText:
    text: str
    calls: list[ProposedCall]


@dataclass(frozen=True)
class ToolResult:
    id: str
    name: str
    text: str
    failed: bool


NewMessage = UserText | AssistantText | ToolResult


class Turn:
    """A framework's saved `state`, and the messages `unseen` by it. A fork has seen none.

    `results` are the newest, by call id, before any compaction cut or replaced them. Only a turn
    that writes a summary is taken without them.
    """

    def __init__(self, frame: Frame, engine: str, results: Mapping[str, str] | None = None) -> None:
        self._memory = memory = Memory(frame, engine)
        history = for_chat(frame.messages)
        replies = [index for index, each in enumerate(history) if each["role"] == "assistant"]
        start = replies[-1] + 1 if memory and replies else 0
        self._names = {slot.provider_id: slot.function["name"] for slot in calls_in(history)}
        self._failed = set(frame.failed)
        told = {it["tool_call_id"]: it["content"] for it in history[start:] if it["role"] == "tool"}
        self._results = results or told  # A run that was loaded from JSON may have only these.
        self._calls: list[Message] = []
        self._asks: dict[str, Ask] = {}
        self._summary_mark = _summary_mark(history)
        self.is_for_summary = results is None
        self.state = memory.state()
        self.unseen = [self._read(message) for message in history[start:]]
        earlier = history[: max(start - 1, 0)]
        # If so, the saved messages are out of date, and the rest of the state is not.
        self.is_compacted = bool(memory) and (
            not start or _summary_mark(earlier) != memory.summary_mark
        )
        self.before_last_reply = [self._read(each) for each in earlier if self.is_compacted]

    @property
    def state_changes(self) -> list[Any]:
        """What the tools behind the new results changed in the framework's state."""
        return [it for each in self._results.values() for it in self._memory.changes_in(each)]

    def split_prompt(self) -> tuple[list[NewMessage], str | None]:
        """The new messages before the prompt, and the prompt: the last one, if it is a user's."""
        prompt = last.text if isinstance(last := self.unseen[-1], UserText) else None
        return self.unseen[:-1] if prompt else self.unseen, prompt

    def _read(self, message: Message) -> NewMessage:
        if message["role"] == "user":
            unseen = (f"\n[You can't see the file {it['name']}.]" for it in media_in([message]))
            return UserText(message["content"] + "".join(unseen))
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            text = without_notes(message["content"], self._results.get(call_id, ""))
            return ToolResult(call_id, self._names[call_id], text, call_id in self._failed)
        calls = [
            ProposedCall(slot.provider_id, slot.function["name"], _read(slot.function["arguments"]))
            for slot in calls_in([message])
        ]
        return AssistantText(text_in([message]), calls)

    def propose(
        self, given_id: str | None, name: str, written: str, ask: Ask | None
    ) -> ProposedCall:
        """Hand a call to Signoff. The framework's history must keep the form that is returned."""
        call_id = given_id if given_id and given_id not in self._names else new_id(9)
        self._names[call_id] = name
        # Escaped rather than replaced, so that validation refuses half a character.
        written = written.encode(errors="backslashreplace").decode().strip() or "{}"
        self._calls.append(function_call(call_id, name, written))
        if ask:
            self._asks[call_id] = ask
        return ProposedCall(call_id, name if is_name(name) else "invalid_name", _read(written))

    def reply(
        self, text: str, state: JsonObject, tokens: tuple[int, int], model: str, cut: bool = False
    ) -> Reply:
        calls = {"tool_calls": self._calls} if self._calls else {}
        item = storable({"role": "assistant", "content": text, **calls})
        record = self._memory.record(state, self._asks, self._summary_mark)
        return Reply([item], tokens, cut, model, [record])


def _summary_mark(history: list[Message]) -> str:
    """A mark that each compaction changes, though it may write the same summary again."""
    if not (history and is_summary(history[0])):
        return ""
    return f"{len(history)} {sha256(history[0]['content'].encode()).hexdigest()[:16]}"


def _read(written: str) -> JsonObject:
    try:
        return read_json_object(written)
    except InvalidArguments:
        return {}
