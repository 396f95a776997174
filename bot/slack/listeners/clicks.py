"""A card's buttons and the forms that they open, in a channel, the inbox or App Home."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from signoff.agents.approvals.decisions import AlreadyDecided
from signoff.agents.approvals.edit_facts import FactsChanged
from signoff.agents.journal.entries import Verdict
from signoff.bot.app import decide
from signoff.bot.app.actor import Actor
from signoff.bot.slack.listeners.context import ListenerContext, Payload, is_from_home
from signoff.bot.slack.listeners.navigation import HOME, refresh_inbox
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms import answers
from signoff.bot.slack.render.forms.edit import EditForm, read_reason, with_new_facts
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
    inbox: str  # HOME or an inbox message's address, if the card was in one of those.

    @property
    def metadata(self) -> str:
        """What a form carries, to be read back by `_form`."""
        return f"{self.ref} {self.inbox}"


def answer(context: ListenerContext, body: Payload) -> None:
    """Approve, and every other button that decides without a form."""
    action, _, index = body["actions"][0]["action_id"].partition(":")
    with _button(context, body) as click:
        choice = int(index) if action == Action.CHOOSE else None
        decide.decide(context.deployment, click.actor, click.ref, ONE_CLICK[action], choice=choice)
    refresh_inbox(context, click.actor, click.inbox)


def open_form(context: ListenerContext, body: Payload) -> None:
    action = Action(body["actions"][0]["action_id"])
    with _button(context, body) as click:
        if action == Action.EDIT:
            edit = decide.arguments_to_edit(context.deployment, click.actor, click.ref)
            context.show(body, EditForm(edit).view(click.metadata))
        else:
            card = decide.card_to_answer(context.deployment, click.actor, click.ref)
            context.show(body, answers.words_form(action, card, click.metadata))


def submit_edit(context: ListenerContext, body: Payload) -> Block | None:
    """Approve with the form's values. Returns the next form, if there are new facts to see."""
    view, deployment = body["view"], context.deployment
    saw = view["private_metadata"].partition(" ")[0].partition("#")[2]
    with _form(context, body) as (actor, ref, inbox):
        form = EditForm(decide.arguments_to_edit(deployment, actor, ref, with_rule=False))
        try:
            decide.decide(
                deployment, actor, ref, "approve", read_reason(view), form.read(view), saw=saw
            )
        except FactsChanged as changed:
            return with_new_facts(view, changed.facts, f"{ref}#{changed.token} {inbox}")
    refresh_inbox(context, actor, inbox)
    return None


def submit_words(context: ListenerContext, body: Payload) -> None:
    verdict = WITH_WORDS[body["view"]["callback_id"]]
    words, choice = answers.read_words(body["view"])
    with _form(context, body) as (actor, ref, inbox):
        decide.decide(context.deployment, actor, ref, verdict, words, choice=choice)
    refresh_inbox(context, actor, inbox)


def open_reassignment(context: ListenerContext, body: Payload) -> None:
    actor, ref = context.clicker(body), WaitRef.parse(body["actions"][0]["value"])
    click = _Click(actor, ref, HOME if is_from_home(body) else "")
    with _refreshed_if_stale(context, click):
        card = decide.card_to_reassign(context.deployment, actor, ref)
    context.show(body, answers.reassignment_form(card, click.metadata))


def submit_reassignment(context: ListenerContext, body: Payload) -> None:
    with _form(context, body) as (actor, ref, inbox):
        decide.reassign(context.deployment, actor, ref, *answers.read_reassignment(body["view"]))
    refresh_inbox(context, actor, inbox)


def _button(context: ListenerContext, body: Payload) -> AbstractContextManager[_Click]:
    actor, ref = context.clicker(body), WaitRef.parse(body["actions"][0]["value"])
    if is_from_home(body):
        inbox = HOME
    elif body["container"].get("is_ephemeral"):
        inbox = body["response_url"]
    else:
        # First, or an outage just after the decision would leave this copy open for good.
        inbox, place = "", body["container"]
        decide.adopt_card(context.deployment, ref, place["channel_id"], place["message_ts"])
    return _refreshed_if_stale(context, _Click(actor, ref, inbox))


def _form(context: ListenerContext, body: Payload) -> AbstractContextManager[_Click]:
    ref, _, inbox = body["view"]["private_metadata"].partition(" ")
    click = _Click(context.clicker(body), WaitRef.parse(ref.partition("#")[0]), inbox)
    return _refreshed_if_stale(context, click)


@contextmanager
def _refreshed_if_stale(context: ListenerContext, click: _Click) -> Iterator[_Click]:
    try:
        yield click
    except AlreadyDecided:
        refresh_inbox(context, click.actor, click.inbox)
        raise
