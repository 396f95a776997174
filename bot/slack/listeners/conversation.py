"""Mentions and direct messages: each starts a thread, continues one, or gets an explanation."""

import logging
import threading
from contextlib import suppress

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import Refused
from signoff.bot.app import addressing, start
from signoff.bot.app.actor import Actor
from signoff.bot.config.ids import is_direct
from signoff.bot.slack.client import NETWORK_ERRORS, cause_of
from signoff.bot.slack.listeners import commands
from signoff.bot.slack.listeners.command_parser import as_command, is_unmistakable, named_agent
from signoff.bot.slack.listeners.context import ListenerContext, Payload
from signoff.bot.slack.listeners.mentions import Mention
from signoff.bot.slack.reading.sources import source_of
from signoff.bot.slack.render import callers, messages
from signoff.bot.slack.render.blocks import Message, plain_message
from signoff.bot.slack.render.errors import explanation
from signoff.bot.slack.typed_text import as_typed
from signoff.store.threads.requests import Origin

log = logging.getLogger("signoff.slack")

NO_WORDS = "(Sent without words. The request is what comes with this message.)"
# Well inside the time for which a message's key is kept, so no edit makes it a request twice.
_EDITABLE_SECONDS = 24 * 3600
# One message at a time for each Slack thread, or two quick ones would each start a request.
_TURNS = [threading.Lock() for _ in range(256)]


def take_message(context: ListenerContext, body: Payload) -> None:
    """Act on one message. It raises what a later try might get past, so Slack resends it."""
    if (mention := Mention.of(body, context.slack.identity)) is None:
        return
    take, tell = (_from_bot, _tell_in_thread) if mention.bot_id else (_from_person, _tell_privately)
    try:
        reply = take(context, mention)
    except Refused as error:
        reply = plain_message(explanation(error))
    except Exception as error:
        text = f"{explanation(error)} Slack may send me your message again."
        tell(context, mention, plain_message(text))
        raise
    if reply:
        tell(context, mention, reply)


def _from_person(context: ListenerContext, mention: Mention) -> Message | None:
    deployment, actor = context.deployment, context.member(mention.message["user"], mention.team)
    if (age := mention.edited_after) is not None:
        if age > _EDITABLE_SECONDS:
            raise Refused("I don't act on edits of old messages. Send me a new one.")
        if addressing.was_taken(deployment, mention.channel, mention.ts):
            raise Refused("I already have that message, and an edit doesn't change it. Send more.")
    with _turn(mention):
        to = addressing.addressee(deployment, actor, mention.channel, mention.parent, None)
        if to.thread_id and to.is_own:
            return _follow_up(context, actor, mention, to.thread_id)
        return _open(context, actor, mention, to)


def _follow_up(
    context: ListenerContext, actor: Actor, mention: Mention, thread_id: str
) -> Message | None:
    """Words in a conversation are for its agent, unless they can only mean something else."""
    deployment, said, hint = context.deployment, as_typed(mention.text), None
    named = named_agent(said, deployment.catalog)
    if not said or addressing.is_a_choice(deployment, thread_id, said):
        return _write(context, actor, mention, thread_id, said)
    if command := as_command(mention.text, deployment.catalog, actor.id):
        if is_unmistakable(command, mention.text):
            return commands.run(context, actor, mention.text, _origin(mention))
        hint = messages.not_a_command()
    elif named.agent:
        to = addressing.addressee(deployment, actor, mention.channel, mention.parent, named.agent)
        if to.thread_id != thread_id:
            if not named.is_addressed:
                hint = messages.not_addressed(named.agent)
            elif to.thread_id:
                return _write(context, actor, mention, to.thread_id, named.rest)
            else:
                return _open(context, actor, mention, to)
    return _write(context, actor, mention, thread_id, said) or hint


def _open(
    context: ListenerContext, actor: Actor, mention: Mention, to: addressing.Addressee
) -> Message | None:
    """Words that are no part of the person's latest conversation: a command, or a request."""
    deployment, text = context.deployment, mention.text
    agent, rest, _ = named_agent(as_typed(text), deployment.catalog)
    if mention.has_more_than_words and not rest:
        text = f"{text} {NO_WORDS}"
    if not as_command(text, deployment.catalog, actor.id):
        if to.is_in_a_session and not agent:
            return callers.nobody_listens()
        if agent:
            to = addressing.addressee(deployment, actor, mention.channel, mention.parent, agent)
        if to.thread_id:
            return _write(context, actor, mention, to.thread_id, rest)
        if to.agent and not agent:  # Their last request here has ended, so this takes its place.
            text = f"{to.agent} {text}"
    return commands.run(context, actor, text, _origin(mention))


def _from_bot(context: ListenerContext, mention: Mention) -> None:
    """A bot's words are only ever a request, and never a command."""
    deployment, actor = context.deployment, Actor(mention.bot_id or "", "bot")
    origin, root = _origin(mention), mention.parent or mention.ts
    if (mention.edited_after or 0) > _EDITABLE_SECONDS:
        return
    if is_direct(mention.channel):
        raise Refused("An app sent that, and I take apps' requests only in channels.")
    if not (agents := start.startable(deployment, actor)):
        raise Refused(
            "No agent lists this bot, so nothing was started. "
            f"To let it in, add {actor.id} to an agent's requesters."
        )
    named, words = _bots_request(deployment.catalog, mention, agents)
    if not words and origin.source is None:
        raise Refused("The bot's message has no request in it, so nothing was started.")
    with _turn(mention):
        if addressing.was_taken(deployment, mention.channel, mention.ts):
            return  # A retry, or an alert that was updated.
        addressing.require_room_for_bots(deployment, mention.channel, root)
        to = addressing.addressee(deployment, actor, mention.channel, mention.parent, named)
        if to.thread_id:
            _write(context, actor, mention, to.thread_id, words)
        elif to.agent or len(agents) == 1:
            start.start(deployment, actor, to.agent or agents[0], words or NO_WORDS, origin)
        else:
            names = ", ".join(agents[:10])
            raise Refused(f"Several agents list this bot. Name one after the mention: {names}.")


def _bots_request(catalog: Catalog, mention: Mention, agents: list[str]) -> tuple[str | None, str]:
    """The agent that a bot names, and its words. An alert's first word may be one by chance."""
    said = as_typed(mention.text)
    first = named_agent(said, catalog)
    agent = named_agent(mention.word_after_mention, catalog).agent or first.agent
    if agent not in agents and len(agents) == 1 and not first.is_addressed:
        agent = None
    return agent, first.rest if agent == first.agent else said


def _origin(mention: Mention) -> Origin:
    key = addressing.message_key(mention.channel, mention.ts)
    source = source_of(mention.channel, mention.message)
    return Origin(key, mention.channel, mention.parent or mention.ts, source=source)


def _turn(mention: Mention) -> threading.Lock:
    return _TURNS[hash((mention.channel, mention.parent or mention.ts)) % len(_TURNS)]


def _write(
    context: ListenerContext, actor: Actor, mention: Mention, thread_id: str, words: str
) -> Message | None:
    origin, words = _origin(mention), words or NO_WORDS
    kept = start.write(context.deployment, actor, thread_id, words, origin.key, origin.source)
    return messages.kept(kept.questions) if kept else None


def _tell_privately(context: ListenerContext, mention: Mention, message: Message) -> None:
    """Beside their message, or else in direct messages. Failing both, the thread says so."""
    client, user = context.slack.client, mention.message["user"]

    def send() -> None:
        place = {"channel": mention.channel, "user": user, "thread_ts": mention.parent}
        with suppress(*NETWORK_ERRORS):
            client.chat_postEphemeral(**place, **message._asdict())
            return
        try:
            client.chat_postMessage(channel=user, **message._asdict())
        except NETWORK_ERRORS as error:
            text = f"Slack won't let me answer that privately ({cause_of(error)})."
            _tell_in_thread(context, mention, plain_message(text))

    # One message can arrive as two kinds of event.
    if context.answered.is_new(mention.channel, mention.ts, mention.edited_after, message.text):
        context.later(send)


def _tell_in_thread(context: ListenerContext, mention: Mention, message: Message) -> None:
    """In the open, for a bot's owner. It pings nobody and isn't repeated, so it starts no loop."""
    author = mention.bot_id or mention.message["user"]
    if context.answered.is_new(mention.channel, author, message.text):
        log.warning("%s was told in %s: %s", author, mention.channel, message.text)
        place: Payload = {"channel": mention.channel, "thread_ts": mention.parent or mention.ts}
        context.later(lambda: context.slack.client.chat_postMessage(**place, **message._asdict()))
