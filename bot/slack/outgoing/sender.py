"""Sends one outbox message to Slack, drawn from the thread as it stands now."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from slack_sdk.errors import SlackApiError

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import LookupFailed
from signoff.bot.app.recipients import delegates
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of, retry_after
from signoff.bot.slack.failures import Failure, failure_of
from signoff.bot.slack.outgoing.routing import (
    Router,
    in_thread,
    is_settled,
    is_threads_link,
    report_refusal,
)
from signoff.bot.slack.outgoing.uploads import upload
from signoff.bot.slack.render import away, batches, callers, messages, simpler
from signoff.bot.slack.render.blocks import Message
from signoff.bot.views.calls.batches import card_view
from signoff.bot.views.notices import Notice
from signoff.bot.views.threads import ThreadView
from signoff.jobs.outbox.outcomes import (
    MoreToCome,
    Outcome,
    PostAgain,
    RateLimited,
    Redirect,
    SessionRoot,
    TryAgain,
)
from signoff.store.database.tables import Outgoing
from signoff.store.derived.roots import is_steady
from signoff.store.threads.deliveries import Posted
from signoff.store.threads.journals import StoredThread

log = logging.getLogger("signoff.slack")

UNKNOWN_TRIES = 8  # For a code that we don't know. They take about a minute.
_GONE = "message_not_found"
_ROOT_IS_GONE = ("thread_not_found", "cannot_reply_to_message")


class SlackSender:
    def __init__(self, slack: Slack, catalog: Catalog, ops_channel: str | None) -> None:
        self._slack = slack
        self._catalog = catalog
        self._admins = catalog.admins
        self._router = Router(slack, catalog, ops_channel)

    def deliver(self, outgoing: Outgoing, thread: StoredThread | None) -> Outcome:
        try:
            return self._router.reroute(outgoing, thread) or self._deliver(outgoing, thread)
        except SlackApiError as error:
            seconds = retry_after(error)
            return TryAgain(cause_of(error)) if seconds is None else RateLimited(seconds)
        except (LookupFailed, *NETWORK_ERRORS) as error:
            return TryAgain(f"{type(error).__name__}: {error}")

    def _deliver(self, outgoing: Outgoing, thread: StoredThread | None) -> Outcome:
        if thread and _joins_a_session(outgoing, thread) and not thread.row.root:
            return self._post_session_root(outgoing, thread)
        if thread and outgoing.kind == "file":
            return upload(self._slack, outgoing, thread)
        parts = self._draw(outgoing, thread)
        # A thread that never got its root can still reach the requester where they asked.
        reply_url = thread.row.reply_url if thread and not thread.row.link else None
        if outgoing.kind == "notice" and reply_url and self._slack.respond(reply_url, parts[0]):
            return Redirect()
        copy_to = self._router.copies(outgoing, thread)
        try:
            posted = self._send_or_simplify(outgoing, thread, parts[outgoing.part])
        except SlackApiError as error:
            if not self._is_final(outgoing, error):
                raise
            # At the first failure only, or a channel that takes no replies would fill with roots.
            is_orphan = cause_of(error) in _ROOT_IS_GONE and not outgoing.failures
            if is_orphan and thread and _joins_a_session(outgoing, thread):
                return self._post_session_root(outgoing, thread)
            return self._after_refusal(outgoing, thread, error)
        if outgoing.part + 1 < len(parts):
            return MoreToCome()
        if thread and outgoing.kind == "root":
            return replace(posted, is_steady_root=is_steady(thread.row, thread.state))
        is_link = thread is not None and is_threads_link(outgoing, thread)
        return replace(posted, copy_to=copy_to, is_threads_link=is_link)

    def _post_session_root(self, outgoing: Outgoing, thread: StoredThread) -> Outcome:
        """If the root is refused, so is the message that would have gone under it."""
        root = outgoing.model_copy(update={"kind": "root", "reply_to": None})
        try:
            posted = self._send_or_simplify(root, None, callers.session_root(ThreadView.of(thread)))
        except SlackApiError as error:
            if not self._is_final(outgoing, error):
                raise
            return self._after_refusal(outgoing, thread, error)
        return SessionRoot(posted, is_replacement=thread.row.root is not None)

    def _is_final(self, outgoing: Outgoing, error: SlackApiError) -> bool:
        """Whether the same call would be refused however often it was made."""
        if (failure := failure_of(error)) is not Failure.UNKNOWN:
            return failure is not Failure.OUTAGE
        if outgoing.failures + 1 < UNKNOWN_TRIES:
            return False
        try:
            self._slack.client.auth_test()
        except NETWORK_ERRORS:  # It isn't this message that Slack refuses, so nothing is given up.
            return False
        return True

    def _send_or_simplify(
        self, outgoing: Outgoing, thread: StoredThread | None, message: Message
    ) -> Posted:
        """Send the message, or else the first of its simpler forms that Slack takes."""
        forms, refusal = self._simpler(outgoing, thread, message), ""
        while True:
            try:
                posted = self._send(outgoing, thread, message)
            except SlackApiError as error:
                if failure_of(error) is Failure.PLACE or not self._is_final(outgoing, error):
                    raise
                if not (following := next((each for each in forms if each != message), None)):
                    raise
                message, refusal = following, refusal or cause_of(error)
                continue
            if refusal:
                _log_refusal(outgoing, refusal)
                report_refusal(outgoing, refusal, "It went in a simpler form. Run signoff doctor.")
            return posted

    def _simpler(
        self, outgoing: Outgoing, thread: StoredThread | None, message: Message
    ) -> Iterator[Message]:
        if thread and outgoing.kind == "card":
            card = card_view(thread, outgoing.subject, self._admins)
            yield simpler.smaller_card(card, message)
            yield simpler.bare_card(card, message)
        elif outgoing.kind == "root":
            yield simpler.bare(message.text)
        else:
            yield simpler.unformatted(message)

    def _after_refusal(
        self, outgoing: Outgoing, thread: StoredThread | None, error: SlackApiError
    ) -> Outcome:
        _log_refusal(outgoing, code := cause_of(error))
        if thread and outgoing.posted_in and outgoing.posted_id:
            posted = Posted(outgoing.posted_in, outgoing.posted_id, "")
            instead = self._replace_card if outgoing.kind == "card" else self._follow_root
            return instead(outgoing, thread, posted, code)
        if failure_of(error) is not Failure.PLACE:
            report_refusal(outgoing, code, "It won't be sent there again.")
        return self._router.fall_back(outgoing, thread, code)

    def _replace_card(
        self, card: Outgoing, thread: StoredThread, old: Posted, code: str
    ) -> Outcome:
        """Delete a card that can't be edited, so that its buttons go, and post it as it stands."""
        is_decided = is_settled(thread, card.subject)
        if code == _GONE:
            return Redirect() if is_decided else PostAgain(card.target)
        try:
            self._slack.client.chat_delete(channel=old.channel, ts=old.id)
        except SlackApiError as error:
            if failure_of(error) is Failure.OUTAGE:
                raise
            if cause_of(error) != _GONE:
                stays = "It can't be deleted either, so it keeps its old buttons."
                report_refusal(card, code, f"{stays} They can't decide anything twice.")
                is_a_reply = in_thread(card, thread) or card.reply_to
                if is_decided and not is_a_reply:  # The outcome goes where the buttons are.
                    return PostAgain(old.channel, reply_to=old.id)
        return PostAgain(card.target, card.reply_to)

    def _follow_root(self, root: Outgoing, thread: StoredThread, old: Posted, code: str) -> Outcome:
        """A root holds its replies, so it stays. Once its thread has ended, a reply says how."""
        if code == _GONE:
            return Redirect()
        report_refusal(root, code, "It stays as it was, and a reply will say how its thread ends.")
        if thread.row.status not in ("done", "failed", "cancelled"):
            return old
        return PostAgain(old.channel, reply_to=thread.row.root)

    def _draw(self, outgoing: Outgoing, thread: StoredThread | None) -> list[Message]:
        if outgoing.kind == "away":
            person, until = outgoing.subject.split()
            return [away.handed_over(person, datetime.fromisoformat(until))]
        if thread is None:
            return [messages.report(outgoing.subject)]
        if outgoing.kind == "root":
            view = ThreadView.of(thread, self._admins)
            return [messages.root(view, is_steady=is_steady(thread.row, thread.state))]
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


def _joins_a_session(outgoing: Outgoing, thread: StoredThread) -> bool:
    return bool(thread.row.session) and not outgoing.posted_id and in_thread(outgoing, thread)


def _log_refusal(outgoing: Outgoing, code: str) -> None:
    kind, target = outgoing.kind, outgoing.target
    log.warning("Slack refused a %s of %s in %s: %s", kind, outgoing.thread_id, target, code)
