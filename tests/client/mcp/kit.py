"""The official MCP client on a real `signoff mcp`, and an agent for it to call."""

import json
import os
import subprocess
from contextlib import ExitStack
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types

from signoff import Agent, Approval, tool
from signoff.client.connection import Connection
from tests.support.api import call, new_token
from tests.support.processes import SIGNOFF
from tests.support.servers import eventually
from tests.support.world import RILEY

LONG_HOLD = 120
REFUND = {"order": "A-1", "amount": 40}


def laptop_token(world, **limits):
    return new_token(world, "mcp", **{"channels": ["C0GENERAL"], "requesters": [RILEY], **limits})


def environment(url, token):
    return {"SIGNOFF_URL": url, "SIGNOFF_TOKEN": token, "PYTHONPATH": os.getenv("PYTHONPATH", "")}


class Shop:
    """An agent whose tools count their effects."""

    def __init__(self, *more, approval=None, **options):
        self.refunds, self.stock = [], 3

        @tool(approval=approval or Approval(), risk="high")
        def refund(order: str, amount: float) -> str:
            """Pay an order back.

            Args:
                amount: In euros.
            """
            self.refunds.append((order, amount))
            return f"Refunded {amount:g} on {order}."

        @tool(idempotent=True)
        def count_stock() -> str:
            return f"{self.stock} in stock"

        @tool
        def take_one() -> str:
            self.stock -= 1
            return f"{self.stock} left"

        self.agent = Agent("shop", tools=[refund, count_stock, take_one, *more], **options)


class Caller:
    """Sends what `signoff mcp` does, and checks it against the OpenAPI document."""

    def __init__(self, world, token=None, **limits):
        self._world, self._token = world, token or laptop_token(world, **limits)

    def _request(self, method, path, body=None):
        return call(self._world, method, f"/mcp{path}", body, token=self._token)

    def send(self, *request):
        """Without settling the world."""
        return Connection(self._world.url, self._token).send(*request)

    def tools(self, **fields):
        return self._request("POST", "/tools", {"agent": "shop", **fields})

    def body(self, name, arguments=None, **fields):
        place = {"agent": "shop", "client": "Editor", "session": "one"}
        return {**place, "tool": name, "arguments": arguments or {}, **fields}

    def post(self, name, arguments=None, **fields):
        return self._request("POST", "/calls", self.body(name, arguments, **fields))

    def read(self, id):
        return self._request("GET", f"/calls/{id}")

    def collect(self, id, claim="mine"):
        return self._request("POST", f"/calls/{id}/collect", {"claim": claim})

    def call(self, name, /, **arguments):
        """The call as it stands once the workers have done what they can."""
        made = self.post(name, arguments)
        assert made.ok, made.text
        return self.read(made.json()["id"]).json()


class RawSession:
    """A client that writes the protocol itself, so as to misbehave at a chosen moment."""

    def __init__(self, url, token):
        self.child = subprocess.Popen(
            [SIGNOFF, "mcp", "shop", "--hold", str(LONG_HOLD)],
            env=environment(url, token),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        about = {"capabilities": {}, "clientInfo": {"name": "Raw", "version": "1"}}
        self.send("initialize", id=0, protocolVersion="2025-06-18", **about)
        assert self.receive()["id"] == 0
        self.send("notifications/initialized")

    def send(self, method, id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        line = json.dumps(message if id is None else {**message, "id": id})
        self.child.stdin.write(f"{line}\n".encode())
        self.child.stdin.flush()

    def receive(self):
        return json.loads(self.child.stdout.readline())

    def close(self):
        with self.child:
            self.child.kill()


class Session:
    """One client with its own `signoff mcp`. While it waits, `tick` does the workers' part."""

    def __init__(self, url, token, *words, tick=lambda: None, hold=LONG_HOLD, **options):
        command = StdioServerParameters(
            command=str(SIGNOFF),
            args=["mcp", *(words or ["shop"]), "--hold", str(hold)],
            env=environment(url, token),
        )
        self._tick, self._stack = tick, ExitStack()
        self.portal = self._stack.enter_context(start_blocking_portal())
        client = Client(
            command, client_info=types.Implementation(name="Editor", version="1"), **options
        )
        self.client = self._stack.enter_context(self.portal.wrap_async_context_manager(client))

    def tools(self):
        return {each.name: each for each in self.portal.call(self.client.list_tools).tools}

    def start(self, name, arguments=None, **options):
        return self.portal.start_task_soon(
            partial(self.client.call_tool, name, arguments, **options)
        )

    def until(self, condition):
        return eventually(lambda: self._tick() or condition(), 60)

    def finish(self, started):
        self.until(started.done)
        return started.result()

    def call(self, name, /, **arguments):
        return self.finish(self.start(name, arguments))

    def outcome(self, name, /, **arguments):
        """Asks until the call isn't pending, as a model is told to."""
        while status(result := self.call(name, **arguments)) == "pending":
            pass
        return result

    def close(self):
        self._stack.close()


def status(result):
    return result.meta["signoff/status"]


def texts(result):
    return [block.text for block in result.content]
