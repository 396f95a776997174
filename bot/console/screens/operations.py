"""Operations."""

from flask import Blueprint, render_template

routes = Blueprint("operations", __name__)


@routes.get("/operations")
def index() -> str:
    return render_template("base.html")
