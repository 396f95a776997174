"""The token and the client behind a thread, and the messages of a client's session."""

from signoff.agents.definitions.api_approvals import API
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block, Message, plain_message
from signoff.bot.views.text import one_line, show_inline
from signoff.bot.views.threads import ThreadView

_NAME_CHARS = 60
_FOLDER_CHARS = 300
_WAYS = {"hook": "A coding agent", "mcp": "An MCP client"}


def token_label(thread: ThreadView) -> str:
    """For mrkdwn. An operator chose the name."""
    return f"Token `{b.escape(thread.token)}`" if thread.token else ""


def client_lines(
    thread: ThreadView, limit: int = _FOLDER_CHARS, *, with_tool: bool = False
) -> list[Block]:
    """Who is using which client, and where. No value takes more than `limit` characters."""
    if (client := thread.client) is None:
        return []
    short = min(limit, _NAME_CHARS)
    who = [b.span(one_line(client.name, short) or _WAYS[client.way], "bold")]
    if thread.requester != API:
        who += [b.span(" for "), b.person(thread.requester)]
    if client.login:
        login = b.span(show_inline(client.login, short), "code")
        who += [b.span(" (login "), login, b.span(", says the client)")]
    where = []
    if client.folder:
        where += [b.span("In "), b.span(show_inline(client.folder, limit), "code")]
    if with_tool and client.tool:
        where += [b.span(", with " if where else "With ")]
        where += [b.span(show_inline(client.tool, short), "code")]
    return [b.line(b.span("From "), *who), *([b.line(*where)] if where else [])]


def session_root(thread: ThreadView) -> Message:
    """The message that a session's cards go under. It has no status, so it is never edited."""
    title = f"{_WAYS[thread.client.way if thread.client else 'hook']}'s session"
    whose = "" if thread.requester == API else f", for {b.mention(thread.requester)}"
    about = filter(None, [token_label(thread), "Calls that need a decision appear in this thread."])
    blocks = [b.section(f"💻 *{title}*"), b.rich(*client_lines(thread))]
    return Message(title + whose, [*blocks, b.context("  ·  ".join(about))])


def nobody_listens() -> Message:
    return plain_message(
        "This thread shows a client's calls, and messages here don't reach that client or decide "
        "anything. Use a card's buttons: *Reject* and *Respond* send your words back to it. "
        "To ask one of my agents instead, start with its name."
    )
