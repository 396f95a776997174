"""Calls of coding agents and MCP clients, sent straight to the routes."""

from pathlib import Path

from tests.support.api import call, new_token
from tests.support.scripts import plays
from tests.support.world import RILEY

FOLDER = "/home/riley/app"
_CALLER = {"session": "first", "folder": FOLDER, "user": "riley"}


def deploy(world, *agents, approval="true", **settings):
    """With a rule for every command and edit. `approval` is its TOML."""
    rules = Path("hooks.toml")
    rules.write_text(f'[[hooks]]\ntool = ["shell", "edit"]\napproval = {approval}\n')
    return world.deploy(*agents, script=plays(), SIGNOFF_HOOKS=str(rules), **settings)


class Laptop:
    """Someone's machine, with a token of its own. Each call returns its thread's id."""

    def __init__(self, world, name="laptop", *, token=None, **limits):
        self.world = world
        limits = {"channels": ["C0GENERAL"], "requesters": [RILEY], **limits}
        self.token = token or new_token(world, "hooks", "mcp", "approvals", name=name, **limits)

    def post(self, path, body=None, **options):
        reply = call(self.world, "POST", path, body, token=self.token, **options)
        assert reply.ok, reply.text
        return reply.json()

    def shell(self, command="git push", **more):
        body = {"tool": "shell", "client_tool": "Bash", "arguments": {"command": command}}
        return self._hook({**body, "editable": ["command"], **more})

    def write(self, name, before, after, **more):
        path, diff = f"{FOLDER}/{name}", {"diff": {"before": before, "after": after}}
        body = {"tool": "edit", "client_tool": "Write", "paths": [path], "editable": ["content"]}
        arguments, facts = {"file_path": path, "content": after}, {f"Change to {name}": diff}
        return self._hook({**body, "arguments": arguments, "facts": facts, **more})

    def _hook(self, body):
        return self.post("/hooks/calls", {"client": "claude", **_CALLER, **body})["id"]

    def mcp(self, agent, tool, **arguments):
        body = {"agent": agent, "tool": tool, "arguments": arguments}
        return self.post("/mcp/calls", {**body, "client": "Zed", **_CALLER})["id"]

    def collect(self, way, thread_id):
        return self.post(f"/{way}/calls/{thread_id}/collect", {"claim": "mine"})
