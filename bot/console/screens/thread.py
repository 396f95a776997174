"""Thread."""

from flask import Blueprint, render_template

routes = Blueprint("thread", __name__)


@routes.get("/threads/<thread_id>")
def show(thread_id: str) -> str:
    return render_template("base.html")
