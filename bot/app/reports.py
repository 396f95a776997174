"""Reports that cover everyone's threads, and so are for admins and auditors."""

from collections.abc import Iterator

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.settings import Prices
from signoff.bot.views import audit
from signoff.bot.views.stats import figures
from signoff.store.database.unreadable import Skipped


def stats(
    deployment: Deployment, actor: Actor, prices: Prices, days: int, skipped: Skipped | None = None
) -> dict[str, str]:
    if not deployment.sees_all(actor):
        raise Refused("Only admins can see the stats, since they cover everyone's threads.")
    return figures(deployment.database, prices, days, skipped)


def audit_records(
    deployment: Deployment, actor: Actor, selection: audit.Selection, skipped: Skipped
) -> Iterator[audit.Record]:
    actor.require("operator")
    return audit.records(deployment.database, selection, skipped)
