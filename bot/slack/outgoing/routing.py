"""Where a message goes when its target is a role, the wrong place, or one that refuses it."""

import logging
from collections.abc import Sequence

from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import LookupFailed
from signoff.agents.journal.entries import Escalated, Paused, Reminded
from signoff.agents.user_code.alerts import alert
from signoff.bot.app.recipients import not_in_channel, recipients
from signoff.bot.config.ids import USER_ID, is_bot, is_direct
from signoff.bot.config.slash_command import slash
from signoff.bot.slack.client import Slack
from signoff.bot.slack.render import blocks as b
from signoff.bot.views.threads import subject_of
from signoff.jobs.outbox.outcomes import Redirect
from signoff.store.database.tables import Outgoing
from signoff.store.derived.outbox import EACH_OF, NOT_IN_CHANNEL, OPERATORS
from signoff.store.threads import sessions
from signoff.store.threads.journals import StoredThread

log = logging.getLogger("signoff.slack")

_MEMBER_LOOKUPS = 20  # About a quarter of an hour of them.


def in_thread(outgoing: Outgoing, thread: StoredThread) -> bool:
    return sessions.is_home(thread.row, outgoing.target)


def _is_private(thread: StoredThread | None) -> bool:
    return thread is not None and is_direct(thread.row.channel)


def is_settled(thread: StoredThread, card: str) -> bool:
    return all(wait.resolution for wait in thread.state.on_card(card))


def report_refusal(outgoing: Outgoing, code: str, consequence: str) -> None:
    """Tell the operators. The words name no thread, so that one fault makes one report."""
    if outgoing.kind == "report":  # It would be refused in its turn, without end.
        return
    place = outgoing.posted_in or outgoing.target
    where = "a direct message" if is_direct(place) or USER_ID.fullmatch(place) else place
    what = f"an edit of a {outgoing.kind}" if outgoing.posted_id else f"a new {outgoing.kind}"
    alert(f"Slack refused {what} in {where} ({code}). {consequence} The logs name the threads.")


def is_threads_link(outgoing: Outgoing, thread: StoredThread) -> bool:
    """Whether links to a session's thread lead here: to its newest card, or its first notice."""
    if outgoing.posted_id or not thread.row.session:
        return False
    if outgoing.kind != "card":
        return in_thread(outgoing, thread) and not thread.row.link
    return in_thread(outgoing, thread) or outgoing.target == _channel_of(thread, outgoing.subject)


def _channel_of(thread: StoredThread, card: str) -> str:
    return thread.state.on_card(card)[0].terms.channel or thread.row.channel or ""


class Router:
    def __init__(self, slack: Slack, catalog: Catalog, ops_channel: str | None) -> None:
        self._slack = slack
        self._catalog = catalog
        self._ops_channel = ops_channel

    def reroute(self, outgoing: Outgoing, thread: StoredThread | None) -> Redirect | None:
        """Where a message goes instead of its target. None sends it there."""
        if outgoing.posted_id:
            return None
        if outgoing.target == API or is_bot(outgoing.target):  # They have no direct messages.
            return Redirect()
        if outgoing.target == OPERATORS:
            if outgoing.kind == "report":
                log.warning("%s", outgoing.subject)
            if self._ops_channel and not _is_private(thread):
                return Redirect([self._ops_channel])
            return Redirect(self._people(self._catalog.admins))
        if thread is None:
            return None
        if outgoing.target == NOT_IN_CHANNEL:
            gives_up = outgoing.failures >= _MEMBER_LOOKUPS
            return Redirect([] if gives_up else self._not_in_channel(outgoing, thread))
        if outgoing.target.startswith(EACH_OF):
            named = outgoing.target.removeprefix(EACH_OF).split()
            return Redirect(self._deciders(outgoing, thread, *named))
        if outgoing.kind == "card" and _is_private(thread) and in_thread(outgoing, thread):
            people = self._deciders(outgoing, thread)  # They can't see into the requester's DMs.
            if thread.row.session and thread.row.requester in people:
                return None  # Theirs goes under the session's root, and the others get copies.
            return Redirect(people) if set(people) - {thread.row.requester} else None
        if outgoing.kind == "notice" and self._is_needless(outgoing, thread):
            return Redirect()
        return None

    def _is_needless(self, notice: Outgoing, thread: StoredThread) -> bool:
        match thread.journal.entries[int(notice.subject) - 1]:
            case Reminded(wait=wait_id) | Escalated(wait=wait_id):
                return is_settled(thread, thread.state.waits[wait_id].card)
            case Paused(wait=terms):  # The card says the same, where the requester can see it.
                return in_thread(notice, thread) and not (terms.channel or _is_private(thread))
        return False

    def _people(self, named: Sequence[str]) -> list[str]:
        return [each for each in self._catalog.directory.expand(named) if USER_ID.fullmatch(each)]

    def _deciders(self, card: Outgoing, thread: StoredThread, *named: str) -> list[str]:
        return recipients(self._catalog, thread, card.subject, named)

    def copies(self, outgoing: Outgoing, thread: StoredThread | None) -> list[str]:
        """Who else is owed a card once it is posted: those who won't see it in its channel."""
        if thread is None or outgoing.kind != "card" or outgoing.posted_id:
            return []
        if thread.row.session and _is_private(thread) and in_thread(outgoing, thread):
            return [it for it in self._deciders(outgoing, thread) if it != thread.row.requester]
        if outgoing.target != _channel_of(thread, outgoing.subject) or is_direct(outgoing.target):
            return []
        try:
            return self._not_in_channel(outgoing, thread)
        except LookupFailed:  # The card itself doesn't wait for that.
            return [NOT_IN_CHANNEL]

    def _not_in_channel(self, card: Outgoing, thread: StoredThread) -> list[str]:
        if is_settled(thread, card.subject):
            return []
        members = self._catalog.directory.in_channel(_channel_of(thread, card.subject))
        return not_in_channel(self._catalog, thread, card.subject, members)

    def fall_back(self, outgoing: Outgoing, thread: StoredThread | None, code: str) -> Redirect:
        """Where a message goes instead, when its target will never take it as a new post."""
        target, kind = outgoing.target, outgoing.kind
        is_person = bool(USER_ID.fullmatch(target))
        if outgoing.reply_to:
            return Redirect()
        if thread is None or (target == self._ops_channel and kind == "notice"):
            return Redirect([] if is_person else self._people(self._catalog.admins))
        if kind == "root":
            is_starting = thread.row.status == "starting"
            return Redirect(note=self._cannot_start(target, code) if is_starting else "")
        if kind == "answer" and is_person:
            report_refusal(outgoing, code, f"Its requester can read it with {slash()} thread.")
        if kind != "card":
            return Redirect([] if is_person else [thread.row.requester])
        if is_settled(thread, outgoing.subject):
            return Redirect()
        wait = thread.state.on_card(outgoing.subject)[0]
        place = b.mention(target) if is_person else f"<#{target}>"
        note = f"The card for `{subject_of(wait)}` can't be sent to {place} ({code})."
        if is_person:
            return Redirect(note=f"{note} They can still decide from `{slash()} inbox`.")
        note += " It goes to its approvers directly instead."
        return Redirect(self._deciders(outgoing, thread), note)

    def _cannot_start(self, target: str, code: str) -> str:
        bot = b.mention(self._slack.identity.bot_user_id)
        if USER_ID.fullmatch(target):
            return (
                f"I can't send you direct messages ({code}), so nothing was started. "
                "Ask an admin to turn on the app's Messages tab."
            )
        if target.startswith("D"):
            return (
                "I can't post in that conversation, so nothing was started. "
                f"Send your request again in a channel, or in your direct messages with {bot}."
            )
        return (
            f"I can't post in <#{target}> ({code}), so nothing was started. "
            f"Invite me there with /invite {bot}, or use another channel, "
            "and send your request again."
        )
