"""Threads: a list to search and filter."""

import re
from dataclasses import fields

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from signoff.agents.errors import Refused
from signoff.bot.app import lookup
from signoff.bot.app.oversight.filter_choices import filter_choices
from signoff.bot.config.ids import names_requesters
from signoff.bot.console import formats
from signoff.bot.console.context import caller, site
from signoff.store.threads.requests import APPROVAL_STATES, Filters

routes = Blueprint("threads", __name__)
_PAGE_SIZE = 25
_PARAMETERS = {"q" if each.name == "text" else each.name: each.name for each in fields(Filters)}
_PEOPLE = ("requester", "approver")
_ENDS_IN_AN_ID = re.compile(r".*\((\w+)\)", re.DOTALL)


@routes.get("/threads")
def index() -> ResponseReturnValue:
    typed = {key: text for key in _PARAMETERS if (text := request.args.get(key, "").strip())}
    found, problem = None, ""
    try:
        asked = typed | {key: _person_in(typed[key]) for key in _PEOPLE if key in typed}
        if "" in request.args.values() or asked != typed:  # As a form sends it. This is to share.
            return redirect(url_for(".index", **asked))  # type: ignore[arg-type]
        filters = Filters(**{_PARAMETERS[key]: text for key, text in asked.items()})
        found = lookup.list_threads(*caller(), filters, _page(), _PAGE_SIZE)
    except Refused as error:
        problem = str(error)
    page = render_template(
        "threads/index.html",
        typed=typed | {key: _with_name(typed[key]) for key in _PEOPLE if key in typed},
        found=found,
        problem=problem,
        choices=filter_choices(*caller()),
        approval_states=APPROVAL_STATES,
    )
    return page, 400 if problem else 200


def _page() -> int:
    if not re.fullmatch(r"[0-9]{1,9}", page := request.args.get("page", "1")):
        raise Refused("The page must be a number.")
    return int(page)


def _with_name(who: str) -> str:
    return who if (name := formats.name(who)) == who else f"{name} ({who})"


def _person_in(typed: str) -> str:
    """The id in a box, which may hold a name, an id, or both as `_with_name` writes them."""
    who = shown[1] if (shown := _ENDS_IN_AN_ID.fullmatch(typed)) else typed.removeprefix("@")
    # "Sam" has the shape of an id, but for its case and length.
    is_an_id = names_requesters(who.upper()) and re.search(r"\d|[A-Z]{9}", who)
    if is_an_id or who.lower() in ("me", "api") or who.startswith("token:"):
        return who
    match site().names.people_called(who):
        case [person]:
            return person
        case []:
            raise Refused(f"Nobody called “{who}” was found in Slack. Try their member id.")
    raise Refused(f"Several people are called “{who}”. Give more of the name, or their member id.")
