"""A thread's root message, answers and notices, and how to know them again in Slack's history."""

import re
from typing import NamedTuple

from signoff.agents.definitions.api_approvals import API
from signoff.agents.limits import MAX_CHOICES
from signoff.bot.config.slash_command import slash
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render import callers, grants
from signoff.bot.slack.render.blocks import Message, plain_message
from signoff.bot.slack.render.cards import choice_labels, unmeetable
from signoff.bot.slack.render.markdown import markdown_messages
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.notices import Notice
from signoff.bot.views.text import visible
from signoff.bot.views.threads import ThreadView, WaitView

STATUS_LABELS = {
    "starting": "⏳ Starting",
    "running": "⏳ Running",
    "waiting": "✋ Waiting",
    "parked": "💤 Parked",
    "held": "⏸️ Held",
    "done": "✅ Done",
    "failed": "❌ Failed",
    "cancelled": "🚫 Cancelled",
}
_STATUS_DETAILS = {
    "parked": ": something that it needs is unavailable, and will be asked again",
    "held": ": an operator has paused this work",
}
_IN_PROGRESS = "*⏳ In progress*: if it needs anyone, a reply says who"
_MOST_WAITS = 3


def status_line(thread: ThreadView) -> str:
    status = thread.status
    text = f"*{STATUS_LABELS.get(status, status)}*{_STATUS_DETAILS.get(status, '')}"
    if thread.cancelled_by:
        return f"{text} by {b.mention(thread.cancelled_by)}"
    if not thread.waits:
        return text
    cards = list(thread.cards().values())
    awaiting = [_awaiting(waits[0], len(waits)) for waits in cards[:_MOST_WAITS]]
    if more := sum(map(len, cards[_MOST_WAITS:])):
        awaiting.append(f"{more} more")
    return f"{text}{'' if status == 'waiting' else ', and waiting'} for {'; '.join(awaiting)}"


def _awaiting(wait: WaitView, calls: int) -> str:
    times = f" ({calls} calls)" if calls > 1 else ""
    people = f" from {b.mentions(wait.deciders, most=10)}" if wait.deciders else ""
    place = f" in <#{wait.channel}>" if wait.channel else ""
    until = f", until {b.when(at)}" if (at := wait.expires_at) and not wait.is_for_people else ""
    return f"{wait.awaited('`')}{times}{people}{place}{until}"


def status_and_step(thread: ThreadView, *, is_steady: bool = False) -> str:
    """The status line, then the owner once it has changed, and the step."""
    owner = f"  ·  Owner `{thread.owner}`" if thread.owner != thread.agent else ""
    step = f"  ·  Step `{thread.step}`" if thread.step else ""
    return f"{_IN_PROGRESS if is_steady else status_line(thread)}{owner}{step}"


def root(thread: ThreadView, *, is_steady: bool = False) -> Message:
    """A steady one has words that stay true as the thread runs, and waits on its replies."""
    what = f"`{thread.agent}`" if thread.has_agent else "for approval"
    asked = f"{b.mention(thread.requester)} asked {what}"
    if thread.via_api:
        asked += ", through the API"
    if thread.fork_of:
        asked += f", in a fork of `{thread.fork_of}`"
    line = status_and_step(thread, is_steady=is_steady)
    about = [line, callers.token_label(thread), f"Thread `{thread.id}`"]
    status = b.context("  ·  ".join(filter(None, about)))
    blocks = [b.section(asked), b.quote(visible(thread.request)), status]
    return Message(f"{asked}: {'underway' if is_steady else thread.status} ({thread.id})", blocks)


def answer(thread: ThreadView, news: Notice) -> list[Message]:
    text = f"{b.mention(thread.requester)} `{news.name}` answered."
    parts = markdown_messages(news.detail)
    if news.is_among_others:
        whose = f"For {b.mention(thread.requester)}  ·  `{news.name}`  ·  Thread `{thread.id}`"
        parts = [[*blocks, b.context(whose)] for blocks in parts]
    return [Message(text, blocks) for blocks in parts]


# What `root` and `answer` write, in the parts that hold only our own words.
_ROOT = re.compile(r"(?:<@(\w+)[^>]*>|.+?) asked (?:`|for approval).*: \w+ \(\S+\)")
_ANSWER = re.compile(r"(?:<@(\w+)[^>]*>|.*?) ?`[^`]+` answered\.")
_WHOSE = re.compile(r"For .+  ·  Thread `(\S+)`")


class Recognised(NamedTuple):
    is_root: bool  # Or else it is an answer.
    requester: str  # Empty for a bot or a program.
    thread_id: str  # Only an answer that is among other threads' has it.


def recognise(text: str, footer: str) -> Recognised | None:
    """A root or an answer of ours, by its notification text and its last context line."""
    if found := _ANSWER.fullmatch(text):
        whose = _WHOSE.fullmatch(footer)
        return Recognised(False, found[1] or "", whose[1] if whose else "")
    return Recognised(True, found[1] or "", "") if (found := _ROOT.fullmatch(text)) else None


def notice(thread: ThreadView, news: Notice, *, in_thread: bool) -> Message:
    """News of a thread. Unless its place makes that clear, it also says which one."""
    where, requester = b.thread_link(thread.id, thread.link), b.mention(thread.requester)
    token = f" with the token `{thread.token}`" if thread.token else ""
    # A session's Slack thread holds many calls, and one may have no card.
    is_clear = in_thread and not thread.client
    about = "" if is_clear else f" Thread {where}, asked by {requester}{token}."
    to = f"{requester} " if is_clear or (in_thread and thread.requester != API) else ""
    which = f" Thread {where}." if in_thread and thread.client else ""
    detail, footer = news.detail, []
    match news.kind, news.wait:
        case "unmeetable", WaitView() as wait:
            why = unmeetable(wait, thread.requester)
            return plain_message(f"⚠️ {to}`{wait.tool}`: {why}{about}")
        case "reminded", WaitView() as wait:
            people = b.mentions(wait.deciders, "and")
            text = f"⏰ Reminder, {people}: `{wait.tool}` still needs approval."
            return plain_message(text + which)
        case "escalated", WaitView() as wait:
            people = b.mentions(wait.escalate_to, "and")
            text = f"📣 Escalated to {people}: `{wait.tool}` is still undecided."
            return plain_message(text + which)
        case "grant_used", _:
            return grants.used(news.uses, about)
        case "failed", _:
            text = f"❌ {to}*The thread failed.*{about}"
            hint = f"An admin can take it up again with `{slash()} retry {thread.id}`."
            footer = [b.context(hint)]
        case "left_out", _:
            text = f"📎 {to}Some of what came with the request was left out.{about}"
        case "returned_late", _:
            text = f"⚠️ {to}Attempt {news.attempt} of `{news.name}` reported back late.{about}"
        case "cancelled", _:
            text, detail = f"⚠️ {news.text}", thread.request
        case _:
            return plain_message(f"⚠️ {to}{news.text}{about}")
    return Message(text, [b.section(text), b.quote(visible(detail), 2500), *footer])


def kept(questions: list[CardView]) -> Message:
    """Tells the requester that the agent hasn't read their message yet, and what would help."""
    later = "I've kept that, and the agent will read it once what it waits for is settled."
    if not questions:
        return plain_message(f"{later} A message never decides a card.")
    if len(questions) > 1:
        return plain_message(
            f"The agent has {len(questions)} questions, so answer each on its card. {later}"
        )
    text = (
        "That isn't one of the choices, so the question is still open. "
        "Answer on its card, or mention me with exactly one of these:"
    )
    choices = b.quote("\n".join(choice_labels(questions[0])), 8000, lines=MAX_CHOICES)
    return Message(text, [b.section(text), choices, b.context(later)])


def not_a_command() -> Message:
    return plain_message(
        "That went to the agent, as your words here do. If you meant a command of mine, "
        f"type it after `{slash()}`, outside the thread."
    )


def not_addressed(agent: str) -> Message:
    return plain_message(
        "That went to the agent that you were talking to. "
        f"To ask `{agent}` instead, start with `{agent}:`."
    )


def report(text: str) -> Message:
    blocks = [b.section("🔧 *Signoff*"), b.quote(visible(text))]
    return Message("News for Signoff's operators", blocks)
