"""`?wait=SECONDS`: a reply that is put off while a thread has no outcome."""

import re
from typing import Any

from flask import abort, g, request
from flask.typing import ResponseReturnValue

from signoff.bot.http.api.auth import caller
from signoff.bot.http.waiting_room import ENVIRON_KEY, RETRY_SECONDS, Poll, Wait

LONGEST_WAIT = 25  # Under the 30 seconds after which many proxies give up on a request.
_SECONDS = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def note_position() -> None:
    """Runs before a route reads its thread, so that a commit just after that read is noticed."""
    if "wait" in request.args and (poll := _poll()) and not poll.is_over:
        named = [str(each) for each in (request.view_args or {}).values()]
        g.positions = poll.room.positions(named) if named else {}


def once_settled(view: dict[str, Any]) -> ResponseReturnValue:
    """The reply for a view with a `status`, which may be "pending", and the `id` of a thread.

    The route must be a GET with that id in its path. It runs again whenever the thread moves.
    """
    seconds, poll = _seconds(), _poll()
    if view["status"] != "pending" or not seconds:
        return view
    if poll:
        poll.room.set_end(poll, seconds)
        if poll.is_over:
            return view
        token = caller().token
        wait = Wait(view["id"], g.positions.get(view["id"]), token.id if token else "")
        if poll.room.reserve(poll, wait):
            return "", 204  # It is never sent.
    return view, {"Retry-After": str(RETRY_SECONDS)}


def _poll() -> Poll | None:
    """None unless the request came through a waiting room."""
    return request.environ.get(ENVIRON_KEY)


def _seconds() -> float:
    given = request.args.get("wait", "0")
    if not _SECONDS.fullmatch(given):
        abort(400, f"wait: give a number of seconds, from 0 to {LONGEST_WAIT}.")
    return min(float(given), LONGEST_WAIT)
