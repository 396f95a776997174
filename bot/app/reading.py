"""Reading more of a call than its card shows."""

from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.cards import CardView
from signoff.store.threads import actions, journals
from signoff.store.threads.requests import WaitRef


def whole_card(deployment: Deployment, actor: Actor, ref: WaitRef) -> CardView:
    """A card, open or decided, for any member who can see its button."""
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id)
    return CardView.of(thread, actions.find_wait(thread, ref))
