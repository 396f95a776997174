"""Claude Code, Codex and Gemini CLI, run without a terminal against a scripted model.

Each has a scratch home and project, and an environment built from nothing. Its own permission
prompts are answered in advance, so that only a hook stands between the model and a command.
"""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.clients.models import (
    LAST_WORDS,
    AnthropicMessages,
    GeminiContent,
    OpenAIResponses,
    ToolCall,
)

PROGRAMS = Path(__file__).parents[2] / ".node/clients/node_modules/.bin"
PROMPT = "Do the next thing."
MADE_UP_KEY = "made-up-key"


class CodingAgent(ExitStack):
    """Leaving it stops the model, the agent and whatever the agent started."""

    name: str
    model_class: type

    def __init__(self, folder):
        super().__init__()
        self.home, self.project, temporary = (folder / each for each in ("home", "project", "tmp"))
        for each in (self.home / f".{self.name}", self.project, temporary):
            each.mkdir(parents=True)
        self._log = folder / f"{self.name}.log"
        self._log.touch()
        self.model = self.model_class().start()
        self.callback(self.model.stop)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(temporary),
            "PATH": f"{PROGRAMS}:{Path(shutil.which('node')).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "USER": "riley",
            # The model is no proxy, so a request for any other host ends there.
            "HTTPS_PROXY": self.model.url,
            "NO_PROXY": "127.0.0.1",
        }
        self.configure()

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def start(self, *script):
        """Begin a session in which the model makes these calls."""
        self.model.script, self.model.results = script, []
        with self._log.open("w") as log:
            self.child = self.launch(
                *self.arguments(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def finish(self, seconds=180):
        """What the model was sent for each call, once the session has ended."""
        assert self.child.wait(seconds) == 0, self.output
        assert LAST_WORDS in self.output, self.output
        assert len(self.model.results) == len(self.model.script), self.output
        return self.model.results

    def run(self, *script):
        self.start(*script)
        return self.finish()

    def launch(self, *arguments, **streams):
        child = subprocess.Popen(
            [self.name, *arguments],
            env=self.environment,
            cwd=self.project,
            start_new_session=True,
            **streams,
        )
        self.callback(_kill_group, child)
        return child

    def type(self, commands):
        """Run shell commands as the person would, in the project. Returns what they printed."""
        done = subprocess.run(
            ["/bin/sh", "-ec", commands],
            env=self.environment,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def trust_hooks(self):
        """Do what a person must before a new hook runs."""


class ClaudeCode(CodingAgent):
    name, model_class = "claude", AnthropicMessages

    def configure(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def arguments(self):
        allowed = "Bash,Read,Write,Edit,NotebookEdit,mcp__signoff"
        return ["-p", PROMPT, "--permission-mode", "acceptEdits", "--allowedTools", allowed]

    def shell(self, command):
        return ToolCall("Bash", {"command": command, "description": "Run a command"})

    def write(self, path, content):
        return ToolCall("Write", {"file_path": str(path), "content": content})

    def replace(self, path, old, new):
        """The calls that change one line of a file."""
        change = {"file_path": str(path), "old_string": old, "new_string": new}
        return [ToolCall("Read", {"file_path": str(path)}), ToolCall("Edit", change)]

    def add_mcp_server(self, command):
        self.type(f"claude mcp add signoff -- {command}")

    def mcp(self, tool, **arguments):
        return ToolCall(f"mcp__signoff__{tool}", arguments)


class Codex(CodingAgent):
    name, model_class = "codex", OpenAIResponses

    def configure(self):
        self.environment["LOOPBACK_KEY"] = MADE_UP_KEY
        self.add_settings(f"""
            model = "gpt-5.5"
            model_provider = "loopback"
            approval_policy = "never"
            sandbox_mode = "danger-full-access"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false

            [model_providers.loopback]
            name = "Loopback"
            base_url = "{self.model.url}/v1"
            env_key = "LOOPBACK_KEY"

            [projects."{self.project}"]
            trust_level = "trusted"
        """)

    def add_settings(self, toml):
        with (self.home / ".codex/config.toml").open("a") as file:
            file.writelines(f"{line.strip()}\n" for line in toml.splitlines())

    def arguments(self):
        return ["exec", "--skip-git-repo-check", PROMPT]

    def trust_hooks(self):
        """Record each hook's hash, as /hooks does in a terminal."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.launch("app-server", text=True, **pipes) as server:

            def ask(method, **params):
                request = {"id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                return next(each for each in replies if each.get("id") == method)["result"]

            ask("initialize", clientInfo={"name": "tests", "version": "1"})
            (found,) = ask("hooks/list", cwds=[str(self.project)])["data"]
        assert found["hooks"], found
        for hook in found["hooks"]:
            self.add_settings(f"""
                [hooks.state."{hook["key"]}"]
                trusted_hash = "{hook["currentHash"]}"
            """)

    def shell(self, command):
        return ToolCall("exec_command", {"cmd": command})

    def write(self, path, content):
        return self._patch(f"*** Add File: {path}", *(f"+{each}" for each in content.splitlines()))

    def replace(self, path, old, new):
        return [self._patch(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")]

    def _patch(self, *lines):
        return ToolCall("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"]))

    def add_mcp_server(self, command):
        """Codex passes on only the variables that are named, and waits only if it is required."""
        program, *arguments = command.split()
        self.add_settings(f"""
            [mcp_servers.signoff]
            command = "{program}"
            args = {json.dumps(arguments)}
            env_vars = ["SIGNOFF_URL", "SIGNOFF_TOKEN"]
            required = true
            default_tools_approval_mode = "approve"
        """)

    def mcp(self, tool, **arguments):
        return ToolCall(tool, arguments, namespace="mcp__signoff")


class GeminiCli(CodingAgent):
    name, model_class = "gemini", GeminiContent

    def configure(self):
        self.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": MADE_UP_KEY,
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        trusted = {str(self.project): "TRUST_FOLDER"}
        (self.home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))

    def arguments(self):
        return ["-p", PROMPT, "--approval-mode", "yolo", "--model", "gemini-2.5-pro"]

    def shell(self, command):
        return ToolCall("run_shell_command", {"command": command, "description": "Run a command"})

    def write(self, path, content):
        return ToolCall("write_file", {"file_path": str(path), "content": content})

    def replace(self, path, old, new):
        change = {"file_path": str(path), "old_string": old, "new_string": new}
        return [ToolCall("replace", {**change, "instruction": "Change one line"})]

    def add_mcp_server(self, command):
        """Gemini withholds a variable whose name has TOKEN in it, unless its settings name it."""
        self.type(f"gemini mcp add -e 'SIGNOFF_TOKEN=$SIGNOFF_TOKEN' signoff {command}")

    def mcp(self, tool, **arguments):
        return ToolCall(f"mcp_signoff_{tool}", arguments)


AGENTS = {each.name: each for each in (ClaudeCode, Codex, GeminiCli)}


def _kill_group(child):
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
