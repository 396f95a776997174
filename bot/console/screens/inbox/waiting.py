"""The list of what waits for a person."""

from flask import redirect, render_template, request
from werkzeug import Response

from signoff.agents.errors import InvalidArguments
from signoff.bot.app.inbox import read_inbox
from signoff.bot.console import formats, notices
from signoff.bot.console.context import caller
from signoff.bot.console.parameters import page_number
from signoff.bot.console.people import with_name
from signoff.bot.console.screens.inbox import content
from signoff.bot.console.screens.inbox.pages import card_url, routes
from signoff.bot.views.inbox import FILTERS, KINDS, PART, RISKS, InboxQuery, WaitingPage

_FIXED = {"risk": RISKS[::-1], "kind": KINDS, "order": ("oldest", "newest")}
_MOST_OPTIONS = 100


@routes.get("/inbox")
def index() -> str:
    inbox = read_inbox(*caller(), _query())
    menus = {name: _menu(inbox.waiting, name) for name in FILTERS}
    return render_template(
        "inbox/index.html", inbox=inbox, menus=menus, content=content, card_url=card_url
    )


@routes.get("/inbox/next")
def next_card() -> Response:
    """The first that the list would show."""
    if items := read_inbox(*caller(), _query()).waiting.items:
        return redirect(card_url("card", items[0].ref))
    return notices.done("That was the last one.", card_url("index"))


def _query() -> InboxQuery:
    given = request.args
    for name, values in _FIXED.items():
        if given.get(name) and given[name] not in values:
            raise InvalidArguments({name: f"Use one of {', '.join(values)}."})
    filters = {name: given.get(name, "") for name in FILTERS}
    return InboxQuery(**filters, newest_first=given.get("order") == "newest", page=page_number())


def _menu(page: WaitingPage, name: str) -> dict[str, str]:
    """A filter's labels by value: the commonest, and the one that is chosen."""
    counts, chosen = page.choices[name], getattr(page.query, name)
    values = sorted(counts, key=lambda each: (-counts[each], each))[:_MOST_OPTIONS]
    labels = {each: _label(name, each) for each in [*values, chosen] if each}
    if name == "requester" and chosen in labels.keys() - counts.keys() and chosen[0] != PART:
        labels[chosen] = with_name(chosen)  # It is whatever was typed in the address.
    fixed = _FIXED.get(name)
    in_order = sorted(labels, key=fixed.index if fixed else lambda each: labels[each].lower())
    return {it: f"{labels[it]} ({counts[it]:,})" if it in counts else labels[it] for it in in_order}


def _label(name: str, value: str) -> str:
    if name in _FIXED:
        return value.replace("_", " ").capitalize()
    if value.startswith(PART):
        return f"Has “{value[1:]}”"
    return formats.name(value) if name == "requester" else value
