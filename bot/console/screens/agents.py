"""Agents."""

from flask import Blueprint, render_template

from signoff.bot.console.graphs.drawing import drawing_of

routes = Blueprint("agents", __name__)
routes.add_app_template_global(drawing_of)  # For graph.html, which other screens use too.


@routes.get("/agents")
def index() -> str:
    return render_template("base.html")


@routes.get("/agents/<name>")
def show(name: str) -> str:
    return render_template("base.html")
