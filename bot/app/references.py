"""Reads thread ids, Slack links and list filters, as people type them in Slack or a terminal."""

import re
from dataclasses import replace
from datetime import date
from urllib.parse import parse_qs

from signoff.agents.errors import Refused
from signoff.agents.journal.journal import ID_ALPHABET
from signoff.agents.limits import storable
from signoff.bot.app.actor import Actor
from signoff.bot.config.ids import clean_id, names_people
from signoff.store.database.database import Database
from signoff.store.database.tables import STATUSES
from signoff.store.search.words import phrases_in
from signoff.store.threads import lookup
from signoff.store.threads.requests import APPROVAL_STATES, Filters

_WHOLE_ID = re.compile(rf"t-[{ID_ALPHABET}]{{10}}", re.IGNORECASE)
# Any with a digit counts, so that a mistyped id isn't taken for a request. "t-shirts" has none.
THREAD_ID = re.compile(rf"(?:{_WHOLE_ID.pattern}|t-[a-z]*\d[a-z\d]*)", re.IGNORECASE)
_PERMALINK = re.compile(r"https?://\S+/archives/(\w+)/p(\d+)(\d{6})[^\s)>|]*")
_OTHER_WORDS = {
    "canceled": "cancelled",
    "completed": "done",
    "finished": "done",
    "paused": "waiting",
    "pending": "waiting",
}
_OTHER_APPROVAL_WORDS = {"canceled": "cancelled", "withdrawn": "cancelled", "waiting": "pending"}
_LONGEST_TEXT, _LONGEST_NAME = 500, 100
_EARLIEST, _LATEST = date(1970, 1, 1), date(9998, 12, 31)  # Beyond these, time zones overflow.
DECORATION = "\"'`*_<>.,:;"


def is_reference(text: str) -> bool:
    return bool(THREAD_ID.fullmatch(text.strip(DECORATION)) or _PERMALINK.search(text))


def is_whole_id(text: str) -> bool:
    """Whether it can only be a thread's id, unlike a link or a ticket's number such as T-1234."""
    return bool(_WHOLE_ID.fullmatch(text.strip(DECORATION)))


def find_thread_id(database: Database, reference: str) -> str | None:
    """The id that a reference stands for. A link may be to any message of the thread."""
    if link := _PERMALINK.search(reference):
        return lookup.thread_of_message(database, link[1], _posted_ids(link))
    return "t-" + reference.strip().strip(DECORATION).lower().removeprefix("t-")


def _posted_ids(link: re.Match[str]) -> list[str]:
    return [f"{link[2]}.{link[3]}", *parse_qs(link[0].partition("?")[2]).get("thread_ts", [])]


def threads_referred_to(database: Database, text: str) -> list[str]:
    """The threads of which this is the id, a Slack link, or an API caller's Idempotency-Key."""
    if link := _PERMALINK.search(text):
        return lookup.threads_of_message(database, link[1], _posted_ids(link))
    text = text.strip('"“”')
    by_id = [text.strip(DECORATION).lower()] if is_reference(text) else []
    return [*by_id, *lookup.threads_with_key(database, text)]


def as_status(word: str) -> str | None:
    status = _OTHER_WORDS.get(word.lower(), word.lower())
    return status if status in STATUSES else None


def require_status(word: str) -> str:
    if status := as_status(word):
        return status
    raise Refused(f"That is not a status. The statuses are {', '.join(STATUSES)}.")


def checked_filters(filters: Filters, actor: Actor) -> Filters:
    """The filters in their one spelling. It refuses a value that no thread could have."""
    typed = {name: storable(str(value)).strip() for name, value in filters.given().items()}
    given = {name: value for name, value in typed.items() if value}
    for name, value in given.items():
        if len(value) > (most := _LONGEST_TEXT if name == "text" else _LONGEST_NAME):
            what = "A search" if name == "text" else f"The filter {name}"
            raise Refused(f"{what} can have up to {most} characters, and this has {len(value):,}.")
        if name in ("requester", "approver"):
            is_me = value.lower() in ("me", "mine") and actor.kind == "person"
            given[name] = actor.id if is_me else clean_id(value) or value
        elif name in ("since", "until"):
            given[name] = _require_day(name, value)
    found = Filters(**given)
    if found.text and not phrases_in(found.text):
        raise Refused("There is nothing to search for in that. Give a word, a number or an id.")
    if found.approver and not names_people(found.approver.upper()):
        raise Refused("The approver must be a Slack user or group, by an id such as U012AB3CD.")
    if found.since and found.until and found.since > found.until:
        raise Refused(f"The dates are the wrong way round: {found.since} is after {found.until}.")
    status = found.status and require_status(found.status)
    return replace(found, status=status, approval=found.approval and _require_state(found.approval))


def _require_state(word: str) -> str:
    if (state := _OTHER_APPROVAL_WORDS.get(word.lower(), word.lower())) in APPROVAL_STATES:
        return state
    raise Refused(f"That is not a state of an approval. They are {', '.join(APPROVAL_STATES)}.")


def _require_day(name: str, text: str) -> str:
    try:
        return min(max(date.fromisoformat(text), _EARLIEST), _LATEST).isoformat()
    except ValueError:
        raise Refused(f"The filter {name} must be a date, such as 2026-03-31.") from None
