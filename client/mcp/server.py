"""The MCP side of `signoff mcp`. One process is one session."""

import getpass
import json
import os
import secrets
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from signoff.client.async_connection import AsyncConnection
from signoff.client.errors import ClientError, Unreachable
from signoff.client.mcp import words
from signoff.client.mcp.calls import Calls, View

_Context = ServerRequestContext[Any]
_LISTING_PATIENCE = 5  # Clients give a server as little as 10 seconds to start.
_RETRY_SECONDS = 3
_LAST_SECONDS = 2  # A client waits about that long for its server to exit.
_LONGEST_NAME = 200


class ToolServer:
    def __init__(
        self, connection: AsyncConnection, agent: str, requester: str | None, hold: float
    ) -> None:
        self._connection = connection
        self._calls = Calls(connection, hold)
        self._whose = {"agent": agent, "requester": requester}
        self._place = {"session": secrets.token_hex(8), "folder": str(Path.cwd()), "user": _login()}
        self._changes = InMemorySubscriptionBus()
        self._incomplete: tuple[_Context, View | None] | None = None  # The client's last listing.
        self._server: Server[Any] = Server(
            f"signoff-{agent}",
            instructions=words.INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._changes),
        )
        self._server.add_notification_handler(
            "notifications/cancelled", types.CancelledNotificationParams, self._cancelled
        )

    async def serve(self) -> None:
        """Runs until the client closes standard input."""
        options = self._server.create_initialization_options(
            NotificationOptions(tools_changed=True)
        )
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_repeat, self._calls.collect_sent)
            tasks.start_soon(_repeat, self._look_for_tools)
            async with stdio_server(stdout=_Output(self._calls, tasks)) as (read, write):
                await self._server.run(read, write, options)
            with anyio.move_on_after(_LAST_SECONDS):
                await self._calls.collect_sent()
            tasks.cancel_scope.cancel()

    async def _listing(self) -> View:
        send = self._connection.send
        return dict(await send("POST", "/mcp/tools", self._whose, patience=_LISTING_PATIENCE))

    async def _list_tools(self, context: _Context, params: object) -> types.ListToolsResult:
        try:
            listing = await self._listing()
        except ClientError as error:
            self._incomplete = (context, None) if isinstance(error, Unreachable) else None
            print(f"signoff: {error}", file=sys.stderr)  # Some clients show only this.
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        self._incomplete = (context, listing) if listing["absent_servers"] else None
        return types.ListToolsResult(tools=[words.listed_tool(each) for each in listing["tools"]])

    async def _look_for_tools(self) -> None:
        """After a listing that an outage spoiled, tell the client once there is a better one."""
        if (incomplete := self._incomplete) is None:
            return
        context, given = incomplete
        with suppress(ClientError):
            if await self._listing() != given and self._incomplete is incomplete:
                self._incomplete = None
                await self._changes.publish(ToolsListChanged())
                await context.session.send_tool_list_changed()  # For the older protocols.

    async def _call_tool(
        self, context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = {"tool": params.name, "arguments": params.arguments or {}}
        body = {**self._whose, **self._place, **call, "client": _client_name(context)}
        seen: View = {}
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._report_progress, context, seen)
            try:
                view = await self._calls.ask(str(context.request_id), body, seen.update)
                result = words.call_result(view)
            except ClientError as error:
                result = words.error_result(error)
            tasks.cancel_scope.cancel()
        return result

    async def _report_progress(self, context: _Context, seen: View) -> None:
        await anyio.sleep(self._calls.news_every / 2)  # Out of step, so that the news is fresh.
        for notices in count(1):
            message = words.standing(seen) if seen else "Reaching Signoff."
            await context.session.report_progress(notices, message=message)
            await anyio.sleep(self._calls.news_every)

    async def _cancelled(self, context: object, params: types.CancelledNotificationParams) -> None:
        self._calls.cancelled(str(params.request_id))


class _Output(anyio.AsyncFile[str]):
    """Standard output, which has an outcome collected only once its answer has been written."""

    def __init__(self, calls: Calls, tasks: TaskGroup) -> None:
        super().__init__(open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False))  # noqa: SIM115
        self._calls, self._tasks = calls, tasks

    async def write(self, line: Any) -> int:
        message = json.loads(line)
        request = str(message["id"]) if "result" in message else None
        if request is not None:
            self._calls.sending(request)
        try:
            written = await super().write(line)
            await self.flush()
        except OSError:  # The client is gone. A clean exit would wait for its input to end too.
            os._exit(1)
        if request is not None and self._calls.sent(request):
            self._tasks.start_soon(self._calls.collect_sent)
        return written


async def _repeat(one_pass: Callable[[], Awaitable[None]]) -> None:
    while True:
        await anyio.sleep(_RETRY_SECONDS)
        await one_pass()


def _client_name(context: _Context) -> str:
    params = context.session.client_params
    name = params.client_info.title or params.client_info.name if params else ""
    return name.strip()[:_LONGEST_NAME] or "An MCP client"


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # As in a container whose user has no name.
        return ""
