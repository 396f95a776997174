"""The message shortcut, and the buttons of look-ups and lists."""

import json

from signoff.bot.app import lookup
from signoff.bot.slack.listeners import commands, inbox
from signoff.bot.slack.listeners.context import ListenerContext, Payload, is_from_home
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Message
from signoff.store.threads.requests import Filters


def look_up_message(context: ListenerContext, body: Payload) -> None:
    actor, message = context.clicker(body), body["message"]
    posted_ids = [message["ts"], message.get("thread_ts", message["ts"])]
    thread_id = lookup.thread_of_message(context.deployment, body["channel"]["id"], *posted_ids)
    context.show(body, _as_modal(commands.show(context, actor, thread_id or "")))


def turn_page(context: ListenerContext, body: Payload) -> None:
    actor, wanted = context.clicker(body), json.loads(body["actions"][0]["value"])
    if "thread" in wanted:
        message = commands.show(context, actor, wanted["thread"], wanted["page"], wanted.get("at"))
    else:
        filters = Filters(**wanted["filters"])
        message = commands.list_threads(context, actor, filters, wanted["page"])
    if "view" in body:
        context.show(body, _as_modal(message))
    else:
        context.tell(body, message, replace=True)


def act_on_thread(context: ListenerContext, body: Payload) -> None:
    actor, action = context.clicker(body), body["actions"][0]
    act = commands.cancel if action["action_id"] == Action.CANCEL_THREAD else commands.retry
    context.tell(body, act(context, actor, action["value"]))
    if is_from_home(body):
        inbox.refresh(context, actor, inbox.Place(inbox.HOME))


def _as_modal(message: Message) -> b.Block:
    return b.modal("Thread look-up", message.blocks)
