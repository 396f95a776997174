"""The demo's list of the signals that can be sent."""

from sqlalchemy import exc

from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Settings
from signoff.bot.sandbox.signals import Sender
from tests.bot.http.kit import ask, serve


def test_the_list_outlasts_a_busy_database(lite, monkeypatch):
    lite.deploy().ask("onboarding Onboard Dana Lee")
    catalog = build_catalog(Settings(signoff_approvers="U0MORGAN"))
    sender = Sender(lite.database, catalog, lite.url, "")
    before = sender.possible()

    def busy():
        raise exc.TimeoutError("no connection came free")

    monkeypatch.setattr(lite.database.engine, "connect", busy)

    assert [each["name"] for each in before] == ["documents_signed", "hardware_delivered"]
    assert sender.possible() == before


def test_an_open_api_approval_has_none(lite):
    ask(serve(lite))

    assert lite.thread.row.status == "waiting"
    assert Sender(lite.database, lite.service.deployment.catalog, lite.url, "").possible() == []
