"""Threads."""

from flask import Blueprint, render_template

routes = Blueprint("threads", __name__)


@routes.get("/threads")
def index() -> str:
    return render_template("base.html")
