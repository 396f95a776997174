"""One thread, live: its timeline, graph, state, handoffs and model calls, and what can be done."""

import json
import re
from collections.abc import Collection
from hashlib import sha256

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape
from werkzeug import Response

from signoff.agents.errors import InvalidArguments, Refused, Unavailable
from signoff.agents.journal.journal import new_id
from signoff.bot.app import control, start
from signoff.bot.app.oversight import thread
from signoff.bot.console import formats, notices
from signoff.bot.console.context import caller, site
from signoff.bot.console.parameters import number_in_query, whole_number
from signoff.bot.views.invisible import visible

routes = Blueprint("thread", __name__)
_TABS = ("timeline", "graph", "state", "handoffs", "model")
_ACTIONS = ("cancel", "retry", "fork")


@routes.get("/threads/<thread_id>")
def show(thread_id: str) -> ResponseReturnValue:
    return _page(thread_id)


@routes.get("/threads/<thread_id>/version")
def version(thread_id: str) -> Response:
    return Response(thread.version(*caller(), thread_id), mimetype="text/plain")


@routes.get("/threads/<thread_id>/requests/<at>.json")
def model_request(thread_id: str, at: str) -> Response:
    number = whole_number("Checkpoint", at) or abort(404)
    body = _look_into(thread_id).request(site().settings.model(), number)
    return Response(json.dumps(body, indent=2), mimetype="application/json")


@routes.post("/threads/<thread_id>")
def act(thread_id: str) -> ResponseReturnValue:
    """A refusal is shown beside the form, which keeps what was typed."""
    action = _choice("do", _ACTIONS) or abort(400, "The form doesn't say what to do.")
    try:
        notice, shown = _do(action, thread_id, request.form.get("words", "").replace("\r\n", "\n"))
    except (Refused, Unavailable) as refusal:
        return _page(thread_id, refusal)
    return notices.done(notice, url_for(".show", thread_id=shown))


def _do(action: str, thread_id: str, words: str) -> tuple[str, str]:
    """Returns what to tell them, and the thread to go on to."""
    # The same form twice is one action. After Back, other words make another.
    key = sha256(json.dumps([thread_id, request.form.to_dict()]).encode()).hexdigest()
    if action == "cancel":
        _, started = control.cancel(*caller(), thread_id, words.strip())
        warning = f" {', '.join(started)} had already started, and may still take effect."
        return f"The thread is cancelled.{warning if started else ''}", thread_id
    if action == "retry":
        control.retry(*caller(), thread_id, words.strip(), f"retry:{key}")
        return "The thread goes on from where it stopped.", thread_id
    at = whole_number("Checkpoint", request.form.get("checkpoint", ""))
    if at is None:
        raise InvalidArguments({"": "Say which checkpoint to fork at."})
    fork = start.fork_in_place(*caller(), thread_id, at, words, key)
    where = "your direct messages with Signoff" if fork.was_moved else "its source's channel"
    return f"This is your fork. In Slack, it is in {where}.", fork.thread_id


def _page(thread_id: str, refusal: Refused | Unavailable | None = None) -> tuple[str, int]:
    found, tab = _look_into(thread_id), _choice("tab", _TABS) or "timeline"
    at, page = number_in_query("at"), number_in_query("page")
    content: object
    match tab:
        case "timeline":
            content = found.timeline(at, page)
        case "graph":
            content = found.graph(at)
        case "state":
            content = found.checkpoint(at, page)
        case "handoffs":
            content = found.handoffs(at, page)
        case _:
            content = found.turn(site().settings.model(), at, page)

    def here(**query: str | int | None) -> str:
        """Another view of the thread, at the same checkpoint unless one is given."""
        wanted = {"tab": tab, "at": at, **query}
        wanted["tab"] = None if wanted["tab"] == "timeline" else wanted["tab"]
        return url_for(".show", thread_id=thread_id, **wanted)  # type: ignore[arg-type]

    summary, action = found.summary(), _choice("do", _ACTIONS)
    actions, status = found.actions(summary), 200
    if refusal:
        status = 503 if isinstance(refusal, Unavailable) else 400 if action in actions else 403
    return render_template(
        f"thread/{tab}.html",
        summary=summary,
        thread=summary.thread,
        actions=actions,
        version=found.version,
        tab=tab,
        at=at,
        here=here,
        content=content,
        action=action,
        once=request.form.get("once") or new_id(16),
        problem=str(refusal or ""),
    ), status


def _look_into(thread_id: str) -> thread.Inspection:
    return thread.look_into(*caller(), thread_id, site().settings.signoff_prices)


def _choice(name: str, choices: tuple[str, ...]) -> str:
    if (given := request.args.get(name, "")) and given not in choices:
        abort(400, f"`{name}` must be one of {', '.join(choices)}.")
    return given


@routes.app_template_filter()
def naming(text: str, people: Collection[str]) -> Markup:
    """Our own words, with these users and groups by name."""
    words = re.split(r"(\w+)", visible(text))
    return Markup().join(formats.person(it) if it in people else escape(it) for it in words)
