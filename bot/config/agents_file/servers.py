"""`[mcp.NAME]`: a server and its tools."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import DefinitionError
from signoff.agents.mcp import McpServer
from signoff.agents.mcp.parameters import UnusableTool
from signoff.bot.config.agents_file.conditions import When
from signoff.bot.config.agents_file.mistakes import Key, Mistake, errors_at, suggest
from signoff.bot.config.agents_file.policies import Policies, gates_at
from signoff.bot.config.agents_file.tables import ServerTable


class Server:
    """An MCP server's table. Its policies are checked at once, but it starts only when used."""

    def __init__(self, name: str, table: ServerTable, policies: Policies, folder: Path) -> None:
        self._name, self._table, self._folder = name, table, folder
        self._key = key = ("mcp", name)
        self._gates = gates_at((*key, "approval"), table.approval, policies)
        self._tool_gates = {
            tool: gates_at((*key, "tools", tool, "approval"), each.approval, policies)
            for tool, each in table.tools.items()
            if each.approval is not None
        }
        self._built_from: object = None
        self._built: tuple[dict[str, AnyTool], dict[str, str]] = {}, {}

    @property
    def gates(self) -> list[Approval]:
        return [gate for gates in (self._gates, *self._tool_gates.values()) for gate in gates]

    def chosen(self, only: str, key: Key) -> tuple[dict[str, AnyTool], list[str]]:
        """Returns its tools or one of them, by the server's names, and why any is left out."""
        tools, left_out = self._offer()
        if not only:
            return tools, list(left_out.values())
        with suppress(DefinitionError):
            (only,) = self.mcp.names(only)
        if only in left_out:
            return {}, [left_out[only]]
        if only not in tools:
            raise Mistake(key, f"{self._name} offers no tool named {only}. {suggest(only, tools)}")
        return {only: tools[only]}, []

    def _offer(self) -> tuple[dict[str, AnyTool], dict[str, str]]:
        """Builds the tools once for each time that the server lists them."""
        table, key, server = self._table, self._key, self.mcp
        if (listed := server.listed.by_name()) is not self._built_from:
            for option in ("only", "without", "tools"):
                with errors_at(*key, option):
                    server.names(*getattr(table, option))
            names = server.names(*table.only, without=table.without)
            tools, left_out = server.usable(names, partial(self._tool, self._headings()))
            if not left_out:  # Else the argument may be that of a tool that is left out.
                require_arguments((*key, "approval"), self._gates, tools.values())
            self._built_from, self._built = listed, (tools, left_out)
        return self._built

    def _headings(self) -> dict[str, str]:
        """Returns how the file spells each tool that has a table, by the server's name for it."""
        headings: dict[str, str] = {}
        for heading in self._table.tools:
            (name,) = self.mcp.names(heading)
            if (first := headings.setdefault(name, heading)) != heading:
                problem = f"this is the same tool as {first}. Merge the two tables."
                raise Mistake((*self._key, "tools", heading), problem)
        return headings

    @cached_property
    def mcp(self) -> McpServer:
        table = self._table
        options = table.given("only", "without", "tools")
        options["approval"] = self._gates or False
        if table.command:
            options["cwd"] = self._path("cwd", table.cwd or ".")
            if "/" in table.command:
                options["command"] = str(self._path("command", table.command))
        with errors_at(*self._key):
            return McpServer(self._name, **options)

    def _path(self, option: str, written: str) -> Path:
        try:
            path = self._folder / Path(written).expanduser()
            path.exists()  # It raises for one that is too long, or can't be looked into.
        except (RuntimeError, ValueError):
            problem = "no user has the name after ~. Write ~/ for your own home folder."
            raise Mistake((*self._key, option), problem) from None
        except OSError as error:
            raise Mistake((*self._key, option), f"it can't be used ({error.strerror}).") from None
        return path

    def _tool(self, headings: Mapping[str, str], name: str) -> AnyTool:
        heading = headings.get(name, name)
        key = (*self._key, "tools", heading)
        options = self._table.tools[heading].given() if name in headings else {}
        if heading in self._tool_gates:
            options["approval"] = self._tool_gates[heading] or False
        try:
            tool = self.mcp.tool(name, **options)
        except UnusableTool:
            raise
        except DefinitionError as error:
            raise Mistake(key, str(error)) from None
        require_arguments((*key, "approval"), self._tool_gates.get(heading, ()), [tool])
        return tool


def require_arguments(key: Key, gates: Sequence[Approval], tools: Iterable[AnyTool]) -> None:
    known = dict.fromkeys(name for tool in tools for name in tool.parameters.schema["properties"])
    for gate in gates:
        conditions = gate.when.conditions if isinstance(gate.when, When) else ()
        for name in (*conditions, *(gate.editable or ())):
            if name not in known:
                remedy = suggest(name, known) or "Remove it."
                raise Mistake(key, f"its policy names {name}, which is not an argument. {remedy}")
