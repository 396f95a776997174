"""What the Inbox's pages share: their addresses, and showing a form again when it is refused."""

from collections.abc import Callable, Mapping
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from signoff.agents.approvals.decisions import AlreadyDecided, AlreadyVoted
from signoff.agents.errors import InvalidArguments, Refused, SignoffError, Unavailable
from signoff.bot.app.oversight.cards import open_card
from signoff.bot.console import formats
from signoff.bot.console.context import caller, visitor
from signoff.bot.console.screens.inbox import content
from signoff.bot.views.inbox import FILTERS
from signoff.bot.views.oversight.cards import CardPage
from signoff.bot.views.timeline import verb_of
from signoff.store.database.database import StoreUnavailable
from signoff.store.threads.requests import WaitRef

routes = Blueprint("inbox", __name__)
CARD = "/cards/<thread_id>/<card_id>"
REFUSALS = (Refused, Unavailable, StoreUnavailable)
_OF_THE_LIST = (*FILTERS, "order", "page")


def card_url(endpoint: str, ref: WaitRef | None = None, card_id: str | None = None) -> str:
    """An address that keeps the list's filters and page, to go back to."""
    query: dict[str, Any] = {it: request.args[it] for it in _OF_THE_LIST if request.args.get(it)}
    if ref:
        query |= {"thread_id": ref.thread_id, "card_id": card_id or ref.wait_id}
    return url_for(f"inbox.{endpoint}", **query)


def typed(name: str) -> str:
    """A box's text, without the CRLF that a browser makes of each line break."""
    return request.form.get(name, "").replace("\r\n", "\n")


def draw(template: str, page: CardPage, unsent: Mapping[str, str] = {}, **more: object) -> str:
    kept = {label: text for label, text in unsent.items() if text.strip()}
    values = {"problem": "", "problems": {}, "unsent": kept, **more}
    return render_template(
        f"inbox/{template}.html", page=page, content=content, card_url=card_url, **values
    )


def refusal(
    error: SignoffError, page: CardPage, again: Callable[..., str], unsent: dict[str, str]
) -> ResponseReturnValue:
    """The form again, with why it was refused. If its time is past, the card as it is now.

    `unsent` is what was typed, by label, which would otherwise go with the form.
    """
    if isinstance(error, AlreadyDecided | AlreadyVoted):
        now = open_card(*caller(), page.ref.thread_id, page.ref.wait_id)
        return draw("card", now, problem=_too_late(error), unsent=unsent), 409
    if isinstance(error, StoreUnavailable):  # Its own words can name the host and the user.
        what = "this may not have been" if error.in_doubt else "nothing was"
        return again(problem=f"The database is unavailable, so {what} recorded."), 503
    if isinstance(error, Unavailable):
        return again(problem=f"{error} Nothing was recorded. Try again in a moment."), 503
    return again(problem=str(error)), 400 if isinstance(error, InvalidArguments) else 403


def _too_late(error: AlreadyDecided | AlreadyVoted) -> str:
    if isinstance(error, AlreadyVoted) or not (decision := error.wait.resolution):
        return str(error)
    if error.calls > 1:
        return f"These {error.calls} calls are no longer open. Nothing changed."
    if decision.verdict == "expired":
        return "This has expired. Nothing changed."
    who = "you" if decision.by == visitor().actor.id else decision.by and formats.name(decision.by)
    return f"This was already {verb_of(decision)}{f' by {who}' if who else ''}. Nothing changed."
