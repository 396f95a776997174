"""Ways to a card's later states that don't depend on a form."""

from signoff.bot.app import decide
from signoff.bot.app.actor import Actor
from signoff.store.threads import journals
from signoff.store.threads.requests import WaitRef


def approve(world, user, reason="", edit=None):
    """Approve the open wait, and return its card as it then stands."""
    card, thread = world.card, world.thread
    ref = WaitRef.of(thread.row.id, *thread.state.open_waits)
    decide.decide(world.service.deployment, Actor(user), ref, "approve", reason, edit)
    world.settle()
    return world.slack.latest(card)


def record(world, *entries):
    with journals.editing(world.database, world.thread.row.id) as (_, thread):
        for entry in entries:
            thread.journal.record(entry)
    world.settle()
