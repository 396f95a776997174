"""Operations: processes, backlog, troubled threads, pauses, grants, tokens and the log."""

from flask import Blueprint, render_template, url_for
from werkzeug import Response

from signoff.bot.app import grants as granting
from signoff.bot.app.oversight import operations
from signoff.bot.console import notices
from signoff.bot.console.context import caller, site
from signoff.bot.console.parameters import page_number
from signoff.bot.views.text import show_arguments

routes = Blueprint("operations", __name__, url_prefix="/operations")


@routes.get("")
def index() -> str:
    return render_template("operations/index.html", health=operations.read_health(*caller()))


@routes.get("/stuck")
def stuck() -> str:
    found = operations.list_stuck(*caller(), page_number())
    return render_template("operations/threads.html", found=found, are_failed=False)


@routes.get("/failed")
def failed() -> str:
    found = operations.list_failed(*caller(), page_number())
    return render_template("operations/threads.html", found=found, are_failed=True)


@routes.get("/grants")
def grants() -> str:
    found = operations.list_grants(*caller(), page_number())
    return render_template("operations/grants.html", found=found, show_arguments=show_arguments)


@routes.post("/grants/<grant_id>/revoke")
def revoke(grant_id: str) -> Response:
    granting.revoke(*caller(), grant_id)
    notice = f"The grant `{grant_id}` is revoked. Calls that it has approved stay approved."
    return notices.done(notice, url_for(".grants"))


@routes.get("/tokens")
def tokens() -> str:
    found = operations.list_tokens(*caller(), page_number())
    has_unlimited = site().settings.signoff_api_token is not None
    return render_template("operations/tokens.html", found=found, has_unlimited=has_unlimited)


@routes.get("/log")
def log() -> str:
    return render_template(
        "operations/log.html", found=operations.read_log(*caller(), page_number())
    )
