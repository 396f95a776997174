"""Boxes that name a person. Slack keeps its directory from guests, so they use ids alone."""

import re

from signoff.agents.errors import InvalidArguments
from signoff.bot.config.ids import clean_id, names_requesters
from signoff.bot.console import formats
from signoff.bot.console.context import site, visitor

_ENDS_IN_AN_ID = re.compile(r".*\(([^()]+)\)", re.DOTALL)


def with_name(who: str) -> str:
    """How a box shows an id that was typed."""
    name = who if visitor().is_guest else formats.name(who)
    return who if name == who else f"{name} ({who})"


def person_in(typed: str) -> str:
    """The id in a box, which may hold a name, an id, or both as `with_name` writes them."""
    who = typed.removeprefix("@")
    if (shown := _ENDS_IN_AN_ID.fullmatch(typed)) and (_is_an_id(shown[1]) or _is_a_word(shown[1])):
        who = shown[1]
    if _is_an_id(cleaned := clean_id(who)):
        return cleaned
    if _is_a_word(who):
        return who
    if visitor().is_guest:
        raise InvalidArguments({"": "Guests can't look people up by name. Give a member id."})
    match site().names.people_called(who) if who.strip() else []:
        case [person]:
            return person
        case []:
            problem = f"Nobody called “{who}” was found in Slack. Try their member id."
        case _:
            problem = (
                f"Several people are called “{who}”. Give more of the name, or their member id."
            )
    raise InvalidArguments({"": problem})


def people_in(typed: str) -> list[str]:
    """The ids in a box with commas between people. Between ids, a space will do."""
    people: list[str] = []
    for part in filter(None, map(str.strip, typed.split(","))):
        are_ids = all(_is_an_id(clean_id(word)) for word in part.split())
        people += map(person_in, part.split() if are_ids else [part])
    return people


def _is_an_id(text: str) -> bool:
    # "Sam" has the shape of an id, but for its case and length.
    return names_requesters(text.upper()) and bool(re.search(r"\d|[A-Z]{9}", text))


def _is_a_word(text: str) -> bool:
    """Whether it is one of our own words for a requester."""
    return text.lower() in ("me", "api") or text.startswith("token:")
