"""Loopback models that speak each coding agent's own API, streamed as the agents ask for it."""

import json
from dataclasses import dataclass
from typing import Any

import flask

from signoff.bot.http.server import Server

LAST_WORDS = "That is all."


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any  # Text, for a tool of Codex's that takes no JSON.
    namespace: str | None = None


class ScriptedModel(Server):
    """Makes the calls in `script`, one to a turn, and then says that it is done.

    `requests` has each body that offered tools, and `results` the text that the agent has sent
    back for each call. A step may be a function that returns a call, to act between two turns.
    """

    path: str

    def __init__(self):
        self.script, self.requests, self.results = [], [], []
        app = flask.Flask(__name__)
        app.post(self.path)(self._answer)
        super().__init__(app, threads=4, max_body_bytes=2**26)

    def _answer(self, **_):
        body, call = flask.request.get_json(), None
        if body.get("tools"):  # The others ask for titles and the like.
            self.requests.append(body)
            self.results = list(self.read_results(body))
            if len(self.results) < len(self.script):
                step = self.script[len(self.results)]
                call = step() if callable(step) else step
        events = self.reply(body, call, f"{len(self.requests):04}")
        return flask.Response("".join(map(_event, events)), mimetype="text/event-stream")


class AnthropicMessages(ScriptedModel):
    path = "/v1/messages"

    def read_results(self, body):
        for message in body["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else []:
                if block["type"] == "tool_result":
                    yield _text(block.get("content", ""))

    def reply(self, body, call, number):
        if call:
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": LAST_WORDS}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
        ending = {"stop_reason": "tool_use" if call else "end_turn"}
        return [
            {
                "type": "message_start",
                "message": {**message, "model": body["model"], "usage": usage},
            },
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ]


class OpenAIResponses(ScriptedModel):
    """The sandbox's server won't do for Codex: it neither streams Responses nor has free text."""

    path = "/v1/responses"

    def read_results(self, body):
        for item in body["input"]:
            if item.get("type") in ("function_call_output", "custom_tool_call_output"):
                yield _text(item["output"])

    def reply(self, body, call, number):
        if not call:
            content = [{"type": "output_text", "text": LAST_WORDS}]
            item = {"type": "message", "role": "assistant", "content": content}
        elif isinstance(call.arguments, str):
            item = {"type": "custom_tool_call", "input": call.arguments}
        else:
            item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
        if call:
            item |= {"call_id": f"call_{number}", "name": call.name, "namespace": call.namespace}
        response = {"id": f"resp_{number}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class GeminiContent(ScriptedModel):
    path = "/v1beta/models/<model>:streamGenerateContent"

    def read_results(self, body):
        for content in body["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    yield "\n".join(map(str, part["functionResponse"]["response"].values()))

    def reply(self, body, call, number):
        part = {"text": LAST_WORDS}
        if call:
            part = {"functionCall": {"name": call.name, "args": call.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate]}]


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)
