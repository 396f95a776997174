"""Where the file names an agent, a server or a policy, so that a rename or a delete can follow."""

from collections.abc import Iterator
from typing import Any

from signoff.bot.config.agents_file.mistakes import Key
from signoff.bot.config.agents_file.tables import as_list
from signoff.bot.config.editing.rewriting import Data

_AGENTS_KEYS = {
    "agents": ("agents", "handoffs"),
    "mcp": ("mcp",),
    "policies": ("approval", "memory_approval"),
}


def at(data: Any, key: Key) -> Any:
    """The value at a key, or None. The file may be of any shape, as it isn't validated yet."""
    for part in key:
        if isinstance(data, list) and isinstance(part, int):
            data = data[part] if part < len(data) else None
        else:
            data = data.get(part) if isinstance(data, dict) else None
    return data


def names_at(data: Any, *key: str | int) -> list[str]:
    return list(table) if isinstance(table := at(data, key), dict) else []


def put(table: Data, key: Key, value: Any) -> None:
    """Sets a key, or for None removes it, with any table that this leaves empty."""
    name = str(key[0])
    if key[1:]:
        inner = table[name] if isinstance(table.get(name), dict) else {}
        put(inner, key[1:], value)
        value = inner or None
    if value is None:
        table.pop(name, None)
    else:
        table[name] = value


def references(data: Data, section: str, name: str) -> list[Key]:
    """The keys whose values name it."""
    return [
        key
        for key in _places(data, section)
        if any(_names(each, section, name) for each in as_list(at(data, key)))
    ]


def redirect(data: Data, section: str, name: str, to: str | bool | None) -> None:
    """Has each reference name another, or for None drops it. True is the default policy."""
    for key in references(data, section, name):
        value, items = at(data, key), list[Any]()
        for each in as_list(value):
            if not _names(each, section, name):
                items.append(each)
            elif to is True:
                items.append({} if isinstance(value, list) else True)
            elif to:
                items.append(to + each.removeprefix(name))
        if items and not isinstance(value, list):
            put(at(data, key[:-1]), key[-1:], items[0])
        else:
            put(at(data, key[:-1]), key[-1:], items or None)


def opened_to_people(before: Data, after: Data) -> list[str]:
    """The agents that people can start after a change only because no agent calls them any more."""

    def is_sub_agent(data: Data, name: str) -> bool:
        return any(
            key[2] == "agents" and key[1] != name for key in references(data, "agents", name)
        )

    return [
        name
        for name in names_at(after, "agents")
        if at(after, ("agents", name, "entry")) is None
        and is_sub_agent(before, name)
        and not is_sub_agent(after, name)
    ]


def _names(value: Any, section: str, name: str) -> bool:
    if section == "mcp" and isinstance(value, str):
        value = value.partition(".")[0]
    return bool(value == name)


def _places(data: Data, section: str) -> Iterator[Key]:
    for agent in names_at(data, "agents"):
        yield from (("agents", agent, key) for key in _AGENTS_KEYS[section])
    if section == "policies":
        for server in names_at(data, "mcp"):
            yield "mcp", server, "approval"
            for tool in names_at(data, "mcp", server, "tools"):
                yield "mcp", server, "tools", tool, "approval"
        yield from (("hooks", n, "approval") for n in range(len(as_list(data.get("hooks")))))
