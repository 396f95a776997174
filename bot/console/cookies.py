"""The console's cookies, which scripts can't read and other paths don't get."""

from datetime import timedelta
from typing import Literal

from flask import after_this_request, request
from werkzeug import Response

from signoff.bot.console.context import site

Name = Literal["session", "wanted", "notice"]


def read(name: Name) -> str:
    return request.cookies.get(_full(name), "")


def write(name: Name, value: str, lifetime: timedelta | None = None) -> None:
    """Sets it on this request's response. An empty value deletes it."""

    @after_this_request
    def set_cookie(response: Response) -> Response:
        response.set_cookie(
            _full(name),
            value,
            max_age=lifetime if value else 0,
            path=request.script_root,
            secure=_is_https(),
            httponly=True,
            samesite="Lax",  # Strict would sign out whoever follows a link from Slack.
        )
        return response


def _is_https() -> bool:
    """By the public address, since a proxy may reach this process over plain HTTP."""
    return (site().settings.signoff_url or "").startswith("https:")


def _full(name: Name) -> str:
    return f"{'__Secure-' if _is_https() else ''}signoff_{name}"
