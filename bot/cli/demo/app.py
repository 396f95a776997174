"""The app that the demo runs, and puts in place again when the Builder has changed its agents."""

import threading
from contextlib import ExitStack
from typing import Self

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.examples import effects
from signoff.agents.mcp import McpServer
from signoff.bot.app.oversight.agents_editor import Editor
from signoff.bot.config.ids import GROUP_ID, USER_ID
from signoff.bot.config.settings import Settings
from signoff.bot.console import demo_access
from signoff.bot.console.builder.context import Builder
from signoff.bot.console.builder.forms import Directory
from signoff.bot.console.builder.routes import add_builder
from signoff.bot.sandbox.model.operations import PATCH, RESTART, SET
from signoff.bot.sandbox.signals import Sender
from signoff.bot.sandbox.slack import Workspace
from signoff.bot.service import Service
from signoff.bot.slack.manifest import EVENTS_PATH, SHORTCUTS
from signoff.bot.views.text import one_line, show_arguments
from signoff.store.database import schema

_EFFECT_CHARS = 240
_SID = "U0SECURITY2"
_EXAMPLE_REQUESTS = [
    "/signoff hr Onboard Dana Lee (dana@example.com) with admin access to GitHub",
    *(f"/signoff operations {request}" for request in (SET, PATCH, RESTART)),
    "/signoff refunds Refund $250 on order A17, it arrived broken",
    "@Signoff releases Release billing 1.4.2",
    "/signoff onboarding Hire Dana Lee, who wants a Linux laptop",
    "/signoff support Kim wants to return order A17 for a refund",
]


class DemoApp:
    """`host` is where the workspace's page listens."""

    def __init__(
        self, workspace: Workspace, settings: Settings, catalog: Catalog, host: str
    ) -> None:
        self._workspace, self._settings = workspace, settings
        self._examples = None if settings.signoff_agents else catalog
        self._builder = Builder(Editor(settings, host, catalog, self.reload), self._directory)
        self._retiring = ExitStack()
        self.service = self._new_service(catalog, None)

    def __enter__(self) -> Self:
        schema.migrate(self.service.database)
        self._connect_page(self.service.__enter__())
        return self

    def __exit__(self, *exception: object) -> None:
        with self._retiring:
            self.service.__exit__()

    def reload(self, catalog: Catalog) -> None:
        """Like a rollout: the new agents start, and the old finish the steps in hand."""
        old = self.service
        add_named(self._workspace, catalog)
        self.service = self._new_service(catalog, old).__enter__()
        self._connect_page(self.service)
        # Not here: a tool may take minutes, and the old one may be serving this very request.
        retiring = threading.Thread(target=_retire, args=[old], name="retiring", daemon=True)
        retiring.start()
        self._retiring.callback(retiring.join)

    def _new_service(self, catalog: Catalog, old: Service | None) -> Service:
        database = old.database if old else None
        service = Service(self._settings, catalog, web=True, worker=True, database=database)
        if old:
            service.replace(old)
        service.console.register_blueprint(demo_access.routes)
        add_builder(service.console, self._builder)
        return service

    def _connect_page(self, service: Service) -> None:
        workspace, catalog = self._workspace, service.deployment.catalog
        token = self._settings.secret("signoff_api_token", "")
        sender = Sender(service.database, catalog, service.url or "", token)
        workspace.signals, workspace.send_signal = sender.possible, sender.send
        workspace.request_url = f"{service.url}{EVENTS_PATH}"
        examples = self._examples.agents.values() if self._examples else ()
        kept = [each.name for each in catalog.agents.values() if each in examples]
        commands = ("inbox", "threads", "grants", "away", "console", "help")
        workspace.suggestions = [
            *(f"/signoff {each.name} " for each in catalog.entry_agents if each.name not in kept),
            *(each for each in _EXAMPLE_REQUESTS if each.split()[1] in kept),
            *(f"/signoff {each}" for each in commands),
        ]

    def _directory(self) -> Directory:
        workspace = self._workspace
        with workspace.lock:
            members = [it for it in workspace.users.values() if workspace.is_colleague(it.id)]
            people = {it.id: it.name for it in members if not (it.bot or it.guest)}
            groups = {it.id: f"@{it.handle}" for it in workspace.groups.values()}
            channels = [it for it in workspace.channels.values() if it.id.startswith("C")]
            return Directory(people | groups, {it.id: f"#{it.name}" for it in channels})


def _retire(service: Service) -> None:
    service.__exit__()
    for server in service.deployment.catalog.servers():
        if isinstance(server, McpServer):
            server.close()


def add_named(workspace: Workspace, catalog: Catalog) -> None:
    """Adds the people, groups and channels that the agents name and the workspace lacks."""
    for name in catalog.named():
        if GROUP_ID.fullmatch(name) and name not in workspace.groups:
            workspace.add_group(name, name.lower(), ["U0MORGAN", "U0FINANCE"])
        if USER_ID.fullmatch(name) and name not in workspace.users:
            role = "admin" if name in catalog.admins else "from your settings"
            workspace.add_user(name, name, role)
    policies = [tool.gates for _, tool in catalog.tools()] + list(catalog.policies.values())
    for gates in (*policies, *(each.policies for each in catalog.absent_tools())):
        for gate in gates:
            if gate.channel and gate.channel not in workspace.channels:
                workspace.add_channel(gate.channel, gate.channel.lower())


def populate(workspace: Workspace, catalog: Catalog, *, uses_examples: bool) -> None:
    add_named(workspace, catalog)
    workspace.shortcuts = SHORTCUTS
    if uses_examples:
        effects.FILE.unlink(missing_ok=True)
        workspace.effects = lambda: [
            f"{effect.pop('tool')}: {one_line(show_arguments(effect), _EFFECT_CHARS)}"
            for effect in effects.recorded()
        ]
        # Sid approves releases from outside #security, so the card is sent as a direct message.
        workspace.add_user(_SID, "Sid", "security, not in #security")
        workspace.channels["C0SECURITY"].members = set(workspace.users) - {_SID}
