"""A line that tells what a form did, on the page that follows it."""

from datetime import timedelta

from flask import redirect
from werkzeug import Response

from signoff.bot.console import cookies
from signoff.bot.views.text import one_line


def done(notice: str, then: str) -> Response:
    cookies.write("notice", one_line(notice, 300), timedelta(minutes=1))
    return redirect(then, 303)


def take_notice() -> str:
    if notice := cookies.read("notice"):
        cookies.write("notice", "")
    return notice
