"""Sends an API approval's outcome to the configured address, signed as a Standard Webhook."""

import json
from datetime import UTC, datetime

from standardwebhooks import Webhook

from signoff.bot.config.settings import Settings
from signoff.bot.views.api import approval_view
from signoff.jobs.outbox.outcomes import Outcome, RateLimited, Redirect, TryAgain
from signoff.store.derived.outbox import CALLBACK
from signoff.store.threads.deliveries import Posted
from signoff.store.threads.journals import StoredThread

_TIMEOUT = 10
_LONGEST_RETRY_AFTER = 3600


def call_back(settings: Settings, thread: StoredThread) -> Outcome:
    import httpx2  # Slow to import, and many deployments don't.

    url, secret = settings.signoff_callback_url, settings.signoff_callback_secret
    if not (url and secret):  # During a rollout, another process may have them.
        return TryAgain("SIGNOFF_CALLBACK_URL is not set")
    if thread.state.info.erased:
        return Redirect()
    view, now = approval_view(thread), datetime.now(UTC)
    kind, at = f"approval.{view['status']}", thread.journal.entries[-1].at.isoformat()
    body = json.dumps({"type": kind, "timestamp": at, "data": view})
    headers = {
        "Content-Type": "application/json",
        "webhook-id": view["id"],  # An approval has one outcome, so a repeat has the same id.
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret.get_secret_value()).sign(view["id"], now, body),
    }
    try:
        reply = httpx2.post(url.get_secret_value(), content=body, headers=headers, timeout=_TIMEOUT)
    except httpx2.HTTPError as error:
        return TryAgain(type(error).__name__)
    if reply.is_success:
        return Posted(CALLBACK, view["id"], "")
    if (seconds := reply.headers.get("Retry-After", "")).isdecimal() and int(seconds):
        return RateLimited(min(int(seconds), _LONGEST_RETRY_AFTER))
    return TryAgain(f"HTTP {reply.status_code}")
