"""What a typed command does, whether it came as a slash command, a mention or a direct message."""

from signoff.bot.app import away, control, grants, lookup, memory, reports, start
from signoff.bot.app.actor import Actor
from signoff.bot.app.inbox import read_inbox
from signoff.bot.slack import typed_dates
from signoff.bot.slack.listeners import command_parser
from signoff.bot.slack.listeners.console_link import console_link
from signoff.bot.slack.listeners.context import ListenerContext, Payload
from signoff.bot.slack.render import inbox, lookups, notes
from signoff.bot.slack.render.away import away_message
from signoff.bot.slack.render.blocks import Message, plain_message
from signoff.bot.slack.render.grants import grants_message
from signoff.store.threads.requests import Filters, Origin


def slash_command(context: ListenerContext, body: Payload) -> Message | None:
    actor, key = (
        context.member(body["user_id"], body.get("team_id")),
        f"command:{body['trigger_id']}",
    )
    origin = Origin(key, body["channel_id"], reply_url=body.get("response_url"))
    return run(context, actor, body.get("text") or "", origin)


def run(context: ListenerContext, actor: Actor, text: str, origin: Origin) -> Message | None:
    """Carry out a command, and return the private reply if one is needed."""
    deployment = context.deployment
    match command_parser.parse(text, deployment.catalog, actor.id):
        case command_parser.Help():
            return lookups.help_message(deployment.catalog.entry_agents, context.url)
        case command_parser.Console():
            return console_link(context, actor)
        case command_parser.Inbox(query):
            return inbox.inbox_message(read_inbox(deployment, actor, query))
        case command_parser.ListGrants(page):
            return grants_message(grants.list_grants(deployment, actor, page))
        case command_parser.Revoke(grant_id):
            grants.revoke(deployment, actor, grant_id)
            return grants_message(grants.list_grants(deployment, actor), revoked=grant_id)
        case command_parser.Away(delegate, until):
            if delegate:
                day = typed_dates.last_day(until, away.today(deployment, actor))
                away.go_away(deployment, actor, delegate, day)
            return away_message(away.delegations(deployment, actor))
        case command_parser.Back():
            away.come_back(deployment, actor)
            return plain_message("Welcome back. Your approvals are your own again.")
        case command_parser.ListNotes(page):
            return notes.notes_message(memory.list_notes(deployment, actor, page))
        case command_parser.EraseNotes(person):
            return notes.erase_offer(person, memory.count_own_notes(deployment, actor, person))
        case command_parser.Stats(days):
            figures = reports.stats(deployment, actor, context.prices, days)
            return lookups.stats_message(figures, days)
        case command_parser.Start(agent, words):
            return _confirmation(start.start(deployment, actor, agent, words, origin), origin)
        case command_parser.ListThreads(filters, page):
            return list_threads(context, actor, filters, page)
        case command_parser.OnThread("thread", reference, _, at):
            return show(context, actor, reference, at=at)
        case command_parser.OnThread("fork", reference, words, at):
            started = start.fork(deployment, actor, reference, at, words, origin)
            return _confirmation(started, origin)
        case command_parser.OnThread("cancel", reference, reason):
            return cancel(context, actor, reference, reason)
        case command_parser.OnThread(_, reference, reason):
            return retry(context, actor, reference, reason, origin.key)


def _confirmation(started: start.Started, origin: Origin) -> Message | None:
    if origin.root and not started.was_moved:
        return None  # The root appears right under their message.
    where = " It is private, so it goes on in our direct messages." if started.was_moved else ""
    thread_id, agent, _ = started
    return plain_message(f"Got it. `{agent}` has your request, as thread `{thread_id}`.{where}")


def show(
    context: ListenerContext, actor: Actor, reference: str, page: int = 1, at: int | None = None
) -> Message:
    history = lookup.look_up(context.deployment, actor, reference, at)
    return lookups.thread_message(history, page, context.url)


def list_threads(context: ListenerContext, actor: Actor, filters: Filters, page: int) -> Message:
    return lookups.list_message(lookup.list_threads(context.deployment, actor, filters, page))


def cancel(context: ListenerContext, actor: Actor, reference: str, reason: str = "") -> Message:
    thread_id, started = control.cancel(context.deployment, actor, reference, reason)
    names = ", ".join(f"`{name}`" for name in list(dict.fromkeys(started))[:10])
    text = f"Thread `{thread_id}` is cancelled, and its cards are withdrawn."
    if started:
        text += f" {names} had already started, and may still take effect."
    return plain_message(text)


def retry(
    context: ListenerContext, actor: Actor, reference: str, reason: str = "", key: str = ""
) -> Message:
    thread_id = control.retry(context.deployment, actor, reference, reason, key)
    return plain_message(f"Thread `{thread_id}` goes on from where it stopped.")
