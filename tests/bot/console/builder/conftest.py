from contextlib import ExitStack
from pathlib import Path

import pytest

from signoff.bot.cli.demo import demo_settings
from signoff.bot.cli.demo.app import DemoApp, populate
from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Settings
from signoff.bot.sandbox.model.script import demo_script
from signoff.bot.sandbox.slack import Workspace
from signoff.testing import ModelServer
from tests.support.console import Visitor
from tests.support.servers import eventually
from tests.support.world import ADMIN, RILEY


class Demo:
    """The demo's app in this process, with its background work running."""

    def __init__(self, app, slack):
        self.app, self.slack, self.url = app, slack, app.service.url
        self.admin = self.visitor(ADMIN)

    def visitor(self, person):
        visitor = Visitor(self)
        visitor.get(f"/as/{person}")
        return visitor

    def form(self, section, **query):
        return self.admin.get(f"/builder/{section}", **query)

    @property
    def agents(self):
        return self.app.service.deployment.catalog.agents

    def card_for(self, request):
        before = len(self.cards())
        self.slack.command(RILEY, request)
        return eventually(lambda: self.cards()[before:])[0]

    def cards(self):
        return [each for each in self.slack.messages("C0GENERAL") if "Approve" in each.buttons]


@pytest.fixture
def demo():
    """Starts it with this text as agents.toml, or with none as the examples."""
    with ExitStack() as cleanup:

        def start(text=None, host="127.0.0.1", source="agents.toml"):
            if text is not None:
                Path(source).write_bytes(text.encode())
            slack = cleanup.enter_context(Workspace())
            slack.clock = lambda: 0
            model = cleanup.enter_context(ModelServer(demo_script))
            given = Settings(
                signoff_agents=None if text is None else source,
                openai_base_url=model.base_url,
                signoff_concurrency=2,
                signoff_sweep_seconds=0.5,
            )
            catalog = build_catalog(settings := demo_settings(slack, given))
            populate(slack, catalog, uses_examples=text is None)
            return Demo(cleanup.enter_context(DemoApp(slack, settings, catalog, host)), slack)

        yield start
