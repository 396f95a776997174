"""The Bolt app. Each listener commits before it acknowledges, and explains failures privately."""

import re
from collections.abc import Callable
from typing import Any

from slack_bolt import Ack, App, BoltResponse

from signoff.agents.errors import InvalidArguments, Unavailable
from signoff.bot.slack.listeners import (
    clicks,
    commands,
    conversation,
    inbox,
    navigation,
    reading,
    shortcut,
    standing,
)
from signoff.bot.slack.listeners.context import ListenerContext, Payload
from signoff.bot.slack.listeners.token_app import new_app
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, plain_message
from signoff.bot.slack.render.errors import explanation
from signoff.bot.slack.render.forms.inputs import errors_at_fields

Handler = Callable[[ListenerContext, Payload], Any]
Listener = Callable[[Ack, Payload], BoltResponse | None]

_CLICKS: dict[str, Handler] = {
    **dict.fromkeys(clicks.ONE_CLICK, clicks.answer),
    **dict.fromkeys([Action.EDIT, Action.ALLOW, *clicks.WITH_WORDS], clicks.open_form),
    **dict.fromkeys([Action.PICK, Action.EDIT_ONE], clicks.open_form),
    Action.VIEW_BATCH: reading.view_batch,
    Action.GRANTS: standing.turn_page,
    Action.REVOKE: standing.revoke,
    Action.NOTES: standing.turn_notes_page,
    Action.DELETE_NOTE: standing.delete_note,
    Action.ERASE_NOTES: standing.erase_notes,
    Action.AWAY: standing.open_away,
    Action.BACK: standing.come_back,
    Action.VIEW: reading.view_whole,
    Action.TRAIL: reading.view_trail,
    Action.REASSIGN: clicks.open_reassignment,
    Action.INBOX: inbox.navigate,
    Action.REQUESTER: inbox.open_requester,
    Action.REVIEW: inbox.open_review,
    Action.PAGE: navigation.turn_page,
    Action.CANCEL_THREAD: navigation.act_on_thread,
    Action.RETRY_THREAD: navigation.act_on_thread,
}
_FORMS: dict[str, Handler] = {
    Action.EDIT: clicks.submit_edit,
    **dict.fromkeys([*clicks.ONE_CLICK, *clicks.WITH_WORDS], clicks.submit_answer),
    **dict.fromkeys([Action.PICK, Action.ALLOW], clicks.submit_answer),
    Action.AWAY: standing.submit_away,
    Action.REQUESTER: inbox.submit_requester,
    Action.REASSIGN: clicks.submit_reassignment,
    Action.ASK_AGENT: shortcut.submit,
}
_EVENTS: dict[str, Handler] = {
    "app_mention": conversation.take_message,
    "message": conversation.take_message,
    "app_home_opened": inbox.open_home,
}


def build_app(context: ListenerContext, signing_secret: str) -> App:
    app = new_app(context.slack.client, signing_secret)
    # Bolt tries its listeners in turn, so the commonest come first, and buttons share one.
    app.action(re.compile(f"^({'|'.join(_CLICKS)})(:|$)"))(_on_click(context, _press))
    app.command(re.compile("/.+"))(_on_command(context))  # Whatever the manifest calls it.
    for event, handle in _EVENTS.items():
        app.event(event)(_on_event(context, handle))
    for form, handle in _FORMS.items():
        app.view(str(form))(_on_submit(context, handle))
    app.message_shortcut(str(Action.LOOK_UP))(_on_click(context, navigation.look_up_message))
    app.message_shortcut(str(Action.ASK_AGENT))(_on_click(context, shortcut.open_form))
    return app


def _press(context: ListenerContext, body: Payload) -> None:
    _CLICKS[body["actions"][0]["action_id"].partition(":")[0]](context, body)


def _on_command(context: ListenerContext) -> Listener:
    def listener(ack: Ack, body: Payload) -> None:
        try:
            message = context.deadline.run(commands.slash_command, context, body)
        except Exception as error:
            message = plain_message(explanation(error))
        ack(**message._asdict() if message else {})

    return listener


def _on_click(context: ListenerContext, handle: Handler) -> Listener:
    def listener(ack: Ack, body: Payload) -> None:
        try:
            context.deadline.run(handle, context, body)
        except Exception as error:
            context.tell(body, plain_message(explanation(error)))
        ack()

    return listener


def _on_submit(context: ListenerContext, handle: Handler) -> Listener:
    def listener(ack: Ack, body: Payload) -> None:
        try:
            next_view = context.deadline.run(handle, context, body)
        except (InvalidArguments, Unavailable) as error:  # The form stays, with what was typed.
            problems = getattr(error, "problems", None) or {"": explanation(error)}
            ack(response_action="errors", errors=errors_at_fields(problems, body["view"]))
        except Exception as error:
            view = b.modal("Nothing changed", [b.section(explanation(error))])
            ack(response_action="update", view=view)
        else:
            ack(**{"response_action": "update", "view": next_view} if next_view else {})

    return listener


def _on_event(context: ListenerContext, handle: Handler) -> Listener:
    def listener(ack: Ack, body: Payload) -> BoltResponse | None:
        try:
            handle(context, body)
        except Exception:  # It has been logged and explained. Slack retries what isn't a 200.
            return BoltResponse(status=503)
        return None

    return listener
