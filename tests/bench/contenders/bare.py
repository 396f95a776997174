"""The steps of an agent loop written straight on the openai client."""

import json

from tests.bench import workload


def _declare(function):
    kinds = {str: "string", int: "integer"}
    hints = {name: hint for name, hint in function.__annotations__.items() if name != "return"}
    properties = {name: {"type": kinds[hint]} for name, hint in hints.items()}
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    about = {"name": function.__name__, "description": function.__doc__, "parameters": schema}
    return {"type": "function", "function": about}


_TOOLS = [_declare(workload.find_order), _declare(workload.issue_refund)]


def first_messages(text):
    return [{"role": "system", "content": workload.INSTRUCTIONS}, {"role": "user", "content": text}]


def ask(client, messages):
    reply = client.chat.completions.create(model=workload.MODEL, tools=_TOOLS, messages=messages)
    return reply.choices[0].message.model_dump(exclude_none=True)


def is_gated(reply):
    return reply["tool_calls"][0]["function"]["name"] == "issue_refund"


def run_tool(reply):
    (call,) = reply["tool_calls"]
    function = workload.issue_refund if is_gated(reply) else workload.find_order
    content = function(**json.loads(call["function"]["arguments"]))
    return {"role": "tool", "tool_call_id": call["id"], "content": content}
