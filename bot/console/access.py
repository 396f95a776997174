"""Signing in and out, and the check that comes before every other page."""

from datetime import timedelta

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response
from werkzeug.urls import iri_to_uri

from signoff.bot.app.oversight import sign_in
from signoff.bot.console import cookies
from signoff.bot.console.context import site
from signoff.store.threads.requests import Unauthenticated

routes = Blueprint("access", __name__)
_WAYS_IN = ("access", "demo_access")
_WANTED_FOR = timedelta(minutes=30)
_LONGEST_ADDRESS = 2000


@routes.before_app_request
def identify() -> None:
    if request.endpoint != "static" and request.blueprint not in _WAYS_IN:
        g.visitor = sign_in.visitor(site().deployment, cookies.read("session"))


@routes.app_errorhandler(Unauthenticated)
def explain_the_way_in(error: Unauthenticated) -> ResponseReturnValue:
    """It keeps a shared address, to go on to once they are in."""
    is_opened = request.headers.get("Sec-Fetch-Dest", "document") == "document"
    is_a_screen = request.method == "GET" and request.blueprint not in (None, *_WAYS_IN)
    address = iri_to_uri(request.url).removeprefix(iri_to_uri(request.root_url))
    if is_opened and is_a_screen and len(address) < _LONGEST_ADDRESS:
        cookies.write("wanted", address, _WANTED_FOR)
    return render_template("access/signed_out.html", why=str(error)), 401


@routes.get("/sign-in")
def offer() -> str:
    """Slack and scanners fetch links, so this spends nothing."""
    key = request.args.get("key", "")
    person = sign_in.link_holder(site().deployment, key)
    return render_template("access/sign_in.html", holder=person, key=key)


@routes.post("/sign-in")
def enter() -> Response:
    return spend(request.form.get("key", ""))


def spend(link: str) -> Response:
    session = sign_in.spend_link(site().deployment, link)
    sign_in.sign_out(site().deployment, cookies.read("session"))
    cookies.write("session", session)
    cookies.write("wanted", "")
    return redirect(f"{request.script_root}/{cookies.read('wanted')}", 303)


@routes.post("/sign-out")
def leave() -> Response:
    sign_in.sign_out(site().deployment, cookies.read("session"))
    cookies.write("session", "")
    return redirect(url_for("home"), 303)
