"""Agents."""

from flask import Blueprint, render_template

routes = Blueprint("agents", __name__)


@routes.get("/agents")
def index() -> str:
    return render_template("base.html")


@routes.get("/agents/<name>")
def show(name: str) -> str:
    return render_template("base.html")
