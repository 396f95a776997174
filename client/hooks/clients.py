"""The coding agents: where each keeps its hooks, and how each is told a verdict."""

from typing import Any, NamedTuple

Json = dict[str, Any]

DEFAULT_TIMEOUT = 540  # Seconds. Claude Code and Codex give a hook 600 unless told otherwise.
LONGEST_TIMEOUT = 86_400


class Verdict(NamedTuple):
    """`edited` is the tool's whole input, where an approver changed it."""

    allowed: bool
    reason: str
    edited: Json | None = None


class Client(NamedTuple):
    name: str
    title: str
    event: str
    settings: str
    """The file's name, in a folder that is named after the client."""
    timeout: int = DEFAULT_TIMEOUT
    """Seconds to wait without `--timeout`, which fit in what the client gives by default."""

    def output(self, verdict: Verdict) -> Json | None:
        """What to print for the client, if anything."""
        if self.name == "gemini":
            return _for_gemini(verdict)
        said: Json = {"hookEventName": self.event}
        if self.name == "codex" and verdict.allowed and verdict.edited is None:
            return None  # It counts an `allow` that changes nothing as a failed hook.
        said["permissionDecision"] = "allow" if verdict.allowed else "deny"
        said["permissionDecisionReason"] = verdict.reason
        if verdict.edited is not None:
            said |= {"updatedInput": verdict.edited, "additionalContext": verdict.reason}
        return {"hookSpecificOutput": said}


def _for_gemini(verdict: Verdict) -> Json:
    said: Json = {"decision": "allow" if verdict.allowed else "deny", "reason": verdict.reason}
    if verdict.edited is not None:
        said["hookSpecificOutput"] = {"hookEventName": "BeforeTool", "tool_input": verdict.edited}
        said["systemMessage"] = verdict.reason  # The model hears only that there was an edit.
    return said


CLIENTS = {
    "claude": Client("claude", "Claude Code", "PreToolUse", "settings.json"),
    "codex": Client("codex", "Codex", "PreToolUse", "hooks.json"),
    "gemini": Client("gemini", "Gemini CLI", "BeforeTool", "settings.json", timeout=50),
}
