"""What the client's model is told about tools and calls."""

from typing import Any

from mcp import types

from signoff.client.errors import ClientError, Unreachable

INSTRUCTIONS = (
    "These tools run in Signoff, and some wait for people to approve them in Slack. If a result "
    "says that the call is pending, call the same tool again with the same arguments: that joins "
    "the same call, and never runs it twice. Once you have had its outcome, the same call is a "
    "new one."
)
_APPROVAL = {
    "always": "People approve each call in Slack before it runs.",
    "sometimes": "Some calls need people's approval in Slack before they run.",
}
_WAITS = {
    "approval": "is waiting for approval in Slack, and has not run",
    "question": "is waiting for its requester to answer a question in Slack",
    "unknown_outcome": (
        "was started, and nobody knows whether it took effect. People have been asked in Slack to "
        "find out, so don't do the same thing another way"
    ),
    "timer": "is waiting for a time that it set",
    "operator": "is held, because an operator has paused Signoff",
    "outage": "is waiting for a service that it needs to come back",
}
_NEXT_STEPS = {
    "rejected": "Don't try to do the same thing another way.",
    "expired": "Calling it again asks people anew.",
}


def listed_tool(tool: dict[str, Any]) -> types.Tool:
    """Signoff can't tell that a tool only reads, so no annotation ever calls one safe."""
    parts = [tool["description"], _APPROVAL.get(tool["approval"])]
    is_risky = tool["risk"] in ("high", "critical")
    return types.Tool(
        name=tool["name"],
        description="\n\n".join(filter(None, parts)),
        input_schema={**tool["schema"], "type": "object"},
        annotations=types.ToolAnnotations(destructive_hint=True) if is_risky else None,
        _meta={"signoff/approval": tool["approval"], "signoff/risk": tool["risk"]},
    )


def standing(view: dict[str, Any]) -> str:
    """One line on a pending call."""
    link = f" See {view['link']}" if view["link"] else ""
    return f"{view['tool']} {_WAITS.get(view['waits_for'], 'has not finished yet')}.{link}"


def call_result(view: dict[str, Any]) -> types.CallToolResult:
    """The outcome is the first block, and anything that Signoff adds is a second."""
    status = view["status"]
    texts = [_pending(view)] if status == "pending" else [view["text"], *_notes(view)]
    return types.CallToolResult(
        content=[types.TextContent(text=text) for text in texts],
        is_error=status not in ("pending", "ok"),
        _meta={f"signoff/{key}": view[key] for key in ("id", "status", "link")},
    )


def _pending(view: dict[str, Any]) -> str:
    outage = f"\nThat is the last news: {view['outage']}" if view.get("outage") else ""
    return (
        f"Pending: {standing(view)}{outage}\nTo keep waiting, or to get its outcome later, call "
        f"{view['tool']} again with exactly the same arguments. That joins this call, and never "
        "runs it twice. Other arguments would make another call."
    )


def _notes(view: dict[str, Any]) -> list[str]:
    notes = []
    if view["approved_by"]:
        notes.append(f"Approved by {', '.join(view['approved_by'])}.")
    if view["files"]:
        notes.append(f"The tool posted {', '.join(view['files'])} in Slack.")
    if view.get("rejoined"):
        notes.append(
            f"This is the outcome of the same call as first made at {view['asked_at']}. "
            "Another call would be a new one."
        )
    if step := _NEXT_STEPS.get(view["status"]):
        notes.append(step)
    return [f"[Signoff] {' '.join(notes)}"] if notes else []


def error_result(error: ClientError) -> types.CallToolResult:
    text = f"Error: {error}"
    if isinstance(error, Unreachable):
        text += (
            " The call may have been received. It is safe to make it again with the same "
            "arguments, which joins it if so."
        )
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
