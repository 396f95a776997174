"""The fields of a server's form that stand for no one key."""

from dataclasses import dataclass
from typing import Any

from signoff.agents.mcp.names import portable
from signoff.bot.config.agents_file.mistakes import Key
from signoff.bot.config.agents_file.tables import as_list
from signoff.bot.config.editing.references import at, put, references
from signoff.bot.config.editing.rewriting import Data
from signoff.bot.console.builder.fields import Checks, Flag

FIRST_AGENT = "assistant"
_FIRST_INSTRUCTIONS = "Do what is asked with your tools, and say what you did."


def spellings(tool: str, server: Any) -> tuple[str, ...]:
    """The names by which the file may mean a server's tool."""
    return tool, portable(tool), portable(f"{at(server, ('prefix',)) or ''}{tool}")


class UsedBy(Checks):
    """The agents whose `mcp` names the server. A file with none gets its first."""

    def stored(self, data: Data, table: Key) -> Any:
        return [key[1] for key in references(data, "mcp", str(table[1]))]

    def store(self, data: Data, table: Key, value: Any) -> None:
        server, before, after = table[1], self.stored(data, table), value or []
        if FIRST_AGENT in after and not data.get("agents"):
            data["agents"] = {FIRST_AGENT: {"instructions": _FIRST_INSTRUCTIONS}}
        for name in set(before) ^ set(after):
            if isinstance(agent := at(data, ("agents", name)), dict):
                listed = as_list(agent.get("mcp", []))
                others = [each for each in listed if str(each).partition(".")[0] != server]
                put(agent, ("mcp",), [*others, server] if name in after else others or None)


@dataclass
class Offered(Flag):
    """Whether `only` and `without` let a tool through. Its key is ("offered", TOOL)."""

    default: bool = True

    def _listed(self, server: Any, option: str) -> tuple[list[Any], list[Any]]:
        """A list's items, and those among them that are other tools."""
        listed = as_list(at(server, (option,)) or [])
        return listed, [it for it in listed if it not in spellings(str(self.key[1]), server)]

    def stored(self, data: Data, table: Key) -> Any:
        only, only_others = self._listed(at(data, table), "only")
        without, without_others = self._listed(at(data, table), "without")
        return without == without_others and (not only or only != only_others)

    def store(self, data: Data, table: Key, value: Any) -> None:
        server, tool = at(data, table), self.key[1]
        only, only_others = self._listed(server, "only")
        _, without_others = self._listed(server, "without")
        if value is not False:
            put(server, ("without",), without_others or None)
            if only and only == only_others:
                server["only"] = [*only, tool]
        elif only_others:
            server["only"] = only_others
        else:  # Emptying `only` would offer every tool.
            server["without"] = [*without_others, tool]
