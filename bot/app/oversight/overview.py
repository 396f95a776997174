"""The overview covers everyone's threads, and so is for admins and auditors."""

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.settings import Prices
from signoff.bot.views.oversight.overview.figures import Overview, overview_of


def overview(deployment: Deployment, actor: Actor, prices: Prices, days: int, by: str) -> Overview:
    if not deployment.sees_all(actor):
        raise Refused("Only admins and auditors can see the overview of everyone's threads.")
    return overview_of(deployment.database, prices, days, by)
