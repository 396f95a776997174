"""Refuses a form that another site sent."""

import hmac
from secrets import token_urlsafe

from flask import abort, g, request

from signoff.bot.console import cookies

_STALE = "That form is out of date, or came from another site. Reload the page and try again."


def csrf_token() -> str:
    """It follows from the session's cookie, so every process can check it with no shared key."""
    if not (secret := cookies.read("session") or g.get("stand_in")):
        # Signing in is a form too, so there must be a cookie before there is a session.
        cookies.write("session", secret := g.setdefault("stand_in", token_urlsafe(32)))
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


def require_own_form() -> None:
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return
    # A sibling subdomain can plant a cookie, but can't forge this header.
    is_ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    sent = request.form.get("csrf", "").encode()
    if not (is_ours and hmac.compare_digest(sent, csrf_token().encode())):
        abort(403, _STALE)
