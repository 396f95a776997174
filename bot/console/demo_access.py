"""The demo's way in, as whoever is chosen on its page. No deployment has this route."""

from flask import Blueprint
from werkzeug import Response

from signoff.bot.app.actor import Actor
from signoff.bot.app.oversight import sign_in
from signoff.bot.console import access
from signoff.bot.console.context import site

routes = Blueprint("demo_access", __name__)


@routes.get("/as/<person>")
def enter(person: str) -> Response:
    return access.spend(sign_in.new_link(site().deployment, Actor(person)))
