"""Writes a journal's messages as a history that a strict server accepts, on either API.

A reply goes back as it came, since its provider needs its reasoning, signatures and ids. One that
another provider or API wrote is sent in portable form: only its words and its calls.
"""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby

from signoff.agents.journal.messages import Message, calls_in, function_call, text_in, user_message
from signoff.agents.journal.quoting import FROM_SIGNOFF, HANDED_OVER, unseen_file
from signoff.agents.models.quirks import Quirk
from signoff.agents.models.tools import OfferedTools

# Strict servers want turns to alternate, with none empty. These fill the gaps.
AFTER_RESULTS = "(I have the results.)"
NO_ANSWER = "(No answer.)"
GO_ON = f"{FROM_SIGNOFF} Go on."
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


@dataclass(frozen=True)
class HistoryWriter:
    api: str
    tools: OfferedTools
    read_file: Callable[[str], bytes | None]
    quirks: frozenset[Quirk]

    def write(self, messages: Sequence[Message], foreign: int) -> list[Message]:
        """The history. Replies among its first `foreign` messages are another provider's."""
        foreign = max(foreign, _last_handoff(messages))
        written: list[Message] = []
        ids: dict[str, str] = {}  # The last reply's call ids, where they were changed.
        previous, position = None, 0
        for role, turn in _turns(messages):
            if role == "user":
                if previous == "tool":
                    written.append(self._said(AFTER_RESULTS))
                written.append(self._user(turn))
            elif role == "tool":
                written += (self._result(each, ids) for each in turn)
            else:
                if previous in (None, "assistant"):
                    written.append(user_message(GO_ON))
                if position >= foreign and self._can_replay(turn):
                    ids, reply = {}, [_own_copy(each) for each in turn]
                else:
                    ids = {it.provider_id: _portable_id(it.provider_id) for it in calls_in(turn)}
                    reply = self._portable(turn, ids)
                written += self._with_demands(reply)
            previous, position = role, position + len(turn)
        if previous in (None, "assistant"):
            written.append(user_message(GO_ON))
        return written

    def _can_replay(self, reply: list[Message]) -> bool:
        if ("type" in reply[0]) != (self.api == "responses"):
            return False
        if not (any(calls_in(reply)) or text_in(reply).strip()):
            return False
        if self.api == "chat":
            return True
        said = (item for item in reply if item.get("type") == "message")
        if not all(item.get("id") or text_in([item]).strip() for item in said):
            return False
        # Nothing is stored at the server, so an id alone refers to nothing.
        reasoning = [item for item in reply if item.get("type") == "reasoning"]
        is_whole = all(item.get("encrypted_content") for item in reasoning)
        return is_whole and reply[-1].get("type") != "reasoning"

    def _portable(self, reply: list[Message], ids: dict[str, str]) -> list[Message]:
        text = text_in(reply).strip()
        calls = [
            function_call(ids[it.provider_id], it.function["name"], it.function["arguments"])
            for it in calls_in(reply)
        ]
        if not calls:
            return [self._said(text or NO_ANSWER)]
        if self.api == "chat":
            return [{"role": "assistant", "content": text or None, "tool_calls": calls}]
        items = [{"type": "function_call", "call_id": it["id"], **it["function"]} for it in calls]
        return [self._said(text), *items] if text else items

    def _with_demands(self, reply: list[Message]) -> list[Message]:
        for slot in calls_in(reply):
            self.tools.rename_for_model(slot.function)
        if calls := reply[0].get("tool_calls"):
            if Quirk.SIGNED_CALLS in self.quirks:
                calls[0].setdefault("extra_content", _UNSIGNED)
            if Quirk.REASONED_CALLS in self.quirks:
                reply[0].setdefault("reasoning_content", " ")
        return reply

    def _said(self, text: str) -> Message:
        kind = {"type": "message"} if self.api == "responses" else {}  # llama.cpp needs it.
        return {**kind, "role": "assistant", "content": text}

    def _result(self, message: Message, ids: dict[str, str]) -> Message:
        call_id = ids.get(message["tool_call_id"], message["tool_call_id"])
        if self.api == "chat":
            return {"role": "tool", "tool_call_id": call_id, "content": message["content"]}
        return {"type": "function_call_output", "call_id": call_id, "output": message["content"]}

    def _user(self, messages: list[Message]) -> Message:
        """One message for several in a row, with a part for each."""
        parts: list[Message] = []
        for number, message in enumerate(messages, start=1):
            text, files = message["content"].strip() and message["content"], []
            for media in message.get("media") or ():
                if (data := self.read_file(media["id"])) is None:
                    text += unseen_file(media)
                else:
                    files.append(self._file(media, data))
            text = text or "(No text.)"
            if len(messages) == 1 and not files:
                return user_message(text)
            gap = "\n\n" if number < len(messages) else ""  # Some servers join parts with nothing.
            kind = "text" if self.api == "chat" else "input_text"
            parts += [{"type": kind, "text": text + gap}, *files]
        return {"role": "user", "content": parts}

    def _file(self, media: Message, data: bytes) -> Message:
        url = f"data:{media['media_type']};base64,{b64encode(data).decode()}"
        if media["media_type"].startswith("image/"):
            if self.api == "chat":
                return {"type": "image_url", "image_url": {"url": url}}
            return {"type": "input_image", "image_url": url, "detail": "auto"}
        file = {"filename": media["name"], "file_data": url}
        return (
            {"type": "file", "file": file} if self.api == "chat" else {"type": "input_file", **file}
        )


def _turns(messages: Sequence[Message]) -> Iterator[tuple[str, list[Message]]]:
    """Each reply, each run of results, and each run of user messages."""
    for role, run in groupby(messages, lambda each: "item" if "type" in each else each["role"]):
        if role == "assistant":
            yield from ((role, [each]) for each in run)
        else:
            yield "assistant" if role == "item" else role, list(run)


def _last_handoff(messages: Sequence[Message]) -> int:
    """How many messages are from before this agent took over, perhaps from another provider."""
    users = ((at, each) for at, each in enumerate(messages) if each.get("role") == "user")
    return max((at for at, each in users if each["content"].startswith(HANDED_OVER)), default=0)


def _portable_id(call_id: str) -> str:
    """Nine letters and digits, which is all that Mistral takes, and which everyone else takes."""
    return b64encode(sha256(call_id.encode()).digest(), b"xy").decode()[:9]


def _own_copy(message: Message) -> Message:
    """A reply whose calls may be changed.

    A chat reply loses the empty fields that some servers write and then refuse.
    """
    if "type" in message:
        return {**message, **_copied_calls(message)}
    kept = {key: value for key, value in message.items() if value not in (None, [])}
    content = kept.get("content")
    return {
        **kept,
        **_copied_calls(kept),
        "content": None if isinstance(content, str) and not content.strip() else content,
    }


def _copied_calls(message: Message) -> Message:
    calls = [{**it, "function": dict(it["function"])} for it in message.get("tool_calls") or ()]
    return {"tool_calls": calls} if calls else {}
