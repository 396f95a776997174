"""Block Kit, with one rule: mrkdwn holds only our own words, and anyone else's go in rich text.

Rich text has no markup to escape, so its text can't mention, link or imitate a label.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from signoff.agents.definitions.api_approvals import API
from signoff.bot.config.ids import GROUP_ID, USER_ID, is_bot, names_people
from signoff.bot.views.text import head, units

Block = dict[str, Any]

_TOKEN = re.compile(r"token:([\w.-]{1,64})", re.ASCII)  # As the author of an entry.


class Action(StrEnum):
    """Action and callback ids. Posted cards carry them, so none may change."""

    APPROVE = "approve"
    EDIT = "edit"
    REJECT = "reject"
    RETRY = "retry"
    MARK_DONE = "done"
    MARK_FAILED = "failed"
    RESUME = "resume"
    RESPOND = "respond"
    ANSWER = "answer"
    CHOOSE = "choose"
    REASSIGN = "reassign"
    VIEW = "view"
    PAGE = "page"
    CANCEL_THREAD = "cancel_thread"
    RETRY_THREAD = "retry_thread"
    LOOK_UP = "look_up"
    TRAIL = "trail"
    PICK = "pick"
    EDIT_ONE = "edit_one"
    VIEW_BATCH = "view_batch"
    ALLOW = "allow"
    GRANTS = "grants"
    REVOKE = "revoke"
    AWAY = "away"
    BACK = "back"
    INBOX = "inbox"
    REQUESTER = "requester"
    REVIEW = "review"
    ASK_AGENT = "ask_agent"
    NOTES = "notes"
    DELETE_NOTE = "delete_note"
    ERASE_NOTES = "erase_notes"


class Message(NamedTuple):
    text: str  # For notifications. It is mrkdwn, so it too holds only our own words.
    blocks: list[Block]


def plain_message(text: str) -> Message:
    return Message(text, [section(text)])


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def mention(person: str) -> str:
    if person == API:
        return "A program"
    if token := _TOKEN.fullmatch(person):
        return f"the token `{token[1]}`"
    if is_bot(person):  # Never a real mention, which a bot might answer.
        return f"Bot {person[:40]}"
    if len(person) > 40 or not names_people(person):  # A policy function may return anything.
        return escape(re.sub(r"[^\w:.-]", "", person)[:40]) or "someone"
    return f"<@{person}>" if USER_ID.fullmatch(person) else f"<!subteam^{person}>"


def thread_link(thread_id: str, link: str | None) -> str:
    return f"<{link}|{thread_id}>" if link else f"`{thread_id}`"


def mentions(people: Iterable[str], joiner: str = "or", most: int = 50) -> str:
    named = [mention(person) for person in dict.fromkeys(people)]
    if len(named) > most:
        named[most:] = [f"{len(named) - most} more"]
    return f" {joiner} ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def when(moment: datetime) -> str:
    """A time, which each reader sees in their own time zone."""
    fallback = f"{moment:%Y-%m-%d %H:%M} UTC"
    return f"<!date^{int(moment.timestamp())}^{{date_short_pretty}} at {{time}}|{fallback}>"


def plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def mrkdwn(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def section(text: str) -> Block:
    return {"type": "section", "text": mrkdwn(text)}


def context(text: str) -> Block:
    return {"type": "context", "elements": [mrkdwn(text)]}


def button(label: str, action: str, value: str, style: str | None = None) -> Block:
    element = {"type": "button", "text": plain(label), "action_id": action, "value": value}
    return {**element, "style": style} if style else element


def confirmed(element: Block, title: str, text: str, yes: str, no: str = "Go back") -> Block:
    """A button that asks before it acts."""
    words = {"title": title, "text": text, "confirm": yes, "deny": no}
    return {**element, "confirm": {key: plain(each) for key, each in words.items()}}


def actions(buttons: list[Block]) -> list[Block]:
    return [{"type": "actions", "elements": buttons}] if buttons else []


def page_buttons(
    action: Action, page: int, has_more: bool, value: Callable[[int], str]
) -> list[Block]:
    buttons = []
    if page > 1:
        buttons.append(button("Previous", f"{action}:Previous", value(page - 1)))
    if has_more:
        buttons.append(button("Next", f"{action}:Next", value(page + 1)))
    return actions(buttons)


def text_size(part: Any) -> int:
    """How much text there is in blocks, at any depth."""
    texts, parts = [], [part]
    for each in parts:  # It grows as it is read. Recursion would cost a third of drawing a card.
        if isinstance(each, dict):
            if isinstance(own := each.get("text"), str):
                texts.append(own)
            parts += [value for value in each.values() if not isinstance(value, str)]
        elif isinstance(each, list):
            parts += each
    return units("".join(texts))


def span(text: str, *styles: str) -> Block:
    element: Block = {"type": "text", "text": text}
    return {**element, "style": dict.fromkeys(styles, True)} if styles else element


def person(person_id: str) -> Block:
    if USER_ID.fullmatch(person_id):
        return {"type": "user", "user_id": person_id}
    if GROUP_ID.fullmatch(person_id):
        return {"type": "usergroup", "usergroup_id": person_id}
    if token := _TOKEN.fullmatch(person_id):
        return span(f"The token {token[1]}")
    return span(mention(person_id) if person_id == API or is_bot(person_id) else person_id)


def moment(at: datetime) -> Block:
    """Like `when`, in rich text."""
    shown = {"format": "{date_short} {time_secs}", "fallback": f"{at:%Y-%m-%d %H:%M:%S} UTC"}
    return {"type": "date", "timestamp": int(at.timestamp()), **shown}


def line(*spans: Block) -> Block:
    return {"type": "rich_text_section", "elements": list(spans)}


def boxed(text: str) -> Block:
    return {"type": "rich_text_preformatted", "elements": [span(text)]}


def quoted(text: str) -> Block:
    return quoted_spans([span(text)])


def quoted_spans(spans: list[Block]) -> Block:
    return {"type": "rich_text_quote", "elements": spans}


def rich(*elements: Block) -> Block:
    return {"type": "rich_text", "elements": list(elements)}


def cut_note(count: int, what: str) -> list[Block]:
    """A line that says how much was cut, if any. It is outside the box, so text can't fake it."""
    return [line(span(f"Cut: {count:,} more {what}.", "italic"))] if count else []


class Excerpt(NamedTuple):
    text: str
    left_out: int

    @classmethod
    def of(cls, text: str, limit: int, lines: int = 20) -> "Excerpt":
        kept = head("\n".join(text.split("\n", lines)[:lines]), limit)
        return cls(kept or " ", len(text) - len(kept))

    def cut_note(self) -> list[Block]:
        return cut_note(self.left_out, "characters")

    def as_quote(self) -> list[Block]:
        return [quoted(self.text), *self.cut_note()]


def quote(text: str, limit: int = 1500, lines: int = 20) -> Block:
    return rich(*Excerpt.of(text, limit, lines).as_quote())


def pieces(text: str, limit: int, breaks: str = "") -> Iterator[str]:
    """The text in pieces that fit. Each ends after the first kind of break that it has, if any."""
    start = 0
    while piece := head(text[start : start + limit], limit):
        if start + len(piece) < len(text):
            piece = piece[: next((piece.rfind(it) + 1 for it in breaks if it in piece), None)]
        yield piece
        start += len(piece)


def paginate(items: Iterable[tuple[list[Block], int]], room: int, most: int) -> list[list[Block]]:
    """Pages of these blocks, given with their size. A page ends at `room`, or at `most` blocks."""
    pages: list[list[Block]] = [[]]
    used = 0
    for blocks, size in items:
        if used + size > room or len(pages[-1]) >= most:
            pages.append([])
            used = 0
        pages[-1] += blocks
        used += size
    return pages


def modal(title: str, blocks: list[Block], **more: Any) -> Block:
    close = plain("Close")
    return {"type": "modal", "title": plain(title), "close": close, "blocks": blocks, **more}
