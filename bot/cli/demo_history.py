"""`signoff demo --history`: runs the demo's month in a service of its own, on a virtual clock."""

import logging
import sys
import threading
from contextlib import ExitStack, closing
from datetime import timedelta

import typer
from pydantic import HttpUrl
from sqlalchemy import event

from signoff.agents.journal.journal import system_clock
from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Price, Settings
from signoff.bot.sandbox.history import DAYS, Month, VirtualClock
from signoff.bot.sandbox.model.script import demo_script
from signoff.bot.sandbox.model.server import ModelServer
from signoff.bot.sandbox.slack import Workspace
from signoff.bot.service import Service
from signoff.store.database import schema

_MODEL = "scripted"
_PRICE = Price(input=5, output=25)
_AT_DEFAULTS = (
    *("openai_api_key", "signoff_model_api", "signoff_model_options", "signoff_context_budget"),
    *("signoff_requests_per_hour", "signoff_scopes"),
    # Nobody's collector wants spans from a month ago.
    *("otel_exporter_otlp_endpoint", "otel_exporter_otlp_traces_endpoint"),
)


def make_history(workspace: Workspace, settings: Settings, stop: threading.Event) -> bool:
    """Fills the demo's database and its Slack. Returns False if it was stopped first."""
    end = system_clock()
    clock = VirtualClock(end - timedelta(days=DAYS))
    with ExitStack() as running:
        model = running.enter_context(ModelServer(demo_script))
        database = running.enter_context(closing(settings.open_database()))
        logging.disable(logging.WARNING)  # The month's failures are meant.
        running.callback(logging.disable, logging.NOTSET)
        own = {name: Settings.model_fields[name].default for name in _AT_DEFAULTS}
        own |= {"openai_base_url": HttpUrl(model.base_url), "signoff_model": _MODEL}
        settings, database.clock = settings.model_copy(update=own), clock.read
        # A month that is cut short is thrown away, so its commits need not wait for the disk.
        event.listen(database.engine, "connect", lambda it, _: it.execute("PRAGMA synchronous=0"))
        schema.migrate(database)
        options = {"web": False, "worker": True}
        catalog = build_catalog(settings)
        service = Service(settings, catalog, database=database, pace=timedelta(0), **options)
        month = Month(service.deployment, service.runtime, workspace, model, clock)
        label = "Making a month of history"
        with typer.progressbar(month.plan(end), label=label, file=sys.stderr) as requests:
            for request in requests:
                if stop.is_set():
                    return False
                month.play(request)
        month.finish(end)
    if every_effect := workspace.effects:  # The page lists only what is done from now on.
        past = len(every_effect())
        workspace.effects = lambda: every_effect()[past:]
    return True


def with_example_price(settings: Settings, *, is_scripted: bool) -> Settings:
    """The settings with a made-up price for the scripted model, so that costs show."""
    model = _MODEL if is_scripted else settings.signoff_model
    prices = {_MODEL: _PRICE, **settings.signoff_prices}
    return settings.model_copy(update={"signoff_prices": prices, "signoff_model": model})
