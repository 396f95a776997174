"""Loopback servers that misbehave as proxies and networks do."""

import asyncio
import inspect
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PENDING = {"id": "1", "status": "pending", "action": "deploy", "arguments": {}, "edited": False}
PENDING |= {"requester": None, "decided_by": [], "reason": None, "link": None}


def finish(result):
    """The result of a call, whether or not it was async."""
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def reply(status, content, **headers):
    body = content if isinstance(content, bytes) else json.dumps(content).encode()

    def answer(handler):
        handler.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return answer


def hang_up(handler):
    pass


def silence(handler):
    handler.server.closing.wait()


def drip(start):
    def answer(handler):
        handler.wfile.write(start)
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b" ")

    return answer


class Scripted(ThreadingHTTPServer):
    """Gives its answers in turn, and the last one from then on."""

    request_queue_size = 256

    def __init__(self, *answers, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers, self.requests, self.closing = list(answers), [], threading.Event()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        answers = self.server.answers
        with suppress(OSError):
            (answers.pop(0) if len(answers) > 1 else answers[0])(self)

    do_POST = do_GET

    def log_message(self, *details):
        pass
