"""Overview."""

from flask import Blueprint, render_template

routes = Blueprint("overview", __name__)


@routes.get("/overview")
def index() -> str:
    return render_template("base.html")
