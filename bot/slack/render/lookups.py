"""The private answers to `/signoff help`, `thread` and `threads`."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from signoff.agents.definitions.agent import Agent
from signoff.bot.config.slash_command import slash
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render import callers
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.slack.render.messages import STATUS_LABELS, status_and_step
from signoff.bot.views.text import one_line, show_arguments, units
from signoff.bot.views.threads import ThreadList, ThreadSummary, ThreadView
from signoff.bot.views.timeline import Event, ThreadHistory

FILTERS_HELP = "`status:waiting`, `agent:name`, `requester:@someone` and `page:2`"
MORE_FILTERS_HELP = (
    "`owner:`, `step:`, `tool:`, `approver:`, `approval:rejected`, `handed_from:`, `handed_to:`, "
    "`since:2026-03-01` and `until:`"
)
INBOX_HELP = (
    "`tool:refund`, `agent:name`, `requester:@someone`, `risk:high`, `kind:question`, "
    "`newest` and `page:2`"
)
_PAGE_CHARS = 6500
_PAGE_LINES = 100
_DETAIL_CHARS = 200
_DECISION_CHARS = 1000
_SHOW_VALUES = ("paused", "attempted", "changed")  # An argument is shown exactly as it is.
_ID_OR_TIME = re.compile(r"\b(?:(?P<id>[UWS]\w+)|(?P<time>20\d\d-\d\d-\d\d [\d:]{8}) UTC)\b")


def away_help() -> str:
    return f"`{slash()} away @colleague until Friday`"


def help_message(entries: list[Agent], url: str | None = None) -> Message:
    name = "[agent]" if len(entries) == 1 else "&lt;agent&gt;"
    usage = (
        f"`{slash()} {name} &lt;request&gt;` starts a thread. So does a mention or a DM\n"
        f"`{slash()} inbox` shows what waits for you, filtered by {INBOX_HELP}\n"
        f"`{slash()} grants` lists and revokes the grants that you gave or have\n"
        f"{away_help()} hands your approvals over\n"
        f"`{slash()} memory` shows and deletes the notes that agents keep\n"
        f"`{slash()} thread &lt;id or link&gt;` shows one. Add `at 5` for its checkpoint 5\n"
        f"`{slash()} fork &lt;id&gt; [at 5] &lt;request&gt;` starts a new one from there\n"
        f"`{slash()} threads` lists them, filtered by {FILTERS_HELP}, "
        f"or {MORE_FILTERS_HELP}\n"
        f'`{slash()} threads K4471` searches them for a word, or for `"a phrase"`\n'
        f"`{slash()} cancel &lt;id&gt;` withdraws one and its cards\n"
        f"`{slash()} retry &lt;id&gt;` takes up a failed one (admins)\n"
        f"`{slash()} console` gives you a link to {_in_console(url, '', 'the web console')}\n"
        f"`{slash()} stats [days]` shows how things are going (admins)"
    )
    agents = [
        b.line(b.span(agent.name, "code"), b.span(f"  {one_line(agent.description, 120)}"))
        for agent in entries[:40]
    ]
    listed = [b.section("*Agents*"), b.rich(*agents)] if agents else []
    return Message("How to use Signoff", [b.section(usage), *listed])


def _in_console(url: str | None, path: str, words: str) -> str:
    return f"<{b.escape(url)}/console/{path}|{words}>" if url else words


def stats_message(figures: dict[str, str], days: int) -> Message:
    title = f"The last {days} day(s)"
    lines = (
        b.line(b.span(label, "bold"), b.span(f"  {one_line(text, 300)}"))
        for label, text in figures.items()
    )
    return Message(title, [b.section(f"📊 *{title}*"), b.rich(*lines)])


def thread_message(history: ThreadHistory, page: int, url: str | None = None) -> Message:
    thread, at = history.thread, history.at
    lines = (_event_lines(event, history.people) for event in history.timeline)
    pages = b.paginate(lines, _PAGE_CHARS, _PAGE_LINES)
    page, state = min(page, len(pages)), show_arguments(thread.state)
    link = b.thread_link(thread.id, thread.link)
    then = f"As it stood at checkpoint {at}. " if at else ""
    state_block = b.rich(b.line(b.span("State", "bold")), b.quoted(one_line(state, 1000)))
    legend = f"Lines start with their checkpoint. Page {page} of {len(pages)}."
    if url:
        legend += f" {_in_console(url, f'threads/{thread.id}', 'Open it in the console')}."
    about = "  ·  ".join(filter(None, [_about(thread), callers.token_label(thread)]))
    blocks = [
        b.section(f"Thread {link}  ·  {about}\n{status_and_step(thread)}"),
        *([b.rich(*callers.client_lines(thread))] if thread.client else []),
        *([state_block] if state else []),
        b.rich(*pages[page - 1]),
        b.context(then + legend),
        *_page_buttons({"thread": thread.id, "at": at}, page, has_more=page < len(pages)),
        *([] if at else controls(thread, is_admin=history.for_admin)),
    ]
    return Message(f"Thread {thread.id} is {thread.status}", blocks)


def _event_lines(event: Event, people: set[str]) -> tuple[list[Block], int]:
    """An event's lines, and how much of a page they take."""
    detail = one_line(event.detail, _DECISION_CHARS if event.by_person else _DETAIL_CHARS)
    if receipt := event.receipt.items():
        detail = "\n".join(f"{label}: {one_line(text, 300)}" for label, text in receipt)
    who = b.person(event.who) if event.by_person else b.span(one_line(event.who, 70), "italic")
    styles = ["bold"] if event.kind in ("decided", "voted") else []
    what = _readable(f" {event.what}", people, *styles)
    line = b.line(b.span(f"#{event.checkpoint}  "), b.moment(event.at), b.span("  "), who, *what)
    is_exact = event.kind in _SHOW_VALUES or event.what.startswith("edited")
    quote = b.quoted(detail) if is_exact else b.quoted_spans(_readable(detail, people))
    return [line, quote] if detail else [line], units(detail) + len(event.what) + 100


def _readable(text: str, people: set[str], *styles: str) -> list[Block]:
    """Text with these people's ids as names, and its times in the reader's zone.

    A look-up is private, so naming them notifies nobody.
    """
    spans, end = [], 0
    for found in _ID_OR_TIME.finditer(text):
        if found["id"] in people:
            span = b.person(found["id"])
        elif found["time"] and (moment := _moment(found["time"])):
            span = b.moment(moment)
        else:
            continue
        spans += [b.span(text[end : found.start()], *styles), span]
        end = found.end()
    return [each for each in [*spans, b.span(text[end:], *styles)] if each.get("text") != ""]


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC)
    except ValueError:
        return None


def list_message(found: ThreadList) -> Message:
    blocks = [block for each in found.threads for block in summary(each)]
    footer = f"Page {found.page}, newest first." if blocks else "No threads match."
    hint = f'Filter with {FILTERS_HELP}, or search for a word or `"a phrase"`.'
    notes = [b.context(" ".join(found.notes))] if found.notes else []
    # Only those that are set, so that an older process can turn a page that it understands.
    buttons = _page_buttons({"filters": found.filters.given()}, found.page, found.has_more)
    return Message(footer, [*blocks, *notes, b.context(f"{footer} {hint}"), *buttons])


def summary(thread: ThreadSummary) -> list[Block]:
    status = STATUS_LABELS.get(thread.status, thread.status)
    heading = f"{b.thread_link(thread.id, thread.link)}  {status}  ·  {_about(thread)}"
    if thread.owner != thread.agent:
        heading += f"  ·  now with `{thread.owner}`"
    return [b.section(heading), b.quote(one_line(thread.request, 300))]


def cancel_button(thread: ThreadSummary) -> list[Block]:
    cancel = b.button("Cancel", Action.CANCEL_THREAD, thread.id, "danger")
    text = f"Thread {thread.id} ends for good, and its open cards are withdrawn."
    cancel = b.confirmed(cancel, "Cancel this thread?", text, "Cancel it", "Keep it")
    return [cancel] if thread.can_cancel else []


def controls(thread: ThreadView, *, is_admin: bool) -> list[Block]:
    buttons = []
    if is_admin and thread.status == "failed" and not thread.is_erased:
        buttons.append(b.button("Retry", Action.RETRY_THREAD, thread.id))
    approvals = [(ref, it[0]) for ref, it in thread.cards().items() if it[0].kind == "approval"]
    for ref, wait in approvals[:10] if is_admin else ():
        label = "Reassign" if len(approvals) == 1 else f"Reassign {wait.tool}"
        buttons.append(b.button(label, f"{Action.REASSIGN}:{wait.id}", str(ref)))
    return b.actions([*buttons, *cancel_button(thread)])


def _about(thread: ThreadSummary) -> str:
    who = b.mention(thread.requester)
    what = "A coding agent's call" if thread.is_hook_call else f"`{thread.agent}`"
    return f"{what}  ·  asked by {who}, {b.when(thread.created_at)}"


def _page_buttons(subject: dict[str, Any], page: int, has_more: bool) -> list[Block]:
    return b.page_buttons(
        Action.PAGE,
        page,
        has_more,
        lambda at: json.dumps({**subject, "page": at}, ensure_ascii=False),
    )
