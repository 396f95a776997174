"""Who may use the API: whoever has a token or, for signals, the webhook secret."""

import hmac

from flask import g, request
from standardwebhooks import Webhook, WebhookVerificationError

from signoff.agents.definitions.api_approvals import API
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.settings import Settings
from signoff.store import tokens
from signoff.store.threads.requests import Unauthenticated

CHALLENGE = {"WWW-Authenticate": "Bearer"}
SEND_TOKEN = "Send Authorization: Bearer with SIGNOFF_API_TOKEN, or a token from `signoff tokens`."


def authenticate(deployment: Deployment, settings: Settings) -> Actor | None:
    """The caller, or None if the request has no token of ours. One that has ended is refused."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    given, shared = given.strip(), settings.signoff_api_token
    if scheme.lower() != "bearer":
        return None
    if shared and hmac.compare_digest(given.encode(), shared.get_secret_value().encode()):
        return Actor(API, "program")
    if (token := tokens.find(deployment.database, given)) is None:
        return None
    if token.standing != "active":
        raise Unauthenticated(f"The token {token.name} is {token.standing}. Ask for a new one.")
    return Actor(API, "program", token)


def caller() -> Actor:
    """Who sent the request in hand."""
    actor: Actor = g.caller
    return actor


def is_signed(settings: Settings) -> bool:
    if settings.signoff_webhook_secret is None:
        return False
    try:
        webhook = Webhook(settings.signoff_webhook_secret.get_secret_value())
        webhook.verify(request.get_data(), dict(request.headers), json_parse=False)
    except (WebhookVerificationError, ValueError):
        return False
    return True
