"""How values are written on a page. These are the templates' filters."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import request, url_for
from markupsafe import Markup, escape

from signoff.agents.definitions.api_approvals import API
from signoff.bot.config.ids import CHANNEL_ID, GROUP_ID, USER_ID, is_bot
from signoff.bot.console.context import site
from signoff.bot.views.invisible import visible
from signoff.bot.views.text import counted

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def printable(value: Any) -> Any:
    """Applied to all that a template prints, so that no character goes unseen."""
    if value is None:
        return ""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def exact(text: str) -> Markup:
    """Escaped, but with nothing spelled out: for a value that a form sends back."""
    return escape(text)


def name(who: str) -> str:
    """What to call a user, group, channel, bot or program. The id does where Slack has no name."""
    if who == API:
        return "A program"
    if who.startswith("token:"):
        return f"The token {who.removeprefix('token:')}"
    if is_bot(who):
        return f"Bot {who}"
    for pattern, sign in ((USER_ID, ""), (GROUP_ID, "@"), (CHANNEL_ID, "#")):
        if pattern.fullmatch(who) and (found := site().names.of(who)):
            return sign + found
    return who


def person(who: str) -> Markup:
    """People choose their own names, so the id is a hover away."""
    return Markup('<bdi class="person" title="{}">{}</bdi>').format(
        visible(who), visible(name(who))
    )


def moment(at: datetime, style: str = "short") -> Markup:
    """In UTC, until times.js puts it in the reader's zone. `style` is short, full or clock."""
    at = at.astimezone(UTC)
    element = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return element.format(at.isoformat(timespec="seconds"), style, f"{at:%F %H:%M} UTC")


def ago(at: datetime) -> Markup:
    """How far off it is, by the deployment's clock."""
    seconds = (site().deployment.database.clock() - at).total_seconds()
    span = " ".join(duration(round(abs(seconds))).split()[:2])
    words = f"in {span}" if seconds <= -1 else "just now" if seconds < 10 else f"{span} ago"
    element = Markup('<time datetime="{}">{}</time>')
    return element.format(at.astimezone(UTC).isoformat(timespec="seconds"), words)


def duration(span: float | timedelta) -> str:
    """In its two largest units, as in "2 h 5 min"."""
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if seconds < 10:
        return f"{round(seconds * 1000)} ms" if 0 < seconds < 0.9995 else f"{seconds:.2g} s"
    left, parts = round(seconds), list[str]()
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(filter(None, parts[:2]))


def number(count: float) -> str:
    return f"{count:,.0f}"


def money(dollars: float) -> str:
    return f"${dollars:,.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def with_code(message: str) -> Markup:
    """One of our own messages, with what is between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(visible(message)))))


def this_page(**changes: object) -> str:
    """The page's own address, with some of its query changed. None takes a parameter out."""
    query = {**request.args, **changes}
    wanted: dict[str, Any] = {key: value for key, value in query.items() if value not in (None, "")}
    # url_for gives these a meaning, so they mustn't come from the query.
    wanted = {key: value for key, value in wanted.items() if key[:1] != "_" and key != "endpoint"}
    return url_for(request.endpoint or "home", **{**wanted, **(request.view_args or {})})


FILTERS = (exact, name, person, moment, ago, duration, number, money, counted, with_code)
