"""Answering a wait. The answer is judged without a lock, and one update settles who was first."""

from collections.abc import Mapping
from typing import Any

from signoff.agents.approvals import decisions
from signoff.agents.approvals.decisions import VERDICTS, AlreadyDecided, Answer
from signoff.agents.errors import InvalidArguments, Refused
from signoff.agents.journal.entries import Verdict
from signoff.agents.journal.tree import Wait
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.arguments import EditView, unmasked
from signoff.bot.views.cards import CardView
from signoff.store.threads import actions, deliveries, journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import WaitRef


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
) -> None:
    """Record a decision or a vote, and wake the thread if the wait is over.

    Args:
        reason: The words that go with it.
        edit: New values for arguments.
        choice: In place of words, the index of one of a question's choices.
        saw: Given by a form, whose values may hold masks: the facts that it showed, as in `Answer`.
    """
    thread, wait = _open_wait(deployment, actor, ref)
    words = reason if choice is None else wait.terms.choices[choice]
    if edit and saw is not None:
        tool = decisions.editable_tool(deployment.catalog.for_thread(thread.state), wait)
        edit = unmasked(edit, thread.state, wait, tool)
    try:
        answer = Answer(actor.id, verdict, words, edit, saw)
        judged = decisions.judge(thread.journal, deployment.catalog, wait, answer)
    except InvalidArguments as error:
        raise InvalidArguments(thread.state.masker.arguments(error.problems)) from None
    wait = actions.record_on_wait(deployment.database, thread, ref, judged)
    if wait.resolution:
        deployment.wake(ref.thread_id)
        if wait.resolution.verdict == "expired":
            raise AlreadyDecided(wait)


def card_to_answer(deployment: Deployment, actor: Actor, ref: WaitRef) -> CardView:
    thread, wait = _open_wait(deployment, actor, ref)
    verdict = VERDICTS[wait.terms.kind][0]
    decisions.check_entitled(thread.journal, deployment.catalog, wait, actor.id, verdict)
    return CardView.of(thread, wait)


def arguments_to_edit(
    deployment: Deployment, actor: Actor, ref: WaitRef, *, with_rule: bool = True
) -> EditView:
    """What an Edit form holds. Reading one back needs no rule, since `decide` then applies it."""
    thread, wait = _open_wait(deployment, actor, ref)
    catalog, rule = deployment.catalog.for_thread(thread.state), None
    if with_rule:
        rule = decisions.check_entitled(thread.journal, catalog, wait, actor.id, "approve").rule
    return EditView.of(thread.state, wait, decisions.editable_tool(catalog, wait), rule)


def card_to_reassign(deployment: Deployment, actor: Actor, ref: WaitRef) -> CardView:
    _require_admin(deployment, actor)
    return CardView.of(*_open_wait(deployment, actor, ref))


def reassign(
    deployment: Deployment, actor: Actor, ref: WaitRef, people: list[str], reason: str = ""
) -> None:
    thread, wait = _open_wait(deployment, actor, ref)
    _require_admin(deployment, actor)
    catalog = deployment.catalog
    entry = decisions.reassignment(thread.journal, catalog, wait, actor.id, people, reason)
    actions.record_on_wait(deployment.database, thread, ref, entry)


def adopt_card(deployment: Deployment, ref: WaitRef, channel: str, posted_id: str) -> None:
    """Keep a clicked card current from now on. It may be a copy that was posted twice."""
    deliveries.adopt_card(deployment.database, ref.thread_id, ref.wait_id, channel, posted_id)


def _open_wait(deployment: Deployment, actor: Actor, ref: WaitRef) -> tuple[StoredThread, Wait]:
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id)
    if (wait := actions.find_wait(thread, ref)).resolution:
        raise AlreadyDecided(wait)
    return thread, wait


def _require_admin(deployment: Deployment, actor: Actor) -> None:
    if not deployment.is_admin(actor):
        raise Refused("Only admins can reassign an approval.")
