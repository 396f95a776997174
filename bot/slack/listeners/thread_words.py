"""What follows `threads` in a command: filters, a page, and a word or phrases to search for."""

import re

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import Refused
from signoff.bot.app.references import DECORATION, as_status, require_status
from signoff.bot.slack.render.lookups import FILTERS_HELP, MORE_FILTERS_HELP
from signoff.store.threads.requests import Filters

_PART = re.compile(
    r"""[`*_,;]?(?:--)?
    (?: (status|agent|requester|user|by|page) (?:\s*[:=]\s*|\s+) (\S+)
      # These need their colon, so that "threads owner wanted" is a request.
      | (owner|step|tool|approver|approval|handed[-_]from|handed[-_]to|since|until)
        \s*[:=]\s* (\S+) )
    | "([^"]+)" | '([^']+)'(?!\w)
    | (\S+)""",
    re.IGNORECASE | re.VERBOSE,
)
_LINK_AFTER_ID = re.compile(r"(?<=t-\w{10}) \(https?://\S+\)")  # As pasted from a card.
_PERSON = re.compile(r"(?i:me|mine)|@\w+|[UW][A-Z0-9]*\d[A-Z0-9]*")
_LIKE_A_FILTER = re.compile(r"[^\W\d]\w*[:=][\w@]")


def parse_filters(text: str, catalog: Catalog, user: str) -> tuple[Filters, int] | None:
    """The filters and the page, or None if the text is a request."""
    agents = {name.lower(): name for name in catalog.agents}
    found: dict[str, str] = {}
    phrases, bare, unknown = [], [], []
    for part in _PART.finditer(_LINK_AFTER_ID.sub("", text)):
        if key := part[1] or part[3]:
            found[key.lower().replace("-", "_")] = (part[2] or part[4]).strip(DECORATION)
        elif phrase := part[5] or part[6]:
            phrases.append(f'"{phrase}"')
        elif word := part[7].strip(DECORATION):
            bare.append(word)
    for word in bare:
        # A longer number with no other bare word is an order's, or an amount.
        if word.isdecimal() and (len(word) <= 2 or len(bare) > 1):
            found["page"] = word
        elif as_status(word):
            found["status"] = word
        elif word.lower() in agents:
            found["agent"] = word
        elif _PERSON.fullmatch(word):
            found["requester"] = word
        elif word.lower() != "all":
            unknown.append(word)
    if unknown and len(bare) + len(phrases) > 1 and not re.search(r"\w[:=]\w", text):
        return None
    page = found.pop("page", "1")
    is_unclear = len(unknown) > 1 or any(map(_LIKE_A_FILTER.match, unknown))
    if is_unclear or not re.fullmatch(r"[1-9][0-9]{0,5}", page):
        raise Refused(
            f"I don't know that filter. Use any of {FILTERS_HELP}, or {MORE_FILTERS_HELP}. "
            "To search, give one word, or a phrase in quotes."
        )
    found["text"] = " ".join([*phrases, *unknown])
    return _as_filters(found, agents, user), int(page)


def _as_filters(found: dict[str, str], agents: dict[str, str], user: str) -> Filters:
    for synonym in ("user", "by"):
        if person := found.pop(synonym, None):
            found.setdefault("requester", person)
    for name in found.keys() & {"requester", "approver"}:
        is_me = found[name].lower() in ("me", "mine")
        found[name] = user if is_me else found[name].lstrip("@").upper()[:64]
    if "status" in found:
        found["status"] = require_status(found["status"])
    if agent := found.get("agent"):
        found["agent"] = agents.get(agent.lower(), agent[:64])
    return Filters(**{name: value for name, value in found.items() if value})
