"""Checking, saving and reloading the demo's agents file, which only its admins do."""

import shlex
import threading
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import Refused, SignoffError
from signoff.agents.mcp import McpServer
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.agents_file.listings import CONNECTION_KEYS, Listings
from signoff.bot.config.agents_file.mistakes import Mistake
from signoff.bot.config.agents_file.reading import validate
from signoff.bot.config.agents_file.servers import Server
from signoff.bot.config.agents_file.tables import File, ServerTable
from signoff.bot.config.editing.document import ChangedMeanwhile, Document
from signoff.bot.config.loading import catalog_of_file, is_toml
from signoff.bot.config.settings import Settings

NEW_FILE = "agents.toml"


class Off(Refused):
    """This demo's agents can't be edited. The message says why, and what to do."""


class NotReloaded(SignoffError):
    """The file is saved, but the earlier agents still run."""


class ListedTool(NamedTuple):
    name: str  # The server's own.
    description: str
    arguments: list[str]
    only_reads: bool  # By the server's word.
    fault: str  # Why it can't be offered, if it can't.


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class Editor:
    """`host` is where the demo's page listens. `run` puts other agents in place of the running."""

    def __init__(
        self, settings: Settings, host: str, catalog: Catalog, run: Callable[[Catalog], None]
    ) -> None:
        self._settings, self._host, self._run = settings, host, run
        self._examples = None if settings.signoff_agents else catalog
        self.path = Path(settings.signoff_agents or NEW_FILE).expanduser().absolute()
        self.runs_examples = self._examples is not None
        self.running = Document(b"")
        self._listings = Listings()
        self._saving, self._noting = threading.Lock(), threading.Lock()
        self._seen: LRUCache[str, Document] = LRUCache(100)
        if is_toml(settings.signoff_agents or ""):
            self._note_running(Document.read(self.path), catalog)

    def open_to(self, deployment: Deployment, actor: Actor, asked_host: str) -> "Editor":
        """The way to every other method. `asked_host` is the name in the browser's address."""
        if not deployment.is_admin(actor):
            raise Refused("The Builder is for admins. On the demo's page, act as one.")
        why = "The Builder can name commands to run, and the demo lets anyone be anyone."
        if not is_loopback(self._host):
            raise Off(
                f"{why} So it is off while the demo listens on `{self._host}`, where other "
                "machines may reach it. Start the demo with `HOST=127.0.0.1` to use it."
            )
        if not is_loopback(asked_host):
            raise Off(f"{why} So it answers only at this machine's own address, `{self._host}`.")
        if (source := self._settings.signoff_agents) and not is_toml(source):
            raise Off(
                f"These agents are written in Python, in `{shlex.quote(source)}`, and forms can't "
                "safely rewrite a program. Edit it and restart the demo. To build agents here, "
                f"start the demo with `SIGNOFF_AGENTS` unset, or set to a file like `{NEW_FILE}`."
            )
        return self

    def read(self) -> Document:
        """The file as it is now. Raises `Mistake` if it isn't TOML."""
        document = Document.read(self.path)
        _ = document.data
        with self._noting:
            self._seen[document.version] = document
        return document

    def earlier(self, version: str) -> Document | None:
        with self._noting:
            return self._seen.get(version)

    def check(self, document: Document, server: str | None = None) -> Catalog:
        """Returns agents to look at, and starts no server. `server` is checked even if unused."""
        file = validate(File, document.data, ())
        if server in file.mcp:
            self._server(server, document.data["mcp"][server])
        return catalog_of_file(self._settings, file, self.path.parent, self._listings)

    def connect(self, name: str, keys: dict[str, Any]) -> None:
        """Starts or calls a server, for its list of tools. Raises `Unavailable`."""
        self._listings.remember(*self._server(name, keys))

    def tools(self, name: str, keys: dict[str, Any]) -> list[ListedTool] | None:
        """What a server with these keys has listed, if it has."""
        try:
            table, server = self._server(name, keys)
        except SignoffError:
            return None
        if (listed := self._listings.of(table)) is None:
            return None
        self._listings.stand_in(table, server)
        built, faults = server.usable(server.names(), server.tool)  # These have secrets masked.
        return [
            ListedTool(
                each.name,
                tool.description if (tool := built.get(each.name)) else "",
                list(tool.parameters.schema["properties"]) if tool else [],
                bool(each.annotations and each.annotations.read_only_hint),
                faults.get(each.name, ""),
            )
            for each in listed
            if each.name
        ]

    def _server(self, name: str, keys: dict[str, Any]) -> tuple[ServerTable, McpServer]:
        own = {key: value for key, value in keys.items() if key in CONNECTION_KEYS}
        table = validate(ServerTable, own, ("mcp", name))
        return table, Server(name, table, {}, self.path.parent).mcp

    def save(self, document: Document, over: Document) -> None:
        """Loads it for real, then writes it, then runs it. So what can't load is never written."""
        with self._saving:
            if Document.read(self.path) != over:
                raise ChangedMeanwhile
            file = validate(File, document.data, ())
            catalog = catalog_of_file(self._settings, file, self.path.parent, beside=self._examples)
            if document != over:
                document.write(self.path, over)
            try:
                self._run(catalog)
            except SignoffError as error:
                raise NotReloaded(
                    f"It is saved, but the earlier agents are still running. {error}"
                ) from None
            self._note_running(document, catalog)

    def _note_running(self, document: Document, catalog: Catalog) -> None:
        self.running = document
        with suppress(Mistake):  # At start-up, an editor may have just changed it.
            tables = validate(File, document.data, ()).mcp
            for server in set(catalog.servers()) - set(catalog.absent_servers()):
                if isinstance(server, McpServer) and server.name in tables:
                    self._listings.remember(tables[server.name], server)
