"""What the words after `/signoff inbox` mean."""

import re

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import Refused
from signoff.bot.app.references import DECORATION
from signoff.bot.slack.render.lookups import INBOX_HELP
from signoff.bot.views.inbox import KINDS, PART, RISKS, InboxQuery

_KEYS = {
    **{each: each for each in ("tool", "agent", "risk", "kind", "page")},
    **dict.fromkeys(["requester", "user", "by", "from"], "requester"),
    **dict.fromkeys(["sort", "order"], "order"),
    "type": "kind",
    "action": "tool",
}
_KINDS = {
    **{each + ending: each for each in KINDS for ending in ("", "s")},
    **dict.fromkeys(["unknown", "outcome", "outcomes"], "unknown_outcome"),
    "batches": "batch",
    "suspended": "suspension",
}
_ORDERS = {
    **dict.fromkeys(["newest", "new", "latest", "recent", "desc"], "newest"),
    **dict.fromkeys(["oldest", "old", "asc"], "oldest"),
}
_FILLERS = ("all", "and", "first", "only", "risk", "please")
_JOINED = re.compile(rf"(?i)\b({'|'.join(_KEYS)})\s*[:=]\s*")
_MEANT_AS_A_FILTER = re.compile(r"(?i)(?:(?:page|from|by|requester)\s+)?(?:@\S+|\d+)")
_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
_USER = re.compile(r"@?([UW][A-Z0-9]*\d[A-Z0-9]*)|@([UW][A-Z]{6,})")


def parse_query(text: str, catalog: Catalog, user: str) -> InboxQuery | None:
    """None if the words are no filters, as in "inbox zero by Friday"."""
    text, marked = _JOINED.subn(r"\1 ", text.replace(",", " "))
    bare = (each.strip(DECORATION + "?!*—–").removeprefix("--") for each in text.split())
    words, found = list(filter(None, bare)), {}
    while words:
        word = words.pop(0)
        key = _KEYS.get(word.lower())
        if key and words and (value := _value(key, words[0], user)):
            found[key] = value
            del words[0]
        elif guess := _unkeyed(word, catalog, user):
            found |= guess
        elif word.lower() not in _FILLERS:
            if marked or _MEANT_AS_A_FILTER.fullmatch(text):
                raise Refused(f"I don't know that filter. Use any of {INBOX_HELP}.")
            return None
    page, order = int(found.pop("page", 1)), found.pop("order", "")
    return InboxQuery(**found, newest_first=order == "newest", page=page)


def _value(key: str, word: str, user: str) -> str | None:
    lower = word.lower()
    match key:
        case "tool" | "agent":
            return PART + word if _NAME.fullmatch(word) else None
        case "requester":
            named = _USER.fullmatch(word[:40])
            return user if lower in ("me", "mine") else named and (named[1] or named[2])
        case "risk":
            return lower if lower in RISKS else None
        case "kind":
            return _KINDS.get(lower.replace("-", "_"))
        case "order":
            return _ORDERS.get(lower)
    return word if re.fullmatch(r"[1-9][0-9]{0,5}", word) else None


def _unkeyed(word: str, catalog: Catalog, user: str) -> dict[str, str]:
    for key in ("page", "requester", "risk", "kind", "order"):
        if value := _value(key, word.removesuffix("-risk"), user):
            return {key: value}
    names = {name.lower(): {"agent": name} for name in catalog.agents}
    tools = {tool.name.lower(): {"tool": tool.name} for _, tool in catalog.tools()}
    return (tools | names).get(word.lower(), {})
