"""The pages for what went wrong. A screen catches only what it shows beside a form."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from signoff.agents.errors import InvalidArguments, Refused, SignoffError, Unavailable
from signoff.store.database.database import StoreUnavailable
from signoff.store.threads.requests import NoSuchThread

routes = Blueprint("errors", __name__)
_KINDS: list[tuple[type[Exception] | tuple[type[Exception], ...], int, str]] = [
    (NoSuchThread, 404, "Not found"),
    (InvalidArguments, 400, "That didn't work"),
    (Refused, 403, "Not possible"),
    ((Unavailable, StoreUnavailable), 503, "Try again in a moment"),
    (SignoffError, 409, "That can't be shown"),
]


@routes.app_errorhandler(SignoffError)
def explain(error: SignoffError) -> ResponseReturnValue:
    status, title = next(
        (status, title) for kind, status, title in _KINDS if isinstance(error, kind)
    )
    # The database's own words can name its host and user.
    text = "The database is unavailable." if isinstance(error, StoreUnavailable) else str(error)
    return render_template("error.html", title=title, text=text), status


@routes.app_errorhandler(HTTPException)
def explain_status(error: HTTPException) -> ResponseReturnValue:
    text = "There is no such page." if error.code == 404 else error.description
    return render_template(
        "error.html", title=error.name.capitalize(), text=text
    ), error.code or 500
