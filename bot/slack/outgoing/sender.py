"""Sends one outbox message to Slack, drawn from the thread as it stands now."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from slack_sdk.errors import SlackApiError

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import LookupFailed
from signoff.bot.app.recipients import delegates
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of, header
from signoff.bot.slack.outgoing.routing import Router, in_thread
from signoff.bot.slack.render import away, batches, messages
from signoff.bot.slack.render.blocks import Message
from signoff.bot.views.calls.batches import card_view
from signoff.bot.views.notices import Notice
from signoff.bot.views.threads import ThreadView
from signoff.jobs.outbox.drain import MoreToCome, Outcome, RateLimited, Redirect, TryAgain
from signoff.store.database.tables import Outgoing
from signoff.store.threads.deliveries import Posted
from signoff.store.threads.journals import StoredThread

# Anything else is tried again, a revoked token included: the fix is in the operators' hands.
_PERMANENT = (
    "block_mismatch",
    "cannot_",
    "cant_update_message",
    "channel_not_found",
    "edit_window_closed",
    "invalid_blocks",
    "is_archived",
    "is_inactive",
    "message_not_found",
    "messages_tab_disabled",
    "msg_",
    "no_permission",
    "not_in_channel",
    "restricted_action",
    "thread_not_found",
    "user_",
)


class SlackSender:
    def __init__(self, slack: Slack, catalog: Catalog, ops_channel: str | None) -> None:
        self._slack = slack
        self._catalog = catalog
        self._admins = catalog.admins
        self._router = Router(slack, catalog, ops_channel)

    def deliver(self, outgoing: Outgoing, thread: StoredThread | None) -> Outcome:
        try:
            return self._router.reroute(outgoing, thread) or self._deliver(outgoing, thread)
        except (LookupFailed, *NETWORK_ERRORS) as error:
            return TryAgain(f"{type(error).__name__}: {error}")

    def _deliver(self, outgoing: Outgoing, thread: StoredThread | None) -> Outcome:
        parts = self._draw(outgoing, thread)
        # A thread that never got its root can still reach the requester where they asked.
        reply_url = thread.row.reply_url if thread and not thread.row.link else None
        if outgoing.kind == "notice" and reply_url and self._slack.respond(reply_url, parts[0]):
            return Redirect()
        copy_to = self._router.copies(outgoing, thread)
        try:
            posted = self._send(outgoing, thread, parts[outgoing.part])
        except SlackApiError as error:
            code = cause_of(error)
            if error.response.status_code == 429:
                seconds = header(error.response.headers, "retry-after")
                return RateLimited(int(seconds) if seconds.isdecimal() else 1)
            if error.response.status_code == 200 and code.startswith(_PERMANENT):
                return self._router.fall_back(outgoing, thread, code)
            return TryAgain(code)
        return MoreToCome() if outgoing.part + 1 < len(parts) else replace(posted, copy_to=copy_to)

    def _draw(self, outgoing: Outgoing, thread: StoredThread | None) -> list[Message]:
        if outgoing.kind == "away":
            person, until = outgoing.subject.split()
            return [away.handed_over(person, datetime.fromisoformat(until))]
        if thread is None:
            return [messages.report(outgoing.subject)]
        if outgoing.kind == "root":
            return [messages.root(ThreadView.of(thread, self._admins))]
        if outgoing.kind == "card":
            card = batches.any_card(card_view(thread, outgoing.subject, self._admins))
            with suppress(LookupFailed):  # A card doesn't wait for that.
                card = away.with_delegates(card, delegates(self._catalog, thread, outgoing.subject))
            return [card]
        view, news = ThreadView.of(thread), Notice.of(thread, int(outgoing.subject))
        if outgoing.kind == "answer":
            return messages.answer(view, news)
        return [messages.notice(view, news, in_thread=in_thread(outgoing, thread))]

    def _send(self, outgoing: Outgoing, thread: StoredThread | None, message: Message) -> Posted:
        client, workspace_url = self._slack.client, self._slack.identity.url
        parent = thread.row.root if thread and in_thread(outgoing, thread) else outgoing.reply_to
        if outgoing.posted_in and outgoing.posted_id:
            channel, ts = outgoing.posted_in, outgoing.posted_id
            client.chat_update(channel=channel, ts=ts, **message._asdict())
        else:
            reply = client.chat_postMessage(
                channel=outgoing.target,
                thread_ts=parent,
                unfurl_links=False,
                unfurl_media=False,
                **message._asdict(),
            )
            channel, ts = str(reply["channel"]), str(reply["ts"])
        link = f"{workspace_url}/archives/{channel}/p{ts.replace('.', '')}"
        return Posted(channel, ts, f"{link}?thread_ts={parent}" if parent else link)
