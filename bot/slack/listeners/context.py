"""What every listener works with: the deployment, and the ways to answer one person."""

import logging
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache

from signoff.agents.errors import Refused, SignoffError
from signoff.agents.journal.journal import Clock
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.settings import Prices
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of
from signoff.bot.slack.listeners.ack_deadline import AckDeadline
from signoff.bot.slack.listeners.home import HomePublisher
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block, Message

log = logging.getLogger("signoff.slack")
Payload = dict[str, Any]


class Recent:
    """What this process has said in the last hour, so that it isn't said again."""

    def __init__(self, clock: Clock) -> None:
        self._lock = threading.Lock()
        self._seen: TTLCache[Hashable, bool] = TTLCache(10_000, 3600, lambda: clock().timestamp())

    def is_new(self, *key: Hashable) -> bool:
        """True for the first caller only."""
        with self._lock:
            if key in self._seen:
                return False
            self._seen[key] = True
            return True


@dataclass
class ListenerContext:
    deployment: Deployment
    slack: Slack
    prices: Prices
    deadline: AckDeadline
    home: HomePublisher
    url: str | None = None  # The deployment's address.
    after_ack: Executor = field(default_factory=lambda: ThreadPoolExecutor(32, "reply"))
    answered: Recent = field(init=False)

    def __post_init__(self) -> None:
        self.answered = Recent(self.deployment.database.clock)

    def member(self, user_id: str, team_id: str | None) -> Actor:
        """The user as an actor. It refuses Slack Connect outsiders.

        On Enterprise Grid a colleague's team can be another, or missing, so Slack is asked.
        """
        identity, directory = self.slack.identity, self.deployment.catalog.directory
        if team_id == identity.team_id:
            return Actor(user_id)
        may_be_ours = identity.enterprise_id or not team_id
        if may_be_ours and directory.kind_of(user_id) in ("member", "guest"):
            return Actor(user_id)
        place = "organisation" if identity.enterprise_id else "workspace"
        raise Refused(f"Only members of this app's own {place} can do that.")

    def clicker(self, body: Payload) -> Actor:
        return self.member(body["user"]["id"], body["user"].get("team_id"))

    def later(self, send: Callable[[], object]) -> None:
        """Talk to Slack without holding up the acknowledgement."""

        def guarded() -> None:
            try:
                send()
            except (SignoffError, *NETWORK_ERRORS) as error:
                log.warning("A private reply could not be sent: %s", cause_of(error))
            except Exception:
                log.exception("A private reply could not be made")

        self.after_ack.submit(guarded)

    def tell(self, body: Payload, message: Message, *, replace: bool = False) -> None:
        """Answer a click privately, in direct messages if there is no other way."""

        def send() -> None:
            url = body.get("response_url")
            if not replace and self._tell_in_thread(body, message):
                return
            if url and self.slack.respond(url, message, replace=replace):
                return
            if "view" not in body or not self._open(body, b.modal("Signoff", message.blocks)):
                self.slack.client.chat_postMessage(channel=body["user"]["id"], **message._asdict())

        self.later(send)

    def _tell_in_thread(self, body: Payload, message: Message) -> bool:
        """Answer beside a reply that was clicked. A response URL would answer in the channel."""
        clicked = body.get("container", {})
        parent = clicked.get("thread_ts")
        if parent in (None, clicked.get("message_ts")):  # A message with replies is its own parent.
            return False
        place = {"channel": clicked["channel_id"], "user": body["user"]["id"], "thread_ts": parent}
        try:
            self.slack.client.chat_postEphemeral(**place, **message._asdict())
        except NETWORK_ERRORS:
            return False
        return True

    def show(self, body: Payload, view: Block) -> None:
        def send() -> None:
            if not self._open(body, view):
                text = "Slack didn't open the form, and nothing changed. Please click again."
                self.tell(body, b.plain_message(text))

        self.later(send)

    def _open(self, body: Payload, view: Block) -> bool:
        try:
            if is_review(body):  # On top, so that closing it leads back to the card.
                self.slack.client.views_push(trigger_id=body["trigger_id"], view=view)
            elif "view" in body and not is_from_home(body):
                self.slack.client.views_update(view_id=body["view"]["id"], view=view)
            else:
                self.slack.client.views_open(trigger_id=body["trigger_id"], view=view)
        except NETWORK_ERRORS as error:
            log.warning("A form could not be opened: %s", cause_of(error))
            return False
        return True


def is_review(body: Payload) -> bool:
    return bool(body.get("view", {}).get("callback_id") == Action.REVIEW)


def is_from_home(body: Payload) -> bool:
    return bool(body.get("view", {}).get("type") == "home")
