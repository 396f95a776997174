"""Reading more of a call than its card shows."""

from collections.abc import Iterator
from contextlib import suppress

from signoff.agents.approvals import decisions, entitlements
from signoff.agents.errors import Refused
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call, Wait
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.calls.batches import BatchView
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.trail import EarlierStep, trail
from signoff.store.threads import actions, journals
from signoff.store.threads.requests import WaitRef


def whole_card(deployment: Deployment, actor: Actor, ref: WaitRef) -> CardView:
    """A card, open or decided, for any member who can see its button."""
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id, live=True)
    return CardView.of(thread, actions.find_wait(thread, ref))


def whole_batch(deployment: Deployment, actor: Actor, ref: WaitRef) -> BatchView:
    """A batch, open or decided, for any member who can see its buttons."""
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id, live=True)
    return BatchView.of(thread, actions.find_waits(thread, ref)[0].card)


def what_led_here(deployment: Deployment, actor: Actor, ref: WaitRef) -> list[EarlierStep]:
    """The calls and results before a card's call, for the thread's approvers only."""
    actor.require("person")
    thread = journals.load(deployment.database, ref.thread_id)
    journal, wait = thread.journal, actions.find_wait(thread, ref)
    for gate in _gates(thread.state, wait):
        with suppress(Refused):
            verdict = decisions.VERDICTS[gate.terms.kind][0]
            entitlements.check_entitled(journal, deployment.catalog, gate, actor.id, verdict)
            return trail(journal, wait)
    raise Refused("Only this thread's approvers can see the calls and results that led here.")


def _gates(state: State, first: Wait) -> Iterator[Wait]:
    """A wait for each gate of the thread, with those whose turn is still to come."""
    if first.terms.kind in ("approval", "unknown_outcome"):
        yield first
    for call in state.calls.values():
        yield from (wait for wait in gates_of_call(call) if wait is not first)


def gates_of_call(call: Call) -> Iterator[Wait]:
    opened = {wait.terms.gate: wait for wait in call.approvals}
    yield from opened.values()
    if wait := call.open_wait:
        later = {gate.index for gate in wait.terms.gates if not gate.skipped} - set(opened)
        for index in sorted(later):
            terms = wait.terms.model_copy(update={"gate": index})
            yield Wait(terms=terms, opened_at=wait.opened_at)
