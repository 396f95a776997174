"""Who may use the API: whoever has the token or, for signals, the webhook secret."""

import hmac

from flask import g, request
from standardwebhooks import Webhook, WebhookVerificationError

from signoff.agents.definitions.api_approvals import API
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.settings import Settings
from signoff.store import tokens

CHALLENGE = {"WWW-Authenticate": "Bearer"}
SEND_TOKEN = "Send Authorization: Bearer <SIGNOFF_API_TOKEN>."


def has_token(settings: Settings) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    token = settings.signoff_api_token
    if token is None or scheme.lower() != "bearer":
        return False
    return hmac.compare_digest(given.strip().encode(), token.get_secret_value().encode())


def authenticate(deployment: Deployment, settings: Settings) -> Actor | None:
    if has_token(settings):
        return Actor(API, "program")
    given = request.headers.get("Authorization", "").partition(" ")[2].strip()
    token = tokens.authenticate(deployment.database, given)
    return Actor(API, "program", token) if token else None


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
