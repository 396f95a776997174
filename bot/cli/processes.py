"""`signoff run`, `web` and `worker`: start, wait for a signal, stop cleanly."""

import gc
import itertools
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from signoff.agents.definitions.catalog import Catalog
from signoff.bot.config.loading import build_catalog, cautions
from signoff.bot.config.logs import configure_logging
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.bot.http.liveness import liveness_route
from signoff.bot.http.server import Server
from signoff.bot.service import Service
from signoff.jobs.threads.liveness import CHECK_SECONDS, Liveness
from signoff.store import tokens
from signoff.store.database import schema

log = logging.getLogger("signoff")


def serve(*, web: bool, worker: bool) -> None:
    settings = Settings.read()
    settings.require_slack(receiving=web)
    if not (web and worker):
        settings.require_shared_services()
    catalog = build_catalog(settings)
    if worker and catalog.needs_model:
        settings.require_model()
    service = Service(settings, catalog, web=web, worker=worker)
    if web and worker:
        schema.migrate(service.database)
    stop = stop_on_signal()
    configure_logging(settings, logging.INFO, "text" if web and worker else "json")
    with _answering_probes(settings, service, catalog), service, _start_up_frozen():
        for caution in cautions(settings, catalog, tokens.any_made(service.database)):
            log.warning("%s", caution)
        if web:
            mode = "Socket Mode" if settings.slack_app_token else "HTTP"
            log.info("Listening on %s. Slack reaches it over %s.", service.url, mode)
        if worker:
            log.info("Advancing up to %d threads at once.", settings.signoff_concurrency)
        stop.wait()
        log.info("Stopping once the steps in hand are done. A second Ctrl-C stops at once.")


@contextmanager
def _start_up_frozen() -> Iterator[None]:
    """Keeps the collector off what start-up made. Going through that would stall every click."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()  # Or a file that a user's module left open might never be flushed.


@contextmanager
def _answering_probes(settings: Settings, service: Service, catalog: Catalog) -> Iterator[None]:
    """Serves `/livez` if it has a port, from before the service starts until it has stopped."""
    if (port := settings.signoff_liveness_port) is None:
        yield
        return
    runtime = service.runtime
    liveness = Liveness(
        service.database, catalog, runtime.queue.progress, runtime.advancer.stopping
    )
    runtime.add_task("liveness check", CHECK_SECONDS, liveness.excuse_outage)
    try:
        server = Server(liveness_route(liveness.problem), settings.host, port, 2).start()
    except OSError as error:
        problem = f"Can't listen on {settings.host}:{port} ({error.strerror})."
        raise SettingError(f"{problem} Give each process its own SIGNOFF_LIVENESS_PORT.") from None
    try:
        yield
    finally:
        server.stop()


def stop_on_signal() -> threading.Event:
    """An event that SIGINT or SIGTERM sets. Only a second SIGINT kills: SIGTERM can come twice."""
    stop, earlier_signals = threading.Event(), itertools.count()

    def handle(number: int, frame: object) -> None:
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not next(earlier_signals):  # A later one may interrupt code that has the event's lock.
            stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
