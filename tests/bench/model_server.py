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
_ASKED = re.compile(rb"steps=(\d+) size=(\d+) delay=([\d.]+)")
_RESULT = re.compile(rb'"role": ?"tool"')


def _message(results, steps, size):
    if results > steps:
        return {"role": "assistant", "content": ANSWER}
    if results == steps:
        name, arguments = "issue_refund", {"order_id": "A0", "amount": 42}
    else:
        name, arguments = "find_order", {"order_id": f"A{results}" + f"x{size}" * bool(size)}
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{uuid4().hex[:24]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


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
        steps, size, delay = _ASKED.search(body).groups()
        if float(delay):
            self.server.think(float(delay))
        message = _message(len(_RESULT.findall(body)), int(steps), int(size))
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
