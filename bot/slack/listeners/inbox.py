"""The inbox's own controls, in a message or in App Home, and drawing it again after a click."""

import json
from typing import NamedTuple, Self

from signoff.bot.app import inbox
from signoff.bot.app.actor import Actor
from signoff.bot.slack.listeners.context import ListenerContext, Payload, is_from_home, is_review
from signoff.bot.slack.render import inbox as render
from signoff.bot.slack.render.inbox import controls
from signoff.bot.views.inbox import InboxQuery
from signoff.store.threads.requests import WaitRef

HOME = "home"


class Place(NamedTuple):
    """Where a click came from. Forms carry it as text, and the first release's only an address."""

    address: str = ""  # HOME, a message's response URL, or "" for no inbox at all.
    query: str = ""  # A message's. Home's is kept in the store.
    review_id: str = ""  # Slack's id of the Review modal, if the click was in one,
    review_ref: str = ""  # and the card that it shows.

    def __str__(self) -> str:
        return f"{self.address} {json.dumps(self[1:])}" if any(self[1:]) else self.address

    @classmethod
    def parse(cls, text: str) -> Self:
        address, _, rest = text.partition(" ")
        return cls(address, *json.loads(rest or "[]"))


def place_of(body: Payload) -> Place:
    if is_from_home(body):
        return Place(HOME)
    if view := body.get("view"):
        ref, _, text = view.get("private_metadata", "").partition(" ")
        place = Place.parse(text)
        return place._replace(review_id=view["id"], review_ref=ref) if is_review(body) else place
    if body["container"].get("is_ephemeral"):
        query = controls.query_of(body["actions"][0])
        return Place(body["response_url"], str(query or ""))
    return Place()


def refresh(context: ListenerContext, actor: Actor, place: Place) -> None:
    """Draw the inbox again, on its page and with its filters, and any Review modal over it."""

    def update_review() -> None:
        view = _review_view(context, actor, WaitRef.parse(place.review_ref), place)
        context.slack.client.views_update(view_id=place.review_id, view=view)

    if place.review_id:
        context.later(update_review)
    _draw(context, actor, place.address, InboxQuery.parse(place.query) if place.query else None)


def open_home(context: ListenerContext, body: Payload) -> None:
    if body["event"].get("tab") == "home":
        refresh(context, Actor(body["event"]["user"]), Place(HOME))


def navigate(context: ListenerContext, body: Payload) -> None:
    query = controls.query_after(body["actions"][0])
    _draw(context, context.clicker(body), place_of(body).address, query)


def open_requester(context: ListenerContext, body: Payload) -> None:
    context.clicker(body)
    query = controls.query_of(body["actions"][0]) or InboxQuery()
    place = place_of(body)._replace(query=str(query))
    context.show(body, controls.requester_form(query, str(place)))


def submit_requester(context: ListenerContext, body: Payload) -> None:
    place = Place.parse(body["view"]["private_metadata"])
    chosen = controls.read_requester(body["view"])
    query = InboxQuery.parse(place.query)._replace(requester=chosen, page=1)
    _draw(context, context.clicker(body), place.address, query)


def open_review(context: ListenerContext, body: Payload) -> None:
    ref = WaitRef.parse(body["actions"][0]["value"])
    context.show(body, _review_view(context, context.clicker(body), ref, place_of(body)))


def _review_view(context: ListenerContext, actor: Actor, ref: WaitRef, place: Place) -> Payload:
    under = Place(place.address, place.query)
    return render.review_view(inbox.review(context.deployment, actor, ref), f"{ref} {under}")


def _draw(context: ListenerContext, actor: Actor, address: str, query: InboxQuery | None) -> None:
    def replace() -> None:
        found = inbox.read_inbox(context.deployment, actor, query)
        context.slack.respond(address, render.inbox_message(found), replace=True)

    if address == HOME:
        context.later(lambda: context.home.publish(actor, query))
    elif address:
        context.later(replace)
