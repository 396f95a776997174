"""A line about each of the file's agents, servers and policies."""

from typing import Any, NamedTuple

from signoff.bot.config.agents_file.mistakes import Mistake
from signoff.bot.config.agents_file.tables import as_list
from signoff.bot.config.editing.references import at, names_at, references
from signoff.bot.config.editing.rewriting import Data
from signoff.bot.console import formats
from signoff.bot.console.builder.drafts import NOUNS, Subject
from signoff.bot.views.text import one_line


class Row(NamedTuple):
    name: str
    about: str
    is_unused: bool


def rows(data: Data, section: str) -> list[Row]:
    describe = {"agents": _agent, "mcp": _server, "policies": _policy}[section]
    return [
        Row(
            name,
            one_line(describe(data[section][name]), 120),
            section != "agents" and not references(data, section, name),
        )
        for name in names_at(data, section)
    ]


def _first(table: Any, *keys: str) -> str:
    return next((str(value) for key in keys if (value := at(table, (key,)))), "")


def _agent(table: Any) -> str:
    return _first(table, "description", "instructions")


def _server(table: Any) -> str:
    return _first(table, "command", "url", "url_variable")


def _policy(gates: Any) -> str:
    return "Asks " + ", then ".join(map(_gate, as_list(gates)))


def _gate(table: Any) -> str:
    people = [formats.name(str(each)) for each in as_list(at(table, ("approvers",)) or [])]
    quorum, arguments = at(table, ("quorum",)) or 1, names_at(table, "when")
    who = " or ".join(people) or "a default approver"
    if quorum != 1:
        who = f"{quorum} of {', '.join(people) or 'the default approvers'}"
    return who + (f", depending on {' and '.join(arguments)}" if arguments else "")


def subject_of(problem: Exception | None, data: Data) -> Subject | None:
    """The table in which a mistake is, if there is a form for it."""
    if isinstance(problem, Mistake):
        match problem.key:
            case (str(section), str(name), *rest) if section in NOUNS:
                gate = rest[0] if rest and isinstance(rest[0], int) else 0
                return Subject(section, name, gate) if name in names_at(data, section) else None
    return None
