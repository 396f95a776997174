"""What a workspace holds: people, channels, messages, views and short-lived permissions."""

import copy
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from signoff.bot.sandbox.slack import forms
from signoff.bot.sandbox.slack.limits import check_message
from signoff.bot.sandbox.slack.markup import Markup, buttons, controls, flatten, pings
from signoff.bot.sandbox.slack.model import (
    Channel,
    Group,
    Home,
    Json,
    Malformed,
    Message,
    Modal,
    User,
)

APP_ID = "A0SIGNOFF"
BOT_ID = "B0SIGNOFF"
BOT_USER_ID = "U0SIGNOFF"
STACKED_VIEWS = 3


@dataclass
class Ticket:
    """A trigger id or a response URL: good for a few uses, for a while."""

    user: str
    channel: str | None
    issued: float
    source: Message | None = None
    uses: int = 0
    in_modal: bool = False


class State:
    def __init__(self) -> None:
        self.url = ""
        self.team_id = "T0SANDBOX"
        self.bot_token = f"xoxb-{secrets.token_hex(12)}"
        self.app_token = f"xapp-{secrets.token_hex(12)}"
        self.signing_secret = secrets.token_hex(16)
        self.scopes = ["commands", "chat:write", "chat:write.public", "users:read"]
        self.scopes += ["usergroups:read", "app_mentions:read", "im:history"]
        self.scopes += ["channels:read", "groups:read"]
        self.socket_url: str | None = None
        self.clock: Callable[[], float] = time.monotonic
        self.calls: list[tuple[str, Json]] = []
        self.refusals: list[str] = []

        self.lock = threading.RLock()
        self.users = {BOT_USER_ID: User(BOT_USER_ID, "Signoff", "", self.team_id, bot=True)}
        self.groups: dict[str, Group] = {}
        self.channels: dict[str, Channel] = {}
        self.timeline: dict[str, Message] = {}  # By ts, ephemerals included.
        self.modals: dict[str, Modal] = {}  # By user: the one on top.
        self.covered: dict[str, list[Modal]] = defaultdict(list)  # Those under it, lowest first.
        self.homes: dict[str, Home] = {}  # By user.
        self.published = threading.Condition(self.lock)  # Notified when a Home changes.
        self.triggers: dict[str, Ticket] = {}
        self.response_urls: dict[str, Ticket] = {}
        self.markup = Markup(self.users, self.channels, self.groups)
        self._last_microsecond = 0

    def add_user(
        self,
        id: str,
        name: str,
        role: str = "",
        team_id: str | None = None,
        tz: str = "UTC",
        **flags: bool,
    ) -> None:
        with self.lock:
            self.users[id] = User(id, name, role, team_id or self.team_id, tz=tz, **flags)

    def deactivate(self, user: str) -> None:
        """Mark a user as deleted. They stay in groups and can still act, so an app must check."""
        with self.lock:
            self.users[user] = replace(self.users[user], deleted=True)

    def add_group(self, id: str, handle: str, members: Iterable[str]) -> None:
        """Add a user group, or replace its members."""
        with self.lock:
            self.groups[id] = Group(id, handle, tuple(members))

    def add_channel(
        self,
        id: str,
        name: str,
        member: bool = True,
        private: bool = False,
        members: Iterable[str] | None = None,
    ) -> None:
        """Add a channel. `member` is whether the bot is in it, and `members` who else is."""
        people = None if members is None else set(members)
        with self.lock:
            self.channels[id] = Channel(id, name, member, private, members=people)

    def invite_bot(self, channel: str) -> None:
        self.channels[channel].member = True

    def archive(self, channel: str) -> None:
        self.channels[channel].archived = True

    def dm(self, user: str) -> str:
        """The id of this user's DM with the bot."""
        id = f"D{user[1:]}"
        with self.lock:
            self.channels.setdefault(id, Channel(id, "directmessage", private=True, user=user))
        return id

    def messages(self, channel: str | None = None) -> list[Message]:
        """Roots and replies in posting order, without the ephemerals."""
        return self.messages_where(
            lambda each: not each.only_for and channel in (None, each.channel)
        )

    def replies(self, root: Message) -> list[Message]:
        return self.messages_where(lambda each: not each.only_for and each.thread_ts == root.ts)

    def private(self, user: str) -> list[Message]:
        return self.messages_where(lambda each: each.only_for == user)

    def latest(self, message: Message) -> Message:
        return self.timeline[message.ts]

    def modal(self, user: str) -> Modal | None:
        return self.modals.get(user)

    def home(self, user: str) -> Home | None:
        return self.homes.get(user)

    def messages_where(self, wanted: Callable[[Message], bool]) -> list[Message]:
        with self.lock:
            return [message for message in self.timeline.values() if wanted(message)]

    def next_ts(self) -> str:
        with self.lock:
            self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
            return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def post(
        self,
        channel: str,
        body: Json,
        thread_ts: str | None = None,
        only_for: str | None = None,
        user: str | None = None,
    ) -> Message:
        with self.lock:
            return self._write(channel, self.next_ts(), thread_ts, only_for, body, 0, user)

    def edit(self, old: Message, body: Json) -> Message:
        with self.lock:
            edits = self.latest(old).edits + 1
            return self._write(old.channel, old.ts, old.thread_ts, old.only_for, body, edits)

    def show(self, user: str, view: Json, id: str | None = None) -> Modal:
        """Open a modal with a view that has been checked, or with an id replace that one's view."""
        with self.lock:
            stack = self.stack(user) if id else []
            ids = [each.view["id"] for each in stack]
            if id not in ids:
                return self._restack(user, [], view, id, [])
            at = ids.index(id)
            return self._restack(user, stack[:at], view, id, stack[at + 1 :])

    def push(self, user: str, view: Json) -> Modal:
        """Put a view that has been checked on top of the open modal."""
        with self.lock:
            if len(stack := self.stack(user)) >= STACKED_VIEWS:
                raise Malformed("push_limit_reached", f"a modal holds {STACKED_VIEWS} views")
            return self._restack(user, stack, view, None, [])

    def stack(self, user: str) -> list[Modal]:
        """The views of this user's modal, lowest first."""
        with self.lock:
            return [*self.covered[user], self.modals[user]] if user in self.modals else []

    def close(self, user: str, everything: bool = False) -> None:
        """Close the view on top, which uncovers the one under it, or else the whole modal."""
        with self.lock:
            self.modals.pop(user, None)
            if everything:
                self.covered[user].clear()
            if self.covered[user]:
                self.modals[user] = self.covered[user].pop()

    def publish(self, user: str, view: Json) -> Home:
        with self.lock:
            old = self.home(user)
            view = self._stored(view, old.view["id"] if old else None)
            text = flatten(self.markup.resolve(view["blocks"]))
            self.homes[user] = Home(
                text, _labels(view["blocks"]), self._confirmations(view["blocks"]), view
            )
            self.published.notify_all()
            return self.homes[user]

    def _restack(
        self, user: str, under: list[Modal], view: Json, id: str | None, over: list[Modal]
    ) -> Modal:
        view = self._stored(view, id)
        if under:
            view["root_view_id"] = under[0].view["id"]
            view["previous_view_id"] = under[-1].view["id"]
        modal = Modal(
            title=view["title"]["text"],
            text=flatten(self.markup.resolve(view["blocks"])),
            view=view,
            fields=forms.initial_texts(view),
            buttons=_labels(view["blocks"]),
            confirmations=self._confirmations(view["blocks"]),
        )
        stack = [*under, modal, *over]
        self.covered[user], self.modals[user] = stack[:-1], stack[-1]
        return modal

    def _confirmations(self, blocks: list[Json]) -> dict[str, str]:
        return {
            button["text"]["text"]: flatten(self.markup.resolve(button["confirm"]["text"]))
            for _, button in buttons(blocks)
            if "confirm" in button
        }

    def _stored(self, view: Json, id: str | None) -> Json:
        """The view with what Slack adds to it."""
        id = id or f"V{secrets.token_hex(5).upper()}"
        view = {"callback_id": "", "private_metadata": ""} | view
        return view | {
            "id": id,
            "root_view_id": id,
            "hash": f"{self.next_ts()}.{secrets.token_hex(4)}",
            "blocks": _with_ids(view["blocks"]),
            "state": {"values": {}},
            "team_id": self.team_id,
            "app_installed_team_id": self.team_id,
            "app_id": APP_ID,
            "bot_id": BOT_ID,
        }

    def _write(
        self,
        channel: str,
        ts: str,
        thread_ts: str | None,
        only_for: str | None,
        body: Json,
        edits: int,
        user: str | None = None,
    ) -> Message:
        fallback, blocks = check_message(body)
        blocks = _with_ids(blocks)
        # Top-level text has no `verbatim`: there, bare names are live only when asked for.
        autolink = body.get("link_names") in (True, "1", "true") or body.get("parse") == "full"
        top = self.markup.resolve({"type": "mrkdwn", "text": fallback, "verbatim": not autolink})
        shown = self.markup.resolve(blocks) or [{"type": "section", "text": top}]
        self.timeline[ts] = Message(
            channel=channel,
            ts=ts,
            thread_ts=thread_ts,
            blocks=blocks,
            fallback=fallback,
            text=flatten(shown),
            buttons=_labels(blocks),
            confirmations=self._confirmations(blocks),
            pings=frozenset(pings([top, shown])),
            link=f"{self.url}/archives/{channel}/p{ts.replace('.', '')}",
            edits=edits,
            only_for=only_for,
            shown=shown,
            user=user,
        )
        return self.timeline[ts]


def as_payload(message: Message) -> Json:
    """A message as Slack's payloads carry it."""
    optional = {"blocks": message.blocks, "thread_ts": message.thread_ts}
    app = {} if message.user else {"bot_id": BOT_ID, "app_id": APP_ID}
    return {
        "type": "message",
        "user": message.user or BOT_USER_ID,
        **app,
        "ts": message.ts,
        "text": message.fallback,
    } | {key: value for key, value in optional.items() if value}


def _labels(blocks: list[Json]) -> list[str]:
    return [button["text"]["text"] for _, button in buttons(blocks)]


def _with_ids(blocks: list[Json]) -> list[Json]:
    """Returns a copy of the blocks, with made-up ids where the app left them out, as in Slack."""
    blocks = copy.deepcopy(blocks)
    for block in blocks:
        block.setdefault("block_id", secrets.token_hex(4))
        if block["type"] == "input":
            block["element"].setdefault("action_id", secrets.token_hex(4))
    for _, control in controls(blocks):
        control.setdefault("action_id", secrets.token_hex(4))
    return blocks
