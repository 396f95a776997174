"""What the text of a slash command means."""

import re
from typing import Literal, NamedTuple

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import Refused
from signoff.bot.app.references import DECORATION, is_reference, is_whole_id
from signoff.bot.config.ids import USER_ID
from signoff.bot.config.slash_command import slash
from signoff.bot.slack.listeners.inbox_words import parse_query
from signoff.bot.slack.listeners.thread_words import parse_filters
from signoff.bot.slack.render.lookups import away_help
from signoff.bot.slack.typed_text import as_typed
from signoff.bot.views.inbox import InboxQuery
from signoff.bot.views.stats import DEFAULT_DAYS
from signoff.store.threads.requests import Filters

# An id that is pasted from a card brings its link along.
_ON_THREAD = re.compile(
    r"(\S+)(?: \(https?://\S+/archives/\S+\))?(?:\s+at[\s:=]*#?(\d{1,9})\b)?\s*(.*)", re.I | re.S
)
_PERIOD = re.compile(r"(?:(?:--days\s+|last\s+)?([1-9]\d{0,3})\s*(?:d|days?)?)?", re.I)
_GRANTS = re.compile(
    r"(?:(?:page[\s:=]*)?(?P<page>[1-9]\d{0,3})|revoke\s+\W?(?P<id>g-\w+)\W?|list)?", re.I
)
_MEMORY = re.compile(
    r"(?:page[\s:=]*(?P<page>[1-9]\d{0,3})|erase[\s:=]+(?P<who>me|@?[UW][A-Z0-9]+))?", re.I
)
_BARE_USER = re.compile(r"@?\b([UW][A-Z0-9]*\d[A-Z0-9]*)\b")
_MENTION = re.compile(r"<@(\w+)(?:\|[^>]*)?>")


class Help:
    pass


class Console:
    pass


class Inbox(NamedTuple):
    query: InboxQuery


class Stats(NamedTuple):
    days: int


class Start(NamedTuple):
    agent: str
    request: str


class OnThread(NamedTuple):
    verb: Literal["thread", "cancel", "retry", "fork"]
    reference: str
    words: str = ""  # A reason, or a fork's request.
    checkpoint: int | None = None


class ListThreads(NamedTuple):
    filters: Filters
    page: int


class ListGrants(NamedTuple):
    page: int


class Revoke(NamedTuple):
    grant: str


class ListNotes(NamedTuple):
    page: int


class EraseNotes(NamedTuple):
    person: str


class Away(NamedTuple):
    """With no delegate it only shows how things stand."""

    delegate: str | None = None
    until: str = ""  # As it was typed.


class Back:
    pass


_Standing = ListGrants | Revoke | Away | Back | ListNotes | EraseNotes
Command = Help | Console | Inbox | _Standing | Stats | Start | OnThread | ListThreads


def parse(raw: str, catalog: Catalog, user: str) -> Command:
    """The command in the text. Text that merely starts with a command's word is a request."""
    text = as_typed(raw)
    word, rest = _first_word(text)
    if word in ("", "help", "--help") and not rest:
        return Help()
    if word == "console" and not rest:
        return Console()
    if word == "inbox" and (query := parse_query(_filter_words(raw), catalog, user)):
        return Inbox(query)
    if word == "grants" and (asked := _GRANTS.fullmatch(rest)):
        return Revoke(asked["id"].lower()) if asked["id"] else ListGrants(int(asked["page"] or 1))
    if word == "away" and (absence := _parse_away(raw, rest)):
        return absence
    if word == "memory" and (about_notes := _parse_memory(_filter_words(raw), catalog, user)):
        return about_notes
    if word == "stats" and (period := _PERIOD.fullmatch(rest)):
        return Stats(int(period[1] or DEFAULT_DAYS))
    if word in ("thread", "cancel", "retry", "fork"):
        if not rest:
            raise Refused(f"Say which thread: `{slash()} {word} <id or link>`.")
        reference, checkpoint, words = _ON_THREAD.findall(rest)[0]
        # "cancel subscription" is a request, but "thread oops" is a look-up with a wrong id.
        if is_reference(reference) or (word == "thread" and not words):
            if word in ("cancel", "retry") and checkpoint:
                words = f"at {checkpoint} {words}"
            return OnThread(word, reference, words, int(checkpoint) if checkpoint else None)  # type: ignore[arg-type]
    if word == "threads" and (listing := parse_filters(_filter_words(raw), catalog, user)):
        return ListThreads(*listing)
    return _parse_request(text, catalog)


def as_command(raw: str, catalog: Catalog, user: str) -> Command | None:
    """None for a request, and for what only starts like a command, such as "retry" alone."""
    try:
        command = parse(raw, catalog, user)
    except Refused:
        return None
    return None if isinstance(command, Start) else command


def is_unmistakable(command: Command, raw: str) -> bool:
    """Whether nobody would say it to an agent: it has one of our ids, or a filter with its key."""
    match command:
        case OnThread(verb, reference, words):
            return is_whole_id(reference) and not (verb == "thread" and words)
        case Inbox() | ListThreads() | ListGrants() | ListNotes() | EraseNotes():
            return bool(re.search(r"\w[:=][\w@]", _filter_words(raw)))
    return isinstance(command, Revoke)


class Named(NamedTuple):
    agent: str | None
    rest: str
    is_addressed: bool = False  # As in "refunds: …" or "@refunds …", and not "refunds are due".


def named_agent(words: str, catalog: Catalog) -> Named:
    """The agent whose name the words start with, if any, and the rest of them."""
    name, rest = _first_word(words)
    for agent in catalog.entry_agents:
        if agent.name.lower() == name:
            return Named(agent.name, rest, bool({"@", ":"} & set(words.split()[0])))
    return Named(None, words if name or rest else "")


def _parse_away(raw: str, rest: str) -> Away | Back | None:
    if not rest:
        return Away()
    if rest.strip(DECORATION + "!").lower() in ("off", "back", "end", "stop", "cancel", "clear"):
        return Back()
    if not (named := _MENTION.search(raw) or _BARE_USER.search(raw)):
        if "@" in rest or re.match(r"(?i)(until|till|through)\b", rest):
            raise Refused(f"Mention the colleague, so that Slack knows who: {away_help()}.")
        return None
    _, until = _first_word(as_typed(raw.replace(named[0], " ")))
    return Away(named[1], until)


def _parse_memory(rest: str, catalog: Catalog, user: str) -> ListNotes | EraseNotes | None:
    # An agent of this name keeps its requests, so beside one the filters need their colon.
    is_an_agent = any(agent.name.lower() == "memory" for agent in catalog.entry_agents)
    if not (asked := _MEMORY.fullmatch(rest)) or (is_an_agent and rest and ":" not in rest):
        return None
    if not (who := asked["who"]):
        return ListNotes(int(asked["page"] or 1))
    if who.lower() == "me":
        return EraseNotes(user)
    return EraseNotes(person) if USER_ID.fullmatch(person := who.lstrip("@")) else None


def _filter_words(raw: str) -> str:
    """What follows the command's word, with each mention as `@` and an id."""
    return _first_word(as_typed(_MENTION.sub(r"@\1", raw)))[1]


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word.strip(DECORATION + "@[]?!").lower(), rest


def _parse_request(text: str, catalog: Catalog) -> Start:
    word, rest = _first_word(text)
    entries = {agent.name.lower(): agent.name for agent in catalog.entry_agents}
    if not entries:
        raise Refused(f"There are no agents here, only approvals: `{slash()} inbox` shows yours.")
    if word in entries and not rest:
        raise Refused(f"Say what you would like: `{slash()} {entries[word]} <request>`.")
    if word in entries:
        return Start(entries[word], rest)
    if len(entries) == 1:
        return Start(catalog.entry_agents[0].name, text)
    names = ", ".join(f"`{name}`" for name in list(entries.values())[:30])
    is_helper = word in (name.lower() for name in catalog.agents)
    why = f"`{word}` only works for other agents. " if is_helper else ""
    usage = f"Start with the agent's name: `{slash()} <agent> <request>`."
    raise Refused(f"{why}{usage} There are {names}.")
