"""Slack's Web API."""

import ssl
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError

from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.bot.slack.render.blocks import Message
from signoff.bot.slack.web_client import KeptAliveClient

NETWORK_ERRORS = (OSError, HTTPException, SlackClientError)
_TIMEOUT = 10


@dataclass(frozen=True)
class Identity:
    team_id: str
    bot_user_id: str
    url: str
    scopes: tuple[str, ...]
    bot_id: str = ""
    enterprise_id: str = ""  # Of the organisation, on Enterprise Grid.
    is_org_install: bool = False  # The token is for all of its workspaces.


class Slack:
    """The Web API, without the client's own retries: they would post a message twice."""

    def __init__(self, settings: Settings) -> None:
        self._tls = ssl.create_default_context()
        self.client: WebClient = KeptAliveClient(
            settings.bot_token,
            base_url=str(settings.slack_api_url).rstrip("/") + "/",
            timeout=_TIMEOUT,
            ssl=self._tls,
            retry_handlers=[],
        )
        self.quick_client = copy(self.client)  # For look-ups that an acknowledgement waits on.
        self.quick_client.timeout = 2

    @cached_property
    def identity(self) -> Identity:
        reply = self.client.auth_test()
        scopes = header(reply.headers, "x-oauth-scopes").replace(",", " ").split()
        url = str(reply["url"]).rstrip("/")
        enterprise = reply.get("enterprise_id") or ""
        team = reply.get("team_id") or enterprise
        is_org_install = bool(reply.get("is_enterprise_install"))
        return Identity(
            team,
            reply["user_id"],
            url,
            tuple(scopes),
            reply.get("bot_id") or "",
            enterprise or (team if is_org_install else ""),
            is_org_install,
        )

    def workspaces(self) -> list[str | None]:
        """Each `team_id` to give a method that lists people. Only an org install needs any."""
        if not self.identity.is_org_install:
            return [None]
        pages = self.quick_client.auth_teams_list(limit=1000)
        return [team["id"] for page in pages for team in page["teams"]]

    def check_token(self) -> Identity:
        try:
            return self.identity
        except NETWORK_ERRORS as error:
            raise explain(error, "SLACK_BOT_TOKEN", "OAuth & Permissions") from None

    def respond(self, url: str, message: Message, *, replace: bool = False) -> bool:
        """Answer one person privately, even where the bot can't post."""
        webhook = WebhookClient(url, timeout=_TIMEOUT, ssl=self._tls, retry_handlers=[])
        try:
            reply = webhook.send(
                response_type="ephemeral", replace_original=replace, **message._asdict()
            )
        except NETWORK_ERRORS:
            return False
        return reply.status_code == 200


def explain(error: Exception, setting: str, page: str) -> SettingError:
    if isinstance(error, SlackApiError) and error.response.status_code == 200:
        refusal = f"Slack refused {setting} ({cause_of(error)})."
        return SettingError(f"{refusal} Copy it again from the app's {page} page.")
    cause = cause_of(error) if isinstance(error, SlackApiError) else error
    return SettingError(f"Slack can't be reached ({cause}). Check the network and SLACK_API_URL.")


def header(headers: Mapping[str, Any], name: str) -> str:
    return str(next((value for key, value in headers.items() if key.lower() == name), ""))


def retry_after(error: Exception) -> int | None:
    """The seconds that Slack asks us to wait, if the error is its rate limit."""
    if not isinstance(error, SlackApiError):
        return None
    if error.response.status_code != 429 and cause_of(error) != "ratelimited":  # Even in a 200.
        return None
    return seconds_to_wait(error.response.headers)


def seconds_to_wait(headers: Mapping[str, Any]) -> int:
    seconds = header(headers, "retry-after")
    return int(seconds) if seconds.isdecimal() else 1


def cause_of(error: Exception) -> str:
    """Slack's code for an error. Its text is left out, since that can quote the request."""
    if not isinstance(error, SlackApiError):
        return type(error).__name__
    data = getattr(error.response, "data", None)
    code = data.get("error") if isinstance(data, dict) else None
    return str(code or f"HTTP {error.response.status_code}")[:100]
