"""What the Builder's pages work with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from flask import current_app, request

from signoff.agents.definitions.catalog import Catalog, reachable_agents
from signoff.bot.app.oversight.agents_editor import Editor
from signoff.bot.console.builder.forms import Directory
from signoff.bot.console.context import caller
from signoff.bot.views.oversight.graph import Graph, graph_of


@dataclass(frozen=True)
class Builder:
    editor: Editor
    directory: Callable[[], Directory]  # Of the demo's workspace, to choose from.


def _builder() -> Builder:
    found: Builder = current_app.extensions["builder"]
    return found


def editor() -> Editor:
    return _builder().editor.open_to(*caller(), urlsplit(request.host_url).hostname or "")


def directory() -> Directory:
    return _builder().directory()


def graphs(catalog: Catalog, names: Iterable[str]) -> list[Graph]:
    """The graphs of these agents, but for those that an earlier one already shows."""
    found, shown = [], set[str]()
    for name in names:
        if name in catalog.agents and name not in shown:
            found.append(graph_of(catalog.agents[name], catalog))
            shown |= {each.name for each in reachable_agents([catalog.agents[name]])}
    return found
