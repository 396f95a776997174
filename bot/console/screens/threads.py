"""Threads: a list to search and filter."""

from dataclasses import fields

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from signoff.agents.errors import Refused
from signoff.bot.app import lookup
from signoff.bot.app.oversight.filter_choices import filter_choices
from signoff.bot.console.context import caller
from signoff.bot.console.parameters import page_number
from signoff.bot.console.people import person_in, with_name
from signoff.store.threads.requests import APPROVAL_STATES, Filters

routes = Blueprint("threads", __name__)
_PAGE_SIZE = 25
_PARAMETERS = {"q" if each.name == "text" else each.name: each.name for each in fields(Filters)}
_PEOPLE = ("requester", "approver")


@routes.get("/threads")
def index() -> ResponseReturnValue:
    typed = {key: text for key in _PARAMETERS if (text := request.args.get(key, "").strip())}
    found, problem = None, ""
    try:
        asked = typed | {key: person_in(typed[key]) for key in _PEOPLE if key in typed}
        if "" in request.args.values() or asked != typed:  # As a form sends it. This is to share.
            return redirect(url_for(".index", **asked))  # type: ignore[arg-type]
        filters = Filters(**{_PARAMETERS[key]: text for key, text in asked.items()})
        found = lookup.list_threads(*caller(), filters, page_number(), _PAGE_SIZE)
    except Refused as error:
        problem = str(error)
    page = render_template(
        "threads/index.html",
        typed=typed | {key: with_name(typed[key]) for key in _PEOPLE if key in typed},
        found=found,
        problem=problem,
        choices=filter_choices(*caller()),
        approval_states=APPROVAL_STATES,
    )
    return page, 400 if problem else 200
