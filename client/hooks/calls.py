"""Reads a client's input as the call that rules are matched against, alike for every client."""

import getpass
import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

from signoff.client.errors import ClientError
from signoff.client.hooks.clients import Client, Json
from signoff.client.hooks.paths import named_files, spellings

_SHELLS = {
    "claude": ("Bash", "PowerShell", "Monitor"),
    "codex": ("Bash", "exec_command", "shell", "shell_command", "local_shell"),
    "gemini": ("run_shell_command",),
}
_FILE_TOOLS = {
    "claude": ("Write", "Edit", "MultiEdit", "NotebookEdit"),
    "codex": ("apply_patch",),
    "gemini": ("write_file", "replace"),
}
# These don't change what a command does, and a model rewords them when it tries again.
INCIDENTAL = {
    *("description", "justification", "timeout", "timeout_ms", "delay_ms"),
    *("yield_time_ms", "max_output_tokens"),
}
_OFF_BY_DEFAULT = {"run_in_background", "is_background", "dangerouslyDisableSandbox"}


class Call(NamedTuple):
    body: Json
    """For POST /v1/hooks/calls, but without the facts, which only a matched call needs."""
    tool_input: Json
    files: dict[str, Path]
    """The files that it changes, by the names that its input gives them."""
    is_remote: bool = False
    """Whether those files are on another machine."""


def read_call(client: Client, raw: bytes) -> Call:
    event = _read_event(client, raw)
    name, given = event["tool_name"], event["tool_input"]
    folder = Path(_text(event, "cwd")).absolute()
    match name, given.get("command"):
        case "shell" | "local_shell", ["apply_patch", str(patch)] if client.name == "codex":
            event.setdefault("workspace_cwd", str(folder))  # Earlier versions edit files so.
            folder /= _text(given, "workdir")
            name, given = "apply_patch", {"command": patch}
    tool, arguments, editable, files = name, dict(given), [], {}
    if client.name == "gemini":  # It offers this with every tool, to put calls in order.
        arguments.pop("wait_for_previous", None)
    if name in _SHELLS[client.name] and not (name == "Monitor" and "command" not in given):
        tool, arguments = "shell", _shell_arguments(arguments)
        editable = ["command"] if isinstance(given.get("command"), str) else []
        if client.name == "gemini":  # Its cwd is the project, wherever the command runs.
            folder = Path(os.path.normpath(folder / _text(given, "dir_path")))
    elif name in _FILE_TOOLS[client.name]:
        tool, files = "edit", named_files(client.name, name, given, folder)
        folder = _project(client, event) or folder
        arguments.pop("instruction", None)  # The facts have it in the one case where it counts.
        # The other file tools adjust the text that they are given, or search for its place.
        editable = ["content"] if name == "Write" else []
    elif mcp_name := _mcp_name(event):
        tool, editable = mcp_name, list(arguments)
    body = {
        "client": client.name,
        "session": _text(event, "session_id"),
        "folder": str(folder),
        "user": _user(),
        "tool": tool,
        "client_tool": name,
        "arguments": arguments,
        "paths": spellings(files.values()),
        "editable": editable,
        "facts": {},
    }
    return Call(body, given, files, event.get("tool_target_is_remote") is True)


def _read_event(client: Client, raw: bytes) -> Json:
    try:
        event = json.loads(raw)
    except (ValueError, RecursionError):
        problem = "isn't valid JSON" if raw.strip() else "is empty"
        raise ClientError(f"The hook's input {problem}.") from None
    match event:
        case {"hook_event_name": other} if other != client.event:
            raise ClientError(
                f"`signoff hook {client.name}` is for the {client.event} event of {client.title}, "
                f"and was run for {other!r:.60}. Check the client's settings."
            )
        case {"tool_name": str(name), "tool_input": dict()} if name:
            return dict(event)
    raise ClientError("The hook's input has no tool_name, or no tool_input that is an object.")


def _text(event: Json, key: str) -> str:
    if not isinstance(value := event.get(key) or "", str):
        raise ClientError(f"The hook's input has a {key} that isn't text.")
    return value


def _project(client: Client, event: Json) -> Path | None:
    """Where a rule's relative paths start, though the agent has moved to another folder."""
    claudes = os.environ.get("CLAUDE_PROJECT_DIR") if client.name == "claude" else None
    return Path(found) if (found := claudes or _text(event, "workspace_cwd")) else None


def _shell_arguments(given: Json) -> Json:
    match given.get("command", given.get("cmd")):
        case str(command):
            pass
        case list(words) if words and all(isinstance(word, str) for word in words):
            command = shlex.join(words)
        case _:
            raise ClientError("The hook's input has a shell call with no command.")
    return {"command": command} | {
        key: value
        for key, value in given.items()
        if key not in {"command", "cmd", *INCIDENTAL}
        and value is not None
        and not (key in _OFF_BY_DEFAULT and value is False)
    }


def _mcp_name(event: Json) -> str | None:
    match event:
        # Gemini's own mcp_SERVER_TOOL doesn't say where the server's name ends.
        case {"mcp_context": {"server_name": str(server), "tool_name": str(tool)}}:
            return f"mcp__{server}__{tool}"
        case {"tool_name": str(name)} if name.startswith("mcp__"):
            return name
    return None


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""
