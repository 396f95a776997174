"""The browser page and the JSON routes behind it."""

import base64
import io
from collections import Counter
from collections.abc import Callable
from urllib.parse import quote

from flask import Blueprint, Response, abort, current_app, jsonify, request, send_file

from signoff.bot.sandbox.slack.client import Surface, control
from signoff.bot.sandbox.slack.content import attachment_blocks
from signoff.bot.sandbox.slack.directory import BOT_USER_ID
from signoff.bot.sandbox.slack.events import Events
from signoff.bot.sandbox.slack.files import GONE
from signoff.bot.sandbox.slack.forms import FormError
from signoff.bot.sandbox.slack.markup import BROADCASTS
from signoff.bot.sandbox.slack.model import Channel, File, Json, Message

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Page(Events):
    def __init__(self) -> None:
        super().__init__()
        self.banner = ""
        self.suggestions: list[str] = []
        self.effects: Callable[[], list[str]] | None = None
        # The signals that could be sent, each with its thread, name and data, and how to send one.
        self.signals: Callable[[], list[Json]] = list
        self.send_signal: Callable[[str, str, str], str] = lambda thread, name, data: ""

    def routes(self) -> Blueprint:
        routes = Blueprint("page", __name__)
        routes.add_url_rule("/", "index", _index)
        routes.add_url_rule("/archives/<channel>/<message>", "permalink", _index)
        routes.add_url_rule("/page/<action>", "act", self._act, methods=["POST"])
        routes.add_url_rule("/files/<id>/<path:name>", "file", self._file)
        return routes

    def _file(self, id: str, name: str) -> Response:
        """A file's permalink. Whoever has the page is signed in as everyone."""
        file = self.files.get(id)
        if not file or file.mode in (*GONE, "external"):
            abort(404)
        kind = file.mimetype if file.mimetype in _PICTURES else "application/octet-stream"
        name = " ".join(file.name.split())  # A header has no room for a line break.
        response = send_file(io.BytesIO(file.content), kind, as_attachment=True, download_name=name)
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    def _act(self, action: str) -> tuple[Response, int]:
        """Serves `/page/<action>` with the method named `_on_<action>`."""
        if (handle := getattr(self, f"_on_{action}", None)) is None:
            abort(404)
        # Other sites can't send this content type without a preflight, which is never granted.
        if request.mimetype != "application/json":
            abort(415)
        body = request.get_json()
        if not isinstance(body, dict) or str(body.get("user")) not in self.users:
            abort(400)
        try:
            return jsonify(handle(body["user"], body)), 200
        except LookupError:
            return jsonify(problem="That is no longer there."), 409

    def _on_state(self, user: str, body: Json) -> Json:
        effects, signals = self.effects() if self.effects else None, self.signals()
        with self.lock:
            self.dm(user)
            channels = {id: each for id, each in self.channels.items() if each.has(user)}
            channel = body["channel"] if body.get("channel") in channels else next(iter(channels))
            visible = self.messages_where(lambda message: message.only_for in (None, user))
            mentions = Counter(each.channel for each in visible if self._notifies(each, user))
            modal, home = self.modal(user), self.home(user)
            return {
                "banner": self.banner,
                "suggestions": [_suggestion(text, self.command_name) for text in self.suggestions],
                "effects": effects,
                "signals": signals,
                "users": [each for each in self.users.values() if each.id != BOT_USER_ID],
                "channels": [
                    _channel(each) | {"mentions": mentions[id]} for id, each in channels.items()
                ],
                "channel": channel,
                "messages": [self._message(each) for each in visible if each.channel == channel],
                "modal": self.markup.resolve(modal.view) if modal else None,
                "home": self.markup.resolve(home.view) if home and body.get("home") else None,
                "console": "console" in current_app.view_functions,
                "command": self.command_name,
                "shortcuts": list(self.shortcuts),
            }

    def _on_say(self, user: str, body: Json) -> Json:
        channel, text = self.channels[body["channel"]], str(body["text"]).strip()
        attached, forwarded = body.get("files") or [], body.get("forward")
        if not (text or attached or forwarded):
            return {"problem": "There is nothing to send."}
        thread = self.timeline[body["thread"]] if body.get("thread") else None
        if not text.startswith("/"):
            if channel.archived:
                return {"problem": "This channel is archived."}
            shared = [self.as_attachment(self.timeline[forwarded])] if forwarded else None
            files = [self._attached(each) for each in attached]
            self.say(user, text, channel.id, thread, files=files, attachments=shared)
            return self._hint(channel, text)
        if attached or forwarded:
            return {"problem": "As in Slack, a command carries only text. Use @Signoff instead."}
        if thread:
            return {"problem": "As in Slack, commands don’t work in threads."}
        command = self.command_name
        match text.lower().split():
            case [first, *_] if first == command:
                self.command(user, command + text[len(command) :], channel.id)
            case ["/invite", "@signoff"] if channel.member:
                return {"problem": "Signoff is already here."}
            case ["/invite", "@signoff"]:
                self.invite_bot(channel.id)
                self.post(channel.id, {"text": f"_Added to <#{channel.id}> by <@{user}>._"})
            case _:
                return {"problem": f"Only {command} … and /invite @Signoff work in this stand-in."}
        return {}

    def _on_shortcut(self, user: str, body: Json) -> Json:
        self.shortcut(user, self.timeline[body["ts"]], body["label"])
        return {}

    def _on_home(self, user: str, body: Json) -> Json:
        answered = self.visit_home(user).status == 200
        return {} if answered else {"problem": "Signoff didn’t answer."}

    def _on_click(self, user: str, body: Json) -> Json:
        source: Surface
        if "ts" in body:
            source = self.timeline[body["ts"]]
        else:
            source = self.homes[user] if body.get("home") else self.modals[user]
        ids = body["block_id"], body["action_id"]
        # The card may have changed since it was drawn, as it can behind a confirmation.
        if "value" in body and control(source, *ids).get("value") != body["value"]:
            return {"problem": "That changed just now. Look at it again."}
        ack = self.press(user, source, *ids, body.get("chosen"), body.get("values"))
        return {} if isinstance(source, Message) else {"problem": ack.text}

    def _on_submit(self, user: str, body: Json) -> Json:
        modal = self.modals[user]
        try:
            ack = self.submit_blocks(user, modal, body["values"])
        except FormError as error:
            return {"errors": error.errors}
        if ack.errors:
            return {"errors": ack.body["errors"]}
        return {"problem": ack.text} if self.modal(user) is modal else {}

    def _on_close(self, user: str, body: Json) -> Json:
        self.close(user)
        return {}

    def _on_signal(self, user: str, body: Json) -> Json:
        thread, name, data = (str(body[key]) for key in ("thread", "name", "data"))
        return {"problem": self.send_signal(thread, name, data)}

    def _attached(self, sent: Json) -> File:
        try:
            content = base64.b64decode(str(sent["base64"]), validate=True)
        except ValueError:
            abort(400)
        return self.add_file(str(sent["name"]), content, str(sent.get("type") or ""))

    def _message(self, message: Message) -> Json:
        author = message.user or BOT_USER_ID
        return {
            "ts": message.ts,
            "thread_ts": message.thread_ts,
            "author": message.user and self.author_name(author),
            "app": "bot_id" in self.author_fields(author),
            "blocks": message.shown,
            "attachments": [self.markup.resolve(attachment_blocks(x)) for x in message.attachments],
            "files": [_file_card(each) for each in message.files],
            "status": "" if message.thread_ts else self.status(message),
            "edits": message.edits,
            "link": message.link,
            "ephemeral": bool(message.only_for),
        }

    def _hint(self, channel: Channel, text: str) -> Json:
        """Why the app won't hear of a message, if it won't. Slack itself would say nothing."""
        if not channel.member:
            return {"hint": "Signoff isn’t in this channel. Add it with /invite @Signoff."}
        if channel.user or f"<@{BOT_USER_ID}" in self.markup.escape(text):
            return {}
        return {
            "hint": "Slack sends Signoff only the messages that mention it.",
            "instead": f"@Signoff {text}",
        }

    def _notifies(self, message: Message, user: str) -> bool:
        if message.only_for or message.user == user:
            return False
        groups = [id for id, group in self.groups.items() if user in group.members]
        direct = self.channels[message.channel].user == user
        return direct or bool(message.pings & {user, *groups, *BROADCASTS})


def _index(**permalink: str) -> Response:
    response = current_app.send_static_file("index.html")
    response.headers["Content-Security-Policy"] = (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
    )
    return response


def _suggestion(text: str, command: str) -> str:
    return text if text.startswith(("/", "@")) else f"{command} {text}"


def _channel(channel: Channel) -> Json:
    return {key: value for key, value in vars(channel).items() if key != "members"}


def _file_card(file: File) -> Json:
    if file.mode in GONE:
        return {"title": "This file is no longer available."}
    if file.mode == "external":
        return {"title": file.title}
    return {
        "title": file.title,
        "size": len(file.content),
        "url": f"/files/{file.id}/{quote(file.name, safe='')}",
        "picture": file.mimetype in _PICTURES,
    }
