"""The token and the client behind a thread, and the messages of a client's session."""

from signoff.agents.definitions.api_approvals import API
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block, Message, plain_message
from signoff.bot.views.text import one_line, show_inline
from signoff.bot.views.threads import ClientView, ThreadView

_NAME_CHARS = 60
_FOLDER_CHARS = 300
_WAYS = {"hook": "A coding agent", "mcp": "An MCP client"}


def token_label(thread: ThreadView) -> str:
    """For mrkdwn. An operator chose the name."""
    return f"Token `{b.escape(thread.token)}`" if thread.token else ""


def client_lines(thread: ThreadView, client: ClientView) -> list[Block]:
    """Who is using which client, and where."""
    name = b.span(one_line(client.name, _NAME_CHARS) or _WAYS[client.way], "bold")
    whose = [] if thread.requester == API else [b.span(" for "), b.person(thread.requester)]
    lines = [b.line(b.span("From "), name, *whose)]
    if client.folder:
        lines.append(_labelled("Folder", client.folder, _FOLDER_CHARS))
    if client.login:
        lines.append(_labelled("Login", client.login, _NAME_CHARS, ", says the client"))
    return lines


def _labelled(label: str, value: str, limit: int, note: str = "") -> Block:
    spans = [b.span(f"{label}: "), b.span(show_inline(value, limit), "code")]
    return b.line(*spans, b.span(note)) if note else b.line(*spans)


def session_root(thread: ThreadView) -> Message:
    """The message that a session's cards go under. It has no status, so it is never edited."""
    client = thread.client or ClientView("hook", "", "", "")
    title = f"{_WAYS[client.way]}'s session"
    whose = "" if thread.requester == API else f", for {b.mention(thread.requester)}"
    about = filter(None, [token_label(thread), "Calls that need a decision appear in this thread."])
    blocks = [b.section(f"💻 *{title}*"), b.rich(*client_lines(thread, client))]
    return Message(title + whose, [*blocks, b.context("  ·  ".join(about))])


def nobody_listens() -> Message:
    return plain_message(
        "This thread shows a client's calls, and messages here don't reach that client or decide "
        "anything. Use a card's buttons: *Reject* and *Respond* send your words back to it. "
        "To ask one of my agents instead, start with its name."
    )
