"""The official MCP client on a real `signoff mcp`, and an agent for it to call."""

import os
from contextlib import ExitStack
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types

from signoff import Agent, Approval, tool
from tests.support.api import new_token
from tests.support.processes import SIGNOFF
from tests.support.servers import eventually
from tests.support.world import RILEY

LONG_HOLD = 120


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
