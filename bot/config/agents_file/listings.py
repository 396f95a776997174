"""What MCP servers have listed, kept so that a file can be checked without starting any."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from signoff.agents.errors import Unavailable
from signoff.agents.mcp import McpServer
from signoff.agents.mcp.listed_tools import ListedTools
from signoff.bot.config.agents_file.tables import ServerTable

if TYPE_CHECKING:
    from mcp import types

    from signoff.agents.mcp.connection import Connection

# The keys that say which server it is. The others only say what to do with its tools.
CONNECTION_KEYS = (
    *("command", "args", "cwd", "env", "plain_env"),
    *("url", "url_variable", "bearer_token", "headers", "plain_headers"),
)


class Listings:
    def __init__(self) -> None:
        self._tools: dict[str, list[types.Tool]] = {}

    def remember(self, table: ServerTable, server: McpServer) -> None:
        """It asks the server, unless that has been done."""
        self._tools[_identity(table)] = list(server.listed.by_name().values())

    def of(self, table: ServerTable) -> "list[types.Tool] | None":
        return self._tools.get(_identity(table))

    def stand_in(self, table: ServerTable, server: McpServer) -> None:
        """Has a server give the tools that it listed before, or else count as down."""
        connection = cast("Connection", _Remembered(server.name, self.of(table)))
        server.listed = ListedTools(connection, table.prefix)


def _identity(table: ServerTable) -> str:
    keys: Mapping[str, Any] = table.model_dump(include=set(CONNECTION_KEYS))
    return json.dumps(keys, sort_keys=True)


class _Remembered:
    def __init__(self, name: str, tools: "list[types.Tool] | None") -> None:
        self.name, self._tools = name, tools

    def list_tools(self) -> "list[types.Tool]":
        if self._tools is None:
            raise Unavailable(f"The MCP server {self.name} has not listed its tools.")
        return self._tools

    def close(self) -> None:
        """Nothing was opened."""
