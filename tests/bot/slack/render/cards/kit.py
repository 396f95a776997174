"""Ways to a card's later states that don't depend on a form."""

from datetime import timedelta

from signoff.bot.app import away, decide
from signoff.bot.app.actor import Actor
from signoff.store.threads.requests import WaitRef


def approve(world, user, reason="", edit=None, grant=None):
    """Approve the open wait, and return its card as it then stands."""
    card, thread = world.card, world.thread
    ref = WaitRef.of(thread.row.id, *thread.state.open_waits)
    decide.decide(world.service.deployment, Actor(user), ref, "approve", reason, edit, grant=grant)
    world.settle()
    return world.slack.latest(card)


def hand_over(world, user, to):
    away.go_away(world.service.deployment, Actor(user), to, world.now.date() + timedelta(days=2))
