"""Inbox."""

from flask import Blueprint, render_template

routes = Blueprint("inbox", __name__)


@routes.get("/inbox")
def index() -> str:
    return render_template("base.html")


@routes.get("/cards/<thread_id>/<card_id>")
def card(thread_id: str, card_id: str) -> str:
    return render_template("base.html")
