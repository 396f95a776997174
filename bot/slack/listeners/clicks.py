"""A card's buttons and the forms that they open, in a channel, the inbox or App Home."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from signoff.agents.approvals.decisions import AlreadyDecided, ReasonRequired
from signoff.agents.approvals.edit_facts import FactsChanged
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal.entries import Verdict
from signoff.bot.app import decide, reading
from signoff.bot.app.actor import Actor
from signoff.bot.slack.listeners.context import ListenerContext, Payload, is_from_home
from signoff.bot.slack.listeners.inbox import HOME, Place, place_of, refresh
from signoff.bot.slack.render import batches
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms import allow, answers, picks
from signoff.bot.slack.render.forms.edit import EditForm, read_reason, with_new_facts
from signoff.bot.slack.render.forms.inputs import WORDS
from signoff.bot.views.text import counted
from signoff.store.threads.requests import WaitRef

ONE_CLICK: dict[str, Verdict] = {
    Action.APPROVE: "approve",
    Action.RETRY: "retry",
    Action.MARK_DONE: "done",
    Action.MARK_FAILED: "failed",
    Action.RESUME: "resume",
    Action.CHOOSE: "answer",
}
WITH_WORDS: dict[str, Verdict] = {
    Action.REJECT: "reject",
    Action.RESPOND: "respond",
    Action.ANSWER: "answer",
}


class _Click(NamedTuple):
    actor: Actor
    ref: WaitRef
    inbox: Place

    @property
    def metadata(self) -> str:
        """What a form carries, to be read back by `_form`."""
        return f"{self.ref} {self.inbox}"


def answer(context: ListenerContext, body: Payload) -> None:
    """Approve, and every other button that decides without a form unless it needs a reason."""
    action, _, index = body["actions"][0]["action_id"].partition(":")
    deployment, choice = context.deployment, int(index) if action == Action.CHOOSE else None
    form = None
    with _button(context, body) as click:
        try:
            covered = decide.decide(
                deployment, click.actor, click.ref, ONE_CLICK[action], choice=choice
            )
        except ReasonRequired:
            card = decide.card_to_answer(deployment, click.actor, click.ref, ONE_CLICK[action])
            form = answers.words_form(Action(action), card, click.metadata)
    if form:
        context.show(body, form)
        return
    if left := _left_open(covered):
        context.tell(body, b.plain_message(left))
    refresh(context, click.actor, click.inbox)


def open_form(context: ListenerContext, body: Payload) -> None:
    action = Action(body["actions"][0]["action_id"])
    with _button(context, body) as click:
        form = _form_for(context, action, click)
    context.show(body, form)


def _form_for(context: ListenerContext, action: Action, click: _Click) -> Block:
    asked, metadata = (context.deployment, click.actor, click.ref), click.metadata
    if action == Action.EDIT:
        return EditForm(decide.arguments_to_edit(*asked)).view(metadata)
    if action == Action.ALLOW:
        return allow.allow_form(decide.grant_to_give(*asked), metadata)
    card = decide.card_to_answer(*asked)
    if action == Action.PICK:
        return picks.pick_form(card, metadata, batches.is_cut(reading.whole_batch(*asked)))
    if action == Action.EDIT_ONE:
        return picks.edit_one_view(card, metadata)
    return answers.words_form(action, card, metadata)


def submit_edit(context: ListenerContext, body: Payload) -> Block | None:
    """Approve with the form's values. Returns the next form, if there are new facts to see."""
    view, deployment = body["view"], context.deployment
    saw = view["private_metadata"].partition(" ")[0].partition("#")[2]
    with _form(context, body) as (actor, ref, inbox):
        form = EditForm(decide.arguments_to_edit(deployment, actor, ref, with_rule=False))
        reason, edit = read_reason(view), form.read(view)
        try:
            decide.decide(deployment, actor, ref, "approve", reason, edit, saw=saw)
        except FactsChanged as changed:
            return with_new_facts(view, changed.facts, f"{ref}#{changed.token} {inbox}")
    refresh(context, actor, inbox)
    return None


def submit_answer(context: ListenerContext, body: Payload) -> Block | None:
    """Any other form that answers a card. Returns a note if some of its calls stay open."""
    view, action, only, limits = body["view"], body["view"]["callback_id"], None, None
    verdict = (ONE_CLICK | WITH_WORDS).get(action, "approve")
    words, choice = answers.read_words(view)
    if action == Action.PICK:
        verdict, only = picks.read_picks(view)
    elif action == Action.ALLOW:
        limits = allow.read_limits(view)
    with _form(context, body) as (actor, ref, inbox):
        try:
            covered = decide.decide(
                context.deployment,
                actor,
                ref,
                verdict,
                words,
                choice=choice,
                only=only,
                grant=limits,
            )
        except ReasonRequired as error:
            raise InvalidArguments({WORDS: str(error)}) from None
    refresh(context, actor, inbox)
    return b.modal("Some stay open", [b.section(left)]) if (left := _left_open(covered)) else None


def _left_open(covered: decide.Covered) -> str:
    if not covered.not_theirs:
        return ""
    return (
        f"Your decision counts for {counted(covered.calls, 'call')}. "
        f"The policy doesn't let you decide {covered.not_theirs} more, which stay open."
    )


def open_reassignment(context: ListenerContext, body: Payload) -> None:
    actor, ref = context.clicker(body), WaitRef.parse(body["actions"][0]["value"])
    click = _Click(actor, ref, Place(HOME if is_from_home(body) else ""))
    with _refreshed_if_stale(context, click):
        card = decide.card_to_reassign(context.deployment, actor, ref)
    context.show(body, answers.reassignment_form(card, click.metadata))


def submit_reassignment(context: ListenerContext, body: Payload) -> None:
    with _form(context, body) as (actor, ref, inbox):
        decide.reassign(context.deployment, actor, ref, *answers.read_reassignment(body["view"]))
    refresh(context, actor, inbox)


@contextmanager
def _button(context: ListenerContext, body: Payload) -> Iterator[_Click]:
    """Show a form only after this, so that none can decide a copy that was never adopted."""
    actor, ref = context.clicker(body), WaitRef.parse(body["actions"][0]["value"])
    inbox = place_of(body)
    adopting: AbstractContextManager[None] = nullcontext()
    if not (inbox.address or "view" in body):
        place = body["container"]
        copy = place["channel_id"], place["message_ts"]
        adopting = decide.adopting_card(context.deployment, ref, *copy)
    with _refreshed_if_stale(context, _Click(actor, ref, inbox)) as click, adopting:
        yield click


def _form(context: ListenerContext, body: Payload) -> AbstractContextManager[_Click]:
    ref, _, inbox = body["view"]["private_metadata"].partition(" ")
    click = _Click(context.clicker(body), WaitRef.parse(ref.partition("#")[0]), Place.parse(inbox))
    return _refreshed_if_stale(context, click)


@contextmanager
def _refreshed_if_stale(context: ListenerContext, click: _Click) -> Iterator[_Click]:
    try:
        yield click
    except AlreadyDecided:
        refresh(context, click.actor, click.inbox)
        raise
