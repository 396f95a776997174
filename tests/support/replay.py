"""Runs a replay over a `World`'s threads, by other agents than it has deployed."""

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.oversight.replay import replay
from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Settings


def replayed(world, *agents, days=7, **environment):
    given = {name.lower(): value for name, value in world.environment(**environment).items()}
    catalog = build_catalog(Settings(**given), list(agents))
    return replay(Deployment(world.database, catalog), Actor("cli:root", "operator"), days)


def outcomes(report):
    """How many calls had each outcome, by tool, with those that are unchanged under ""."""
    found = {(group.tool, group.outcome): group.calls for group in report.groups}
    return found | ({"": report.calls["unchanged"]} if report.calls["unchanged"] else {})
