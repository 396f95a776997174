"""A card's page, and its decisions other than an edit.

Each request opens the card first, since a use case's refusal would tell a stranger about it.
"""

import re
from datetime import timedelta
from functools import partial

from flask import redirect, request
from flask.typing import ResponseReturnValue

from signoff.agents.approvals.decisions import VERDICTS
from signoff.agents.approvals.grants import GrantLimits
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.entries import Verdict
from signoff.bot.app import decide, reading
from signoff.bot.app.oversight.cards import open_card, people_to_suggest
from signoff.bot.config.ids import as_user_id
from signoff.bot.console import notices
from signoff.bot.console.context import caller
from signoff.bot.console.parameters import page_number
from signoff.bot.console.people import people_in
from signoff.bot.console.screens.inbox.pages import (
    CARD,
    REFUSALS,
    card_url,
    draw,
    refusal,
    routes,
    typed,
)
from signoff.bot.views.oversight.cards import CardPage
from signoff.bot.views.text import counted

_STEPS_PER_PAGE = 20
_DONE: dict[Verdict, str] = {
    "approve": "Your approval is recorded",
    "reject": "Your rejection is recorded",
    "respond": "Your response is sent to the agent",
    "retry": "The call will be tried again",
    "done": "The call is marked done",
    "failed": "The call is marked failed",
    "resume": "The thread is resumed",
    "answer": "Your answer is sent to the agent",
}


@routes.get(CARD)
def card(thread_id: str, card_id: str) -> str:
    return draw("card", open_card(*caller(), thread_id, card_id))


@routes.post(CARD)
def answer(thread_id: str, card_id: str) -> ResponseReturnValue:
    page = open_card(*caller(), thread_id, card_id)
    box = "response" if request.form.get("verdict") == "respond" else "words"
    try:
        verdict, only = _verdict(page)
        choice = _choice(page)
        covered = decide.decide(*caller(), page.ref, verdict, typed(box), choice=choice, only=only)
    except REFUSALS as error:
        # A refusal with no name is about the words, unless it is about which calls they are for.
        if isinstance(error, InvalidArguments) and set(error.problems) == {""}:
            return draw("card", page, problems={box: str(error)}), 400
        unsent = {"Your words": typed("words"), "Your response": typed("response")}
        again = partial(draw, "card", page, unsent={} if page.offer.verdicts else unsent)
        return refusal(error, page, again, unsent)
    return notices.done(_told(_DONE[verdict], page, covered), card_url("card", page.ref))


def _verdict(page: CardPage) -> tuple[Verdict, set[str] | None]:
    """The verdict, and the ids of the waits that it is for if it isn't for all."""
    form, offered = request.form, VERDICTS[page.first.wait.kind]
    wanted = "answer" if "choice" in form else form.get("picked") or form.get("verdict")
    if not (verdict := next((each for each in offered if each == wanted), None)):
        raise InvalidArguments({"Decision": f"Use one of {', '.join(offered)}."})
    picks = set(form.getlist("call"))
    if "picked" in form:
        if not picks:
            raise InvalidArguments({"Calls": "Pick at least one."})
        return verdict, picks
    if picks and not picks >= page.offer.waits:
        problem = "You picked some, but pressed a button for all. Nothing changed."
        raise InvalidArguments({"Calls": problem})
    return verdict, None


def _choice(page: CardPage) -> int | None:
    if (sent := request.form.get("choice")) is None:
        return None
    if sent not in map(str, range(len(page.first.choices))):
        raise InvalidArguments({"Answer": "Choose one of the options."})
    return int(sent)


def _told(done: str, page: CardPage, covered: decide.Covered) -> str:
    calls = f" for {counted(covered.calls, 'call')}" if page.is_batch else ""
    rest = f" The policy doesn't let you decide {covered.not_theirs} more, which stay open."
    return f"{done}{calls}.{rest if covered.not_theirs else ''}"


@routes.route(f"{CARD}/allow", methods=["GET", "POST"])
def allow(thread_id: str, card_id: str) -> ResponseReturnValue:
    page, unsent = open_card(*caller(), thread_id, card_id), {"Your reason": typed("words")}
    again = partial(draw, "card", page, unsent=unsent)
    try:
        again = partial(draw, "allow", page, grant=decide.grant_to_give(*caller(), page.ref))
        if request.method != "POST":
            return again()
        covered = decide.decide(*caller(), page.ref, "approve", typed("words"), grant=_limits())
    except InvalidArguments as error:
        return again(problems={name or "words": it for name, it in error.problems.items()}), 400
    except REFUSALS as error:
        return refusal(error, page, again, unsent)
    told = _told(_DONE["approve"], page, covered)
    return notices.done(f"{told} Later calls are allowed too.", card_url("card", page.ref))


def _limits() -> GrantLimits:
    seconds, uses = typed("duration"), typed("uses")
    if not re.fullmatch(r"[0-9]{1,12}", seconds):
        raise InvalidArguments({"duration": "Choose one of the options."})
    if not re.fullmatch(r"any|[0-9]{1,9}", uses):
        raise InvalidArguments({"uses": "Choose one of the options."})
    return GrantLimits(timedelta(seconds=int(seconds)), None if uses == "any" else int(uses))


@routes.route(f"{CARD}/reassign", methods=["GET", "POST"])
def reassign(thread_id: str, card_id: str) -> ResponseReturnValue:
    page = open_card(*caller(), thread_id, card_id)
    again = partial(draw, "reassign", page, suggested=people_to_suggest(*caller(), page))
    if request.method != "POST":
        return again() if page.offer.can_reassign else redirect(card_url("card", page.ref))
    try:
        decide.reassign(*caller(), page.ref, _people(), typed("words"))
    except InvalidArguments as error:
        return again(problems={"others": str(error)}), 400
    except REFUSALS as error:
        return refusal(error, page, again, {"Your reason": typed("words")})
    return notices.done("It is reassigned.", card_url("card", page.ref))


def _people() -> list[str]:
    named = [*request.form.getlist("person"), *people_in(typed("others"))]
    try:
        people = list(dict.fromkeys(map(as_user_id, named)))
    except ValueError as error:
        raise InvalidArguments({"": f"{error}."}) from None
    if not people:
        raise InvalidArguments({"": "Choose at least one person."})
    return people


@routes.get(f"{CARD}/trail")
def trail(thread_id: str, card_id: str) -> str:
    page = open_card(*caller(), thread_id, card_id)
    steps = reading.what_led_here(*caller(), page.first.thread.ref(page.first.wait))
    last = max((len(steps) - 1) // _STEPS_PER_PAGE + 1, 1)
    number, newest_first = min(page_number("steps"), last), list(enumerate(steps, start=1))[::-1]
    shown = newest_first[(number - 1) * _STEPS_PER_PAGE : number * _STEPS_PER_PAGE]
    return draw("trail", page, steps=shown, number=number, has_more=number < last)
