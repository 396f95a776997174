"""An MCP server over stdio. Its one tool has a default, and returns the arguments that it got."""

import json
import sys

SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "string"}, "archived": {"type": "boolean", "default": True}},
    "required": ["id"],
}


def answer(method, params):
    match method:
        case "initialize":
            return {
                "result": {
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "wiki", "version": "1"},
                }
            }
        case "tools/list":
            return {"result": {"tools": [{"name": "update_page", "inputSchema": SCHEMA}]}}
        case "tools/call":
            text = json.dumps(params["arguments"])
            return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
