"""The Web API's methods, with their rate limits. Each runs under the workspace's lock."""

from collections.abc import Callable
from typing import NamedTuple

from signoff.bot.sandbox.slack.model import Json, Malformed, SlackError
from signoff.bot.sandbox.slack.state import State
from signoff.bot.sandbox.slack.webapi import chat, conversations, files, members, views


class Method(NamedTuple):
    perform: Callable[[State, Json], Json]
    per_minute: int


def call(state: State, method: str, token: str, args: Json) -> Json:
    if method not in METHODS:
        raise Malformed("unknown_method", "the stand-in doesn't have this method")
    if token or method != "blocks.validate":
        if token not in (state.bot_token, state.app_token):
            raise SlackError("invalid_auth" if token else "not_authed")
        if (token == state.app_token) != (method == "apps.connections.open"):
            raise SlackError("not_allowed_token_type")
    return METHODS[method].perform(state, args)


def _open_connection(state: State, args: Json) -> Json:
    if not state.socket_url:
        raise SlackError("socket_mode_disabled", "set the workspace's socket_url")
    return {"url": state.socket_url}


METHODS = {
    "apps.connections.open": Method(_open_connection, 50),
    "assistant.threads.setStatus": Method(chat.set_status, 600),
    "auth.teams.list": Method(members.list_teams, 20),
    "auth.test": Method(members.auth_test, 600),
    "blocks.validate": Method(views.validate, 60),
    "bots.info": Method(members.bot_info, 50),
    "chat.delete": Method(chat.delete_message, 50),
    "chat.postEphemeral": Method(chat.post_ephemeral, 100),
    "chat.postMessage": Method(chat.post_message, 60),  # For each channel.
    "chat.update": Method(chat.update_message, 50),
    "conversations.history": Method(conversations.history, 50),
    "conversations.info": Method(conversations.channel_info, 50),
    "conversations.members": Method(conversations.channel_members, 100),
    "conversations.replies": Method(conversations.replies, 50),
    "files.completeUploadExternal": Method(files.complete_upload, 100),
    "files.getUploadURLExternal": Method(files.upload_url, 100),
    "files.info": Method(files.file_info, 100),
    "usergroups.list": Method(members.list_groups, 20),
    "usergroups.users.list": Method(members.group_members, 20),
    "users.info": Method(members.user_info, 100),
    "users.list": Method(members.list_users, 20),
    "views.open": Method(views.open_view, 100),
    "views.publish": Method(views.publish_view, 100),
    "views.push": Method(views.push_view, 100),
    "views.update": Method(views.update_view, 100),
}
