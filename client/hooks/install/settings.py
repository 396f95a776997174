"""`signoff hook CLIENT --install`: adds the hook to a client's settings, and keeps all else."""

import json
import os
import re
import shlex
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from signoff.client.errors import ClientError
from signoff.client.hooks.atomic_write import write_atomically
from signoff.client.hooks.clients import Client, Json
from signoff.client.hooks.install.json_text import Place, with_value, without_comments

_MARGIN = 30  # Seconds that the client waits beyond the hook's own deadline.
_VARIABLES = ("SIGNOFF_URL", "SIGNOFF_TOKEN")
_BOM = "\ufeff"
_ANY_TOOL = (None, "", "*", ".*")
# Codex and Gemini let a call run if the status is 2 but no reason is given. This is a command of
# its own because Codex uses the person's shell, which may be fish.
_OR_BLOCK = "|| /bin/sh -c 'echo The call was not run. >&2; exit 2'"
_NEXT_STEPS = {
    "claude": "Start a new session of Claude Code. /hooks lists the hook.",
    "codex": "Start Codex, trust this folder, and trust the hook in /hooks. Until then Codex skips "
    "it, and calls run unchecked. Trust it again whenever it changes.",
    "gemini": "Start a new session of Gemini CLI, and trust this folder if it asks. In a folder "
    "that isn't trusted, hooks are skipped.",
}


def install(client: Client, timeout: int, *, for_user: bool) -> list[str]:
    """Returns what to tell the person. Settings that it can't read are left as they are."""
    if os.name == "nt":
        raise ClientError("--install writes a command for a POSIX shell. On Windows, use WSL.")
    file = settings_file(client, for_user=for_user)
    try:
        before = _read(file)
        after = _with_hook(client, before, _entry(client, timeout))
        if after != before:
            _write(file, after)
    except OSError as error:
        raise ClientError(f"{file} can't be changed ({error.strerror}).") from None
    except (ValueError, RecursionError) as error:
        raise ClientError(f"{file} was left as it is. {_problem(error)}") from None
    done = "The hook is already in" if after == before else "Installed the hook in"
    return [f"{done} {file}.", *_left_to_do(client, _parse(client, after), for_user=for_user)]


def settings_file(client: Client, *, for_user: bool) -> Path:
    if not for_user:
        return Path.cwd() / f".{client.name}" / client.settings
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(client.name)
    if variable and (folder := os.environ.get(variable)):
        return Path(folder, client.settings)
    home = os.environ.get("GEMINI_CLI_HOME") if client.name == "gemini" else None
    return Path(home or Path.home(), f".{client.name}", client.settings)


def command_line(client: Client, timeout: int) -> str:
    """It needs no PATH, and imports nothing from the agent's folder, even through PYTHONPATH."""
    source = Path(sys.modules["signoff"].__path__[0]).parent
    search_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    python = [sys.executable, "-E", "-P"]
    if any(Path(each).resolve() == source.resolve() for each in search_path):
        python = ["/usr/bin/env", f"PYTHONPATH={source}", sys.executable, "-P"]
    hook = ["-m", "signoff", "hook", client.name, "--timeout", str(timeout)]
    return f"{shlex.join(python + hook)} {_OR_BLOCK}"


def _entry(client: Client, timeout: int) -> Json:
    entry = {"type": "command", "command": command_line(client, timeout)}
    if client.name != "gemini":
        return entry | {"timeout": timeout + _MARGIN}
    # Gemini can withhold variables from hooks, and always does in GitHub Actions. It fills these
    # in from its own environment when it reads the settings.
    passed = {name: f"${{{name}:-}}" for name in _VARIABLES}
    return entry | {"timeout": (timeout + _MARGIN) * 1000, "name": "signoff", "env": passed}


def _with_hook(client: Client, text: str, entry: Json) -> str:
    bom = _BOM if text.startswith(_BOM) and client.name == "claude" else ""  # The others refuse it.
    text = text.removeprefix(_BOM)
    if not (without_comments(text) if client.name == "gemini" else text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    settings = _parse(client, text)
    group = {"matcher": "*", "hooks": [entry]}
    if earlier := list(_own_entries(client, settings)):
        for place, old in earlier:
            if _does_more(old["command"]):
                raise ValueError(
                    "One of its hooks runs `signoff hook` along with other commands or variables, "
                    "which would be lost. Take `signoff hook` out of that one, and try again."
                )
            # In the background, a hook can't block.
            new = {key: value for key, value in old.items() if not key.startswith("async")} | entry
            if "env" in entry and isinstance(old.get("env"), dict):
                new["env"] = entry["env"] | old["env"]
            if new != old:
                text = with_value(text, place, new)
    elif settings.get("hooks") is None:
        text = with_value(text, ("hooks",), {client.event: [group]})
    elif (groups := settings["hooks"].get(client.event)) is None:
        text = with_value(text, ("hooks", client.event), [group])
    else:
        text = with_value(text, ("hooks", client.event, len(groups)), group)
    return bom + text


def _parse(client: Client, text: str) -> Json:
    text = text.removeprefix(_BOM)
    settings = json.loads(without_comments(text) if client.name == "gemini" else text)
    if not isinstance(settings, dict):
        raise ValueError("It must hold a JSON object.")
    if not isinstance(hooks := settings.get("hooks"), dict | None):
        raise ValueError('Its "hooks" must be an object.')
    if not isinstance((hooks or {}).get(client.event), list | None):
        raise ValueError(f'Its "{client.event}" must be an array.')
    return settings


def _own_entries(client: Client, settings: Json) -> Iterator[tuple[Place, Json]]:
    ours = re.compile(rf"""(^|[\s/'"])signoff['"]? hook {client.name}\b""")
    for number, group in enumerate((settings.get("hooks") or {}).get(client.event) or []):
        hooks = group.get("hooks") if isinstance(group, dict) else None
        for index, hook in enumerate(hooks if isinstance(hooks, list) else []):
            if isinstance(hook, dict) and ours.search(str(hook.get("command"))):
                yield ("hooks", client.event, number, "hooks", index), hook


def _does_more(command: str) -> bool:
    """Whether someone has added to the hook's command, apart from what to do when it fails."""
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", command).partition("||")[0]
    return "signoff" not in command.partition("||")[0] or bool(
        re.search(r"[;&|<>\n]|(^|\s)(?!PYTHONPATH=)\w+=", unquoted)
    )


def _read(file: Path) -> str:
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        return ""
    if b"\0" in content:
        raise UnicodeError
    return content.decode()


def _write(file: Path, text: str) -> None:
    file = Path(os.path.realpath(file))  # A link into someone's dotfiles stays a link.
    file.parent.mkdir(parents=True, exist_ok=True)
    file.open("a").close()  # Creates it with the usual mode, and fails if it is read-only.
    write_atomically(file, text.encode(), stat.S_IMODE(file.stat().st_mode))


def _problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"It isn't valid JSON at line {error.lineno}. Put that right, and try again."
    return "Save it as UTF-8, and try again." if isinstance(error, UnicodeError) else str(error)


def _left_to_do(client: Client, settings: Json, *, for_user: bool) -> Iterator[str]:
    yield (
        f"Set {' and '.join(_VARIABLES)} in the environment that starts {client.title}. "
        "The hook reads no .env, and without them it blocks every call."
    )
    yield _NEXT_STEPS[client.name]
    if _are_turned_off(settings):
        yield "These settings turn hooks off, or this one. Until that changes, nothing is checked."
    for place, _ in _own_entries(client, settings):
        if (matcher := settings["hooks"][client.event][place[2]].get("matcher")) not in _ANY_TOOL:
            yield f'Its matcher is "{matcher}", so no other tool is checked. For all, make it "*".'
    if not for_user:
        yield "The command names this machine's Python, so colleagues each run --install."
    other = settings_file(client, for_user=not for_user)
    with suppress(OSError, ValueError, RecursionError):
        is_another = other.resolve() != settings_file(client, for_user=for_user).resolve()
        if is_another and any(_own_entries(client, _parse(client, _read(other)))):
            yield f"The hook is also in {other}. Remove one, or a call may need approval twice."


def _are_turned_off(settings: Any) -> bool:
    match settings:
        case {"disableAllHooks": True} | {"hooksConfig": {"enabled": False}}:
            return True
        case {"hooksConfig": {"disabled": list(names)}}:
            return "signoff" in names
    return False
