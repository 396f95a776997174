"""Exporting a thread, for whoever may look it up."""

from typing import Any

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.lookup import find_thread
from signoff.bot.views import export
from signoff.bot.views.scenario import as_scenario
from signoff.bot.views.timeline import as_of


def export_thread(
    deployment: Deployment, actor: Actor, reference: str, at: int | None
) -> dict[str, Any]:
    return export.export(as_of(find_thread(deployment, actor, reference, to_read=True), at))


def export_scenario(deployment: Deployment, actor: Actor, reference: str) -> str:
    return as_scenario(find_thread(deployment, actor, reference, to_read=True))
