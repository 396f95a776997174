"""A Chat Completions server that plays the workload. The sandbox's checks too much to be quick."""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.bench.workload import ANSWER

READY = "Serving"
_ASKED = re.compile(rb"steps=\d+(?: \w+=[\d.]+)+")
_RESULT = re.compile(rb'"role": ?"tool"')


def _message(results, steps, size, width=1, refunds=1, together=1):
    if results < steps:
        name, numbers = "find_order", range(results, steps)[:width]
        calls = [{"order_id": f"A{number}" + f"x{size}" * bool(size)} for number in numbers]
    else:
        name, numbers = "issue_refund", range(results - steps, refunds)[:together]
        calls = [{"order_id": f"A{number}", "amount": 42} for number in numbers]
    if not calls:
        return {"role": "assistant", "content": ANSWER}
    return {"role": "assistant", "content": None, "tool_calls": [_call(name, it) for it in calls]}


def _call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"call_{uuid4().hex[:24]}", "type": "function", "function": function}


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    lock = threading.Lock()
    in_flight = peak = 0

    def think(self, seconds):
        with self.lock:
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
        time.sleep(seconds)
        with self.lock:
            self.in_flight -= 1

    def take_peak(self):
        with self.lock:
            peak, self.peak = self.peak, 0
        return peak


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 65536  # One packet a reply.

    def do_POST(self):
        # Searched and not parsed, since a long history is megabytes.
        body = self.rfile.read(int(self.headers["Content-Length"]))
        asked = dict(each.split("=") for each in _ASKED.search(body)[0].decode().split())
        if delay := float(asked.pop("delay")):
            self.server.think(delay)
        numbers = {name: int(value) for name, value in asked.items()}
        message = _message(len(_RESULT.findall(body)), **numbers)
        ending = "stop" if message["content"] else "tool_calls"
        self._send(
            id=f"chatcmpl-{uuid4().hex[:24]}",
            object="chat.completion",
            created=int(time.time()),
            model="scripted",
            choices=[{"index": 0, "finish_reason": ending, "message": message}],
            usage={"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20},
        )

    def do_GET(self):
        """The most slow calls in flight at once, since this was last asked."""
        self._send(peak=self.server.take_peak())

    def _send(self, **fields):
        data = json.dumps(fields).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    server = _Server(("127.0.0.1", int(sys.argv[1])), _Handler)
    print(READY, flush=True)
    server.serve_forever()
