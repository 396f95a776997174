"""Fills a `World` with the demo's example history."""

from datetime import timedelta

from signoff.bot.sandbox.history import Month


def fill(world, days=7, **settings):
    """Deploys the examples and plays these days, which end at the world's present."""
    end = world.now
    world.now -= timedelta(days=days)
    service = world.deploy(**settings).service
    Month(service.deployment, service.runtime, world.slack, world.model, world).fill(end)
    world.now = end
    return world
