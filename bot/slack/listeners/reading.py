"""A card's buttons that only show more."""

from signoff.bot.app import reading
from signoff.bot.slack.listeners.context import ListenerContext, Payload
from signoff.bot.slack.render import batches
from signoff.bot.slack.render.cards.pages import trail_view, whole_view
from signoff.store.threads.requests import WaitRef


def view_whole(context: ListenerContext, body: Payload) -> None:
    ref, _, page = body["actions"][0]["value"].partition("#")
    card = reading.whole_card(context.deployment, context.clicker(body), WaitRef.parse(ref))
    context.show(body, whole_view(card, int(page)))


def view_batch(context: ListenerContext, body: Payload) -> None:
    ref, _, page = body["actions"][0]["value"].partition("#")
    batch = reading.whole_batch(context.deployment, context.clicker(body), WaitRef.parse(ref))
    context.show(body, batches.whole_batch(batch, int(page)))


def view_trail(context: ListenerContext, body: Payload) -> None:
    value, _, page = body["actions"][0]["value"].partition("#")
    ref = WaitRef.parse(value)
    steps = reading.what_led_here(context.deployment, context.clicker(body), ref)
    context.show(body, trail_view(steps, ref, int(page)))
