"""Answering a card. Answers are judged without a lock, and one update settles who was first.

A batch's card is answered wait by wait, by the same rules, in one transaction.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from signoff.agents.approvals import decisions, entitlements, grants, reassignments
from signoff.agents.approvals.decisions import VERDICTS, AlreadyDecided, Answer, ReasonRequired
from signoff.agents.approvals.entitlements import NotEntitled
from signoff.agents.approvals.grants import GrantLimits
from signoff.agents.errors import InvalidArguments, Refused
from signoff.agents.journal.entries import Verdict
from signoff.agents.journal.tree import Wait
from signoff.agents.user_code.calls import in_thread
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.calls.answers import AnswerView, GrantOfferView
from signoff.bot.views.calls.arguments import EditView, unmasked
from signoff.store.threads import actions, clicked_cards, journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import WaitRef

T = TypeVar("T")


class Covered(NamedTuple):
    """How many of a card's calls an answer counted for, and how many weren't theirs to decide."""

    calls: int
    not_theirs: int


def decide(
    deployment: Deployment,
    actor: Actor,
    ref: WaitRef,
    verdict: Verdict,
    reason: str = "",
    edit: Mapping[str, Any] | None = None,
    *,
    choice: int | None = None,
    saw: str | None = None,
    only: Collection[str] | None = None,
    grant: GrantLimits | None = None,
) -> Covered:
    """Record a decision or a vote on each open wait of a card, and wake the thread if one is over.

    Args:
        reason: The words that go with it.
        edit: New values for arguments.
        choice: In place of words, the index of one of a question's choices.
        saw: Given by a form, whose values may hold masks: the facts that it showed, as in `Answer`.
        only: The ids of the waits that were picked from a batch.
        grant: Lets the approval stand for later calls too.
    """
    thread, waits = _open_waits(deployment, actor, ref, only)
    journal, catalog = thread.journal, deployment.catalog
    words = reason if choice is None else waits[0].terms.choices[choice]
    if edit:
        wait = actions.find_wait(thread, ref)
        tool = decisions.editable_tool(catalog.for_thread(thread.state), wait)
        edit = edit if saw is None else unmasked(edit, thread.state, wait, tool)
    answer = Answer(actor.id, verdict, words, edit, saw)
    try:
        judged = _where_entitled(waits, lambda it: decisions.judge(journal, catalog, it, answer))
    except ReasonRequired:
        raise
    except InvalidArguments as error:
        raise InvalidArguments(thread.state.masker.arguments(error.problems)) from None
    (first, its_answer), granted = judged[0], None
    if grant and its_answer.decision.verdict == "approve":
        granted = grants.grant_entry(journal, first, its_answer, grant)
    changes = {_as_seen(ref, wait): each for wait, each in judged}
    recorded = actions.record_on_waits(deployment.database, thread, changes, granted)
    if any(wait.resolution for wait in recorded):
        deployment.wake(ref.thread_id)
    if (end := recorded[0].resolution) and end.verdict == "expired":
        raise AlreadyDecided(recorded[0])
    return Covered(len(recorded), len(waits) - len(judged))


def card_to_answer(
    deployment: Deployment, actor: Actor, ref: WaitRef, verdict: Verdict | None = None
) -> AnswerView:
    """The open calls of a card that this person may answer, by default with its main verdict."""
    thread, rights = _rights(deployment, actor, ref, verdict)
    require_reason = any(right.rule.require_reason for _, right in rights)
    return AnswerView.of(thread, [wait for wait, _ in rights], require_reason)


def grant_to_give(deployment: Deployment, actor: Actor, ref: WaitRef) -> GrantOfferView:
    thread, rights = _rights(deployment, actor, ref)
    waits, (_, right) = [wait for wait, _ in rights], rights[0]
    offer = grants.offer_to(right, thread.state, waits)
    return GrantOfferView.of(thread.state, waits, offer, right.rule)


def arguments_to_edit(
    deployment: Deployment, actor: Actor, ref: WaitRef, *, with_rule: bool = True
) -> EditView:
    """What an Edit form holds. Reading one back needs no rule, since `decide` then applies it."""
    thread, _ = _open_waits(deployment, actor, ref)
    wait, catalog = actions.find_wait(thread, ref), deployment.catalog.for_thread(thread.state)
    rule = None
    if with_rule:
        rule = entitlements.check_entitled(thread.journal, catalog, wait, actor.id, "approve").rule
    return EditView.of(thread.state, wait, decisions.editable_tool(catalog, wait), rule)


def card_to_reassign(deployment: Deployment, actor: Actor, ref: WaitRef) -> AnswerView:
    _require_admin(deployment, actor)
    return AnswerView.of(*_open_waits(deployment, actor, ref))


def reassign(
    deployment: Deployment, actor: Actor, ref: WaitRef, people: list[str], reason: str = ""
) -> None:
    thread, waits = _open_waits(deployment, actor, ref)
    _require_admin(deployment, actor)
    entry = partial(reassignments.reassignment, thread.journal, deployment.catalog)
    changes = {_as_seen(ref, wait): entry(wait, actor.id, people, reason) for wait in waits}
    if all(it.reassigned and set(thread.state.awaited_from(it)) == set(people) for it in waits):
        raise Refused("It has been reassigned to those people already. Nothing changed.")
    actions.record_on_waits(deployment.database, thread, changes)


def adopting_card(
    deployment: Deployment, ref: WaitRef, channel: str, posted_id: str
) -> AbstractContextManager[None]:
    """Around a click: keep its card current from now on. It may be a copy that was posted twice."""
    database = deployment.database
    return clicked_cards.adopting(database, ref.thread_id, ref.wait_id, channel, posted_id)


def _open_waits(
    deployment: Deployment, actor: Actor, ref: WaitRef, only: Collection[str] | None = None
) -> tuple[StoredThread, list[Wait]]:
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id, live=True)
    waits = [it for it in actions.find_waits(thread, ref) if only is None or it.terms.id in only]
    if not waits:
        raise InvalidArguments({"": "Pick at least one call."})
    if not (still_open := [wait for wait in waits if not wait.resolution]):
        raise AlreadyDecided(waits[0], calls=len(waits))
    return thread, still_open


def _as_seen(ref: WaitRef, wait: Wait) -> WaitRef:
    """A wait as its card showed it. A batch's waits are fixed, and an edit makes a new one."""
    return ref if ref.wait_id == wait.terms.id else WaitRef.of(ref.thread_id, wait)


def _rights(
    deployment: Deployment, actor: Actor, ref: WaitRef, verdict: Verdict | None = None
) -> tuple[StoredThread, list[tuple[Wait, entitlements.Entitlement]]]:
    thread, waits = _open_waits(deployment, actor, ref)
    return thread, rights_on(deployment, actor, thread, waits, verdict)


def rights_on(
    deployment: Deployment,
    actor: Actor,
    thread: StoredThread,
    waits: list[Wait],
    verdict: Verdict | None = None,
) -> list[tuple[Wait, entitlements.Entitlement]]:
    """Those of a card's waits that this person may answer. It refuses if there are none."""
    wanted = verdict or VERDICTS[waits[0].terms.kind][0]
    check = partial(entitlements.check_entitled, thread.journal, deployment.catalog)
    return _where_entitled(waits, lambda wait: check(wait, actor.id, wanted))


def _where_entitled(waits: list[Wait], judge: Callable[[Wait], T]) -> list[tuple[Wait, T]]:
    """The waits on which `judge` admits the person, with its results. It refuses if none does."""
    if len(waits) == 1:
        return [(waits[0], judge(waits[0]))]
    # All at once, since each may ask a slow function, and a click has three seconds.
    outcomes = [(wait, in_thread(partial(judge, wait))) for wait in waits]
    admitted = [each for each in outcomes if not isinstance(each[1].exception(), NotEntitled)]
    return [(wait, outcome.result()) for wait, outcome in admitted or outcomes]


def _require_admin(deployment: Deployment, actor: Actor) -> None:
    if not deployment.is_admin(actor):
        raise Refused("Only admins can reassign an approval.")
