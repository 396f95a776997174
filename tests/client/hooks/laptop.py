"""Someone's machine, which runs the installed command line through `sh`, as a client does."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from signoff.client.hooks.clients import CLIENTS
from signoff.client.hooks.install.settings import command_line
from tests.support.servers import eventually

SHELLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"}
RULES = """
[[hooks]]
tool = "shell"
matches.command = "git push*"
approval = true

[[hooks]]
tool = "edit"
matches.path = "deploy/*"
approval = true

[[hooks]]
tool = "mcp__issue_tracker__close*"
approval = true
"""


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def has_no_opinion(self):
        return self == (0, "", "")

    @property
    def block(self):
        """The reason. Codex and Gemini let the call run without one."""
        assert self.status == 2, self
        assert self.err.strip()
        assert "allow" not in self.out
        assert "Traceback" not in self.err
        return self.err

    @property
    def output(self):
        assert (self.status, self.err) == (0, ""), self
        return json.loads(self.out) if self.out else None

    @property
    def allows(self):
        """As Claude Code reads it."""
        return self.output["hookSpecificOutput"]["permissionDecision"] == "allow"


class Laptop(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.project, self.home = folder / "my project", folder / "home"
        (self.project / "deploy").mkdir(parents=True)
        self.home.mkdir()
        self.environment = {"HOME": str(self.home), "USER": "riley", "PATH": "/nowhere"}

    def connect(self, url, token="a-token"):
        self.environment |= {"SIGNOFF_URL": url, "SIGNOFF_TOKEN": token}
        return self

    @property
    def saved_rules(self):
        (file,) = (self.home / ".cache/signoff").iterdir()
        return file

    def event(self, tool, given, client="claude", **more):
        common = {"session_id": "first", "cwd": str(self.project)}
        call = {"hook_event_name": CLIENTS[client].event, "tool_name": tool, "tool_input": given}
        return common | call | more

    def shell(self, command="git push", client="claude", **more):
        return self.event(SHELLS[client], {"command": command, **more}, client)

    def start(self, event, client="claude", *, timeout=60, line=None, **streams):
        """`event` may be bytes, or None to leave the input open."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = subprocess.Popen(
            ["/bin/sh", "-c", line or command_line(CLIENTS[client], timeout)],
            env=self.environment,
            cwd=self.project,
            start_new_session=True,
            **pipes | streams,
        )
        self.enter_context(child)
        self.callback(_kill_group, child)
        if event is not None:
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(event if isinstance(event, bytes) else json.dumps(event).encode())
        return child

    def run(self, event, client="claude", **options):
        return finish(self.start(event, client, **options))


def finish(child):
    out, err = (each.read().decode() if each else "" for each in (child.stdout, child.stderr))
    return Ended(child.wait(), out, err)


def python_of(shell):
    """The id of the hook's own process."""
    children = Path(f"/proc/{shell.pid}/task/{shell.pid}/children")
    return int(eventually(children.read_text))


def card_of(world, child):
    """The one open card, once the hook has asked for it."""

    def posted():
        assert child.poll() is None, finish(child)
        world.settle()
        return world.cards()

    eventually(posted, what="the card")
    return world.card


def _kill_group(child):
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGKILL)
