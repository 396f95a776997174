"""The one place where a process is wired together: web, worker, or both."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cached_property, partial
from typing import Self

from flask import Flask
from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import MissingExtra
from signoff.agents.journal.journal import Journal
from signoff.bot.app.actor import Deployment
from signoff.bot.config import slash_command
from signoff.bot.config.loading import cautions
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.bot.console.app import build_console, mount
from signoff.bot.console.context import Site
from signoff.bot.http.api.callbacks import call_back
from signoff.bot.http.api.long_poll import note_position
from signoff.bot.http.routes import build_routes
from signoff.bot.http.server import Server
from signoff.bot.http.switch import Switch
from signoff.bot.http.waiting_room import WaitingRoom
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, explain
from signoff.bot.slack.directory import SlackDirectory
from signoff.bot.slack.display_names import DisplayNames
from signoff.bot.slack.listeners.ack_deadline import AckDeadline
from signoff.bot.slack.listeners.bolt_app import build_app
from signoff.bot.slack.listeners.context import ListenerContext
from signoff.bot.slack.listeners.events_route import with_events_route
from signoff.bot.slack.listeners.home import HomePublisher
from signoff.bot.slack.outgoing.sender import SlackSender
from signoff.bot.slack.outgoing.status_line import PASS_SECONDS, StatusLine
from signoff.bot.slack.reading.reader import SlackReader
from signoff.jobs.outbox.outcomes import Outcome
from signoff.jobs.process.joining import Joiner
from signoff.jobs.process.runtime import Runtime, Tuning
from signoff.jobs.telemetry.observer import Observer
from signoff.jobs.threads import queue
from signoff.store.database import schema
from signoff.store.database.database import Database
from signoff.store.database.tables import Outgoing
from signoff.store.threads import positions
from signoff.store.threads.journals import StoredThread

_REQUESTS_AT_ONCE = 64
_HOME_SECONDS = 2
_SWEEPS_PER_JOIN = 3


class Service:
    """One process. Entering it starts everything, and leaving stops it all in a safe order."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        *,
        web: bool,
        worker: bool,
        database: Database | None = None,
        pace: timedelta = Tuning.pace,
    ) -> None:
        slash_command.use(settings.signoff_command)
        self._settings = settings
        self._slack = Slack(settings)
        self._web = web
        self._cleanup = ExitStack()
        self._replacing: Service | None = None
        self._owns_database = True
        self._http: tuple[Server, Switch] | None = None
        self.url: str | None = None
        self.database = database or settings.open_database()
        catalog.directory = self._directory = SlackDirectory(self._slack, self.database.clock)
        catalog.reader = SlackReader(self._slack)
        self._sender = SlackSender(self._slack, catalog, settings.signoff_ops_channel)
        self.observer = _observer(settings, catalog)
        self.runtime = Runtime(
            self.database,
            queue.connect(settings.redis),
            catalog,
            settings.model(),
            self._deliver,
            Tuning(
                lease=timedelta(seconds=settings.signoff_lease_seconds),
                sweep=timedelta(seconds=settings.signoff_sweep_seconds),
                workers=settings.signoff_concurrency if worker else 0,
                watchdog=web,
                pace=pace,
            ),
            self.observer,
        )
        self.waiting_room = WaitingRoom(partial(positions.read, self.database))
        self.database.on_commit = self._committed
        per_hour, prices = settings.signoff_requests_per_hour, settings.signoff_prices
        self.deployment = Deployment(self.database, catalog, self.runtime.wake, per_hour)
        deadline = AckDeadline(self.database, self.runtime.rush.request_in_progress)
        self.home = HomePublisher(self.deployment, self._slack, pace)
        self.context = ListenerContext(
            self.deployment, self._slack, prices, deadline, self.home, settings.signoff_url
        )
        if web:
            self.runtime.add_task("Home refresh", _HOME_SECONDS, self.home.refresh_once)
        if worker:
            status_line = StatusLine(self._slack, self.runtime.heartbeat)
            self.runtime.add_task("status line", PASS_SECONDS, status_line.refresh_once)

        warnings = partial(cautions, settings, catalog)
        heartbeat = self.runtime.heartbeat
        self.joiners = [Joiner(each, catalog, heartbeat, warnings) for each in catalog.servers()]
        join_seconds = _SWEEPS_PER_JOIN * settings.signoff_sweep_seconds
        for joiner in self.joiners:
            self.runtime.add_task(f"wait for {joiner.name}", join_seconds, joiner.join_once)

    def replace(self, other: "Service") -> None:
        """Have entering this one take over the address of another, whose database it was given.

        The other then takes no more work, and leaving it waits for the work that it has in hand.
        """
        self._replacing, self._owns_database = other, False
        self._http, self.waiting_room = other._http, other.waiting_room

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.callback(self._close_database)
            cleanup.callback(self.observer.close)
            schema.require_current(self.database)
            self._slack.check_token()
            if self._web:
                app = self.bolt_app()
                routes = self.routes(app)
                self._http = server, switch = self._http or self._bind(routes)
                self.home.watch()  # It may replace a process whose viewers are still looking.
            self.runtime.start()
            cleanup.callback(self.runtime.stop)
            cleanup.callback(self.context.after_ack.shutdown)
            cleanup.callback(self.context.deadline.close)
            if self._web:
                if self._replacing:
                    self._take_over(self._replacing)
                    switch.app = routes
                else:
                    server.start()
                cleanup.callback(_stop_serving, server, switch, routes)
                self.url = server.url
                if self._settings.slack_app_token:
                    self._connect_socket(app, cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _take_over(self, other: "Service") -> None:
        other.runtime.advancer.stopping.set()
        other._owns_database, self._owns_database = False, True
        self._replacing = None  # Or every earlier one would stay in memory.

    def _close_database(self) -> None:
        if self._owns_database:
            self.database.close()

    def _committed(self, journal: Journal, since: int) -> None:
        self.waiting_room.wake(journal.thread_id)
        self.observer.committed(journal, since)

    def _deliver(self, outgoing: Outgoing, thread: StoredThread | None) -> Outcome:
        if outgoing.kind == "callback" and thread:
            return call_back(self._settings, thread)
        return self._sender.deliver(outgoing, thread)

    def bolt_app(self) -> App:
        secret = self._settings.slack_signing_secret
        return build_app(self.context, secret.get_secret_value() if secret else "")

    @cached_property
    def console(self) -> Flask:
        names = DisplayNames(self._slack, self._directory.roster, self.database.clock)
        return build_console(Site(self.deployment, self._settings, names))

    def routes(self, app: App) -> Flask:
        routes = build_routes(self.deployment, self._settings)
        routes.before_request(note_position)
        mount(routes, lambda: self.console)
        has_secret = bool(self._settings.slack_signing_secret)
        serve = with_events_route(routes.wsgi_app, app, has_secret=has_secret)
        routes.wsgi_app = serve  # type: ignore[method-assign,assignment]
        return routes

    def _bind(self, routes: Flask) -> tuple[Server, Switch]:
        host, port, switch = self._settings.host, self._settings.port, Switch(routes)
        with listening(self._settings):
            return Server(switch, host, port, _REQUESTS_AT_ONCE, room=self.waiting_room), switch

    def _connect_socket(self, app: App, cleanup: ExitStack) -> None:
        token = self._settings.secret("slack_app_token", "")
        handler = SocketModeHandler(app, token, concurrency=_REQUESTS_AT_ONCE)
        cleanup.callback(handler.close)
        try:
            handler.connect()  # type: ignore[no-untyped-call]
        except NETWORK_ERRORS as error:
            raise explain(error, "SLACK_APP_TOKEN", "Basic Information") from None


def _stop_serving(server: Server, switch: Switch, routes: Flask) -> None:
    if switch.app is routes:
        server.stop()
    else:
        switch.wait_until_done(routes)


def _observer(settings: Settings, catalog: Catalog) -> Observer:
    if not (settings.otel_exporter_otlp_endpoint or settings.otel_exporter_otlp_traces_endpoint):
        return Observer()
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        from signoff.jobs.telemetry.tracing import Tracing
    except ImportError:
        cause = "An OTEL_EXPORTER_OTLP endpoint is set, and traces need Signoff's otel extra"
        raise MissingExtra("otel", cause) from None
    environment = settings.signoff_environment
    return Tracing(OTLPSpanExporter(), catalog, settings.signoff_model, environment)


@contextmanager
def listening(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"Can't listen on {settings.host}:{settings.port} ({error.strerror})."
        raise SettingError(f"{problem} Set HOST or PORT.") from None
