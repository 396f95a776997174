"""A loopback OpenAI server: one script answers both Chat Completions and Responses.

It is strict about histories, so that a mistake shows here and not first against a paid model.
"""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, NoReturn, Self

import flask

from signoff.bot.http.server import Server

Json = dict[str, Any]

KEPT = 1000
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# A call's ids contain that of its reasoning item, so the server has nothing to remember.
_ISSUED_CALL_ID = re.compile(r"(?:fc|call)_(rs_[0-9a-f]{24})_\d+")


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they are, valid or not.

    `reason` is what the model says beside the call, which a card shows as its words.
    """

    name: str
    arguments: Json | str
    id: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class Raw:
    """An HTTP reply sent as it is, for errors and malformed answers."""

    body: Json | str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    name: str
    arguments: Json
    content: str


@dataclass
class Turn:
    """What a script sees: the latest user message and the calls answered since.

    `last_answer` and `earlier_results` are from before that message.
    """

    instructions: str = ""
    request: str = ""
    tools: dict[str, Json] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    last_answer: str = field(default="", compare=False)
    earlier_results: list[Result] = field(default_factory=list, compare=False)


Reply = str | Call | list[Call] | Raw
Script = Callable[[Turn], Reply]


class ModelServer(Server):
    """Serves `script`. `requests` and `refusals` each keep their newest thousand."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Json] = []
        self.refusals: list[str] = []
        self._lock = threading.Lock()
        app = flask.Flask(__name__)
        app.post("/v1/chat/completions", endpoint="chat")(
            lambda: self._answer(_read_chat, _chat_reply, _as_chunks)
        )
        app.post("/v1/responses", endpoint="responses")(
            lambda: self._answer(_read_responses, _responses_reply)
        )
        super().__init__(app, threads=64)
        self.base_url = f"{self.url}/v1"

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def _answer(
        self,
        read: Callable[[Json], Turn],
        write: Callable[[Json, str | list[Call]], Json],
        stream: Callable[[Json], Raw] | None = None,
    ) -> flask.Response:
        body: Any = flask.request.get_json(silent=True)
        try:
            _require(isinstance(body, dict), "The body must be a JSON object.")
            self._keep(self.requests, body)
            _require(body.get("model"), "A model is required.")
            _require(stream or not body.get("stream"), "This server does not stream Responses.")
            turn = read(body)
        except _Refusal as refusal:
            return self._refuse(str(refusal))
        except (AttributeError, KeyError, TypeError) as error:
            return self._refuse(f"A field is missing or of the wrong type: {error}.")
        reply = self.script(turn)
        if isinstance(reply, Raw):
            return _send(reply)
        whole = write(body, [reply] if isinstance(reply, Call) else reply)
        return _send(stream(whole) if stream and body.get("stream") else Raw(whole))

    def _refuse(self, message: str) -> flask.Response:
        self._keep(self.refusals, message)
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        return _send(Raw({"error": error}, 400))

    def _keep(self, log: list[Any], entry: object) -> None:
        with self._lock:
            log.append(entry)
            del log[:-KEPT]


class _Refusal(Exception):
    """A request that a real server would answer with 400."""


def _require(condition: object, message: str) -> None:
    if not condition:
        raise _Refusal(message)


class _HistoryReader:
    """Builds a Turn from either API's history, checking that calls and results pair up."""

    def __init__(self) -> None:
        self.turn = Turn()
        self._open: dict[str, tuple[str, Json]] = {}
        self._seen: set[str] = set()
        self._said = ""

    def tool(self, kind: str, function: Json) -> None:
        name = function["name"]
        _require(kind == "function", f"Unknown tool type {kind!r}.")
        _require(TOOL_NAME.fullmatch(name), f"Invalid tool name {name!r}.")
        _require(name not in self.turn.tools, f"Duplicate tool name {name!r}.")
        self.turn.tools[name] = function.get("parameters") or {}
        self.turn.descriptions[name] = function.get("description") or ""

    def message(self, role: str, text: str) -> None:
        _require(role in ("system", "developer", "user", "assistant"), f"Unknown role {role!r}.")
        if role == "user":
            self.turn.earlier_results += self.turn.results
            self.turn.request, self.turn.results, self.turn.last_answer = text, [], self._said
        elif role == "assistant":
            self._said = text
        else:
            self.turn.instructions = "\n\n".join(filter(None, [self.turn.instructions, text]))

    def call(self, call_id: str, function: Json) -> None:
        name = function["name"]
        _require(isinstance(call_id, str) and call_id, f"The call to {name} has an empty id.")
        _require(call_id not in self._seen, f"Duplicate call id {call_id!r}.")
        _require(TOOL_NAME.fullmatch(name), f"Invalid tool name {name!r}.")
        try:
            arguments = json.loads(function["arguments"], parse_constant=_not_json)
        except (TypeError, ValueError, RecursionError):
            raise _Refusal(f"The arguments of {call_id!r} must be a string of JSON.") from None
        self._seen.add(call_id)
        self._said = ""  # Words beside a call are not an answer.
        self._open[call_id] = name, arguments if isinstance(arguments, dict) else {}

    def result(self, call_id: str, content: str) -> None:
        _require(call_id in self._open, f"The result for {call_id!r} has no call waiting for it.")
        self.turn.results.append(Result(*self._open.pop(call_id), content))

    def require_answers(self) -> None:
        _require(not self._open, f"No result directly follows the calls {list(self._open)}.")


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)


def _text(content: Any, *part_types: str) -> str:
    if isinstance(content, str):
        return content
    _require(isinstance(content, list), "Content must be a string or a list of parts.")
    for part in content:
        _require(part["type"] in part_types, f"A {part['type']!r} part is not allowed here.")
    return "".join(part[part["type"] if part["type"] == "refusal" else "text"] for part in content)


def _read_chat(body: Json) -> Turn:
    reader = _HistoryReader()
    _require(body.get("messages"), "Chat Completions needs messages.")
    _require(body.get("tools") != [], "The tools list is empty: leave it out.")
    for tool in body.get("tools") or []:
        reader.tool(tool["type"], tool["function"])
    for message in body["messages"]:
        _require("type" not in message, f"A Responses item ({message.get('type')}) is not chat.")
        role, content = message["role"], message.get("content")
        if role == "tool":
            reader.result(message["tool_call_id"], _text(content, "text"))
            continue
        reader.require_answers()
        calls = message.get("tool_calls")
        _require(calls != [], "The tool_calls list is empty: leave it out.")
        if content is None and role == "assistant" and (calls or message.get("refusal")):
            content = ""
        reader.message(role, _text(content, "text", "refusal"))
        for call in calls or []:
            _require(call["type"] == "function", f"Unknown call type {call['type']!r}.")
            reader.call(call["id"], call["function"])
    reader.require_answers()
    return reader.turn


def _read_responses(body: Json) -> Turn:
    reader = _HistoryReader()
    _require(body.get("store") is False, "Send store=false, or the conversation is retained.")
    _require(body.get("input"), "Responses needs input.")
    reader.message("system", body.get("instructions") or "")
    for tool in body.get("tools") or []:
        reader.tool(tool["type"], tool)
    items = body["input"]
    reasoning, previous = None, None
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind, role = item.get("type", "message"), item.get("role")
        _require(role != "tool" and "tool_calls" not in item, "A chat message is not an item.")
        # One reply may span several items. Anything else has to wait for all its results.
        in_reply = kind in ("reasoning", "function_call") or role == "assistant"
        if kind != "function_call_output" and (previous == "function_call_output" or not in_reply):
            reader.require_answers()
        previous = kind
        if kind == "message":
            parts = ("output_text", "refusal") if role == "assistant" else ("input_text",)
            reader.message(item["role"], _text(item["content"], *parts))
        elif kind == "reasoning":
            reasoning = item["id"]
            _require(item.get("encrypted_content"), f"{reasoning} lacks its encrypted_content.")
        elif kind == "function_call":
            reader.call(item["call_id"], item)
            if issued := _ISSUED_CALL_ID.fullmatch(item.get("id") or item["call_id"]):
                _require(issued[1] == reasoning, f"{issued[0]} came without its reasoning item.")
        else:
            _require(kind == "function_call_output", f"Unknown item type {kind!r}.")
            reader.result(item["call_id"], _text(item["output"], "input_text"))
    reader.require_answers()
    return reader.turn


def _chat_reply(body: Json, reply: str | list[Call]) -> Json:
    message: Json = {"role": "assistant", "content": reply, "refusal": None}
    if not isinstance(reply, str):
        message["content"] = _words(reply) or None
        message["tool_calls"] = [
            {
                "id": f"call_{token_hex(12)}" if call.id is None else call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _encode(call.arguments)},
            }
            for call in reply
        ]
    finish = "stop" if isinstance(reply, str) else "tool_calls"
    read, wrote = _tokens(body), _tokens(message)
    return {
        "id": f"chatcmpl-{token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote},
    }


def _as_chunks(whole: Json) -> Raw:
    """Returns a reply as a stream of three chunks: the message, its end, and the usage."""
    (choice,) = whole["choices"]
    message = choice["message"]
    for index, call in enumerate(message.get("tool_calls", ())):
        call["index"] = index
    head = {**whole, "object": "chat.completion.chunk", "usage": None}
    chunks = [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        {**head, "choices": [], "usage": whole["usage"]},
    ]
    events = (f"data: {each}\n\n" for each in [*map(json.dumps, chunks), "[DONE]"])
    return Raw("".join(events), headers={"Content-Type": "text/event-stream"})


def _responses_reply(body: Json, reply: str | list[Call]) -> Json:
    reasoning = f"rs_{token_hex(12)}"
    output: list[Json] = [
        {"type": "reasoning", "id": reasoning, "summary": [], "encrypted_content": token_hex(16)}
    ]
    if isinstance(reply, str) or _words(reply):
        message = {"type": "message", "id": f"msg_{token_hex(12)}", "role": "assistant"}
        content = [{"type": "output_text", "text": _words(reply), "annotations": []}]
        output.append({**message, "status": "completed", "content": content})
    if not isinstance(reply, str):
        output += [
            {
                "type": "function_call",
                "id": f"fc_{reasoning}_{number}",
                "call_id": f"call_{reasoning}_{number}" if call.id is None else call.id,
                "name": call.name,
                "arguments": _encode(call.arguments),
                "status": "completed",
            }
            for number, call in enumerate(reply)
        ]
    read, wrote = _tokens(body), _tokens(output)
    return {
        "id": f"resp_{token_hex(12)}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": body["model"],
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": body.get("tools") or [],
        "usage": {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": wrote,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": read + wrote,
        },
    }


def _words(reply: str | list[Call]) -> str:
    """The answer, or else the calls' reasons, each said once."""
    if isinstance(reply, str):
        return reply
    return "\n".join(dict.fromkeys(call.reason for call in reply if call.reason))


def _tokens(value: object) -> int:
    """Estimates a token count, at four characters to a token."""
    return len(json.dumps(value)) // 4


def _encode(value: Json | str) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _send(raw: Raw) -> flask.Response:
    response = flask.Response(_encode(raw.body), raw.status, mimetype="application/json")
    response.headers.update(raw.headers)
    return response
