"""A caller of the hooks' routes, and the rules that it is held to."""

from tests.support.api import call, new_token
from tests.support.world import FRANKIE, MORGAN, RILEY


def hook(glob, approval="true"):
    return f'[[hooks]]\ntool = "shell"\nmatches.command = "{glob}"\napproval = {approval}\n'


def gate(approver, *more):
    return "{ " + ", ".join([f'approvers = "{approver}"', *more]) + " }"


PUSH, PUBLISH = hook("git push*", gate(MORGAN)), hook("npm publish*", gate(FRANKIE))


def shell(command="git push", **more):
    return {
        "client": "claude",
        "session": "first",
        "folder": "/home/riley/app",
        "user": "riley",
        "tool": "shell",
        "client_tool": "Bash",
        "arguments": {"command": command},
        "editable": ["command"],
        **more,
    }


class Laptop:
    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self.token = self.new_token("laptop")

    def new_token(self, name, **limits):
        limits = {"channels": ["C0GENERAL"], "requesters": [RILEY], **limits}
        return new_token(self.world, "hooks", name=name, **limits)

    def settings(self, *rules, python=None):
        (file := self.folder / "rules.toml").write_text("\n".join(rules))
        if python is None:
            return {"SIGNOFF_AGENTS": str(file)}
        module = self.folder / f"{self.folder.name}_{len(list(self.folder.glob('*.py')))}.py"
        module.write_text(f"from signoff import Approval\n{python}\n")
        return {"SIGNOFF_AGENTS": str(module), "SIGNOFF_HOOKS": str(file)}

    def deploy(self, *rules, python=None):
        self.world.deploy(**self.settings(*rules, python=python))
        return self

    def send(self, method, path, body=None, token=None):
        return call(self.world, method, f"/hooks{path}", body, token=token or self.token)

    def post(self, command="git push", token=None, **more):
        return self.send("POST", "/calls", shell(command, **more), token)

    def ask(self, command="git push", **more):
        reply = self.post(command, **more)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def read(self, id):
        return self.send("GET", f"/calls/{id}").json()

    def status(self, id):
        return self.read(id)["status"]

    def collect(self, id, claim="mine", token=None):
        return self.send("POST", f"/calls/{id}/collect", {"claim": claim}, token)
