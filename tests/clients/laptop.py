"""A developer's machine: Signoff in an environment of its own, a token, and a repository."""

import os
import sysconfig
import venv
from pathlib import Path

import signoff

_SCRIPT = "#!{python}\nfrom signoff.bot.cli import main\nmain()\n"


class Install:
    """The code under test in a virtual environment, which a test may break or remove."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.program = folder, folder / "bin/signoff"
        self.program.write_text(_SCRIPT.format(python=folder / "bin/python"))
        self.program.chmod(0o755)
        (packages,) = folder.glob("lib/*/site-packages")
        self.packages = packages / "signoff.pth"
        self.packages.write_text(
            f"{Path(signoff.__file__).parents[1]}\n{sysconfig.get_path('purelib')}\n"
        )

    def give_to(self, agent, variables):
        path = f"{self.program.parent}{os.pathsep}{agent.environment['PATH']}"
        agent.environment |= {**variables, "PATH": path}


class Repository:
    """The folder `app` in the agent's project, with a commit that its remote doesn't have."""

    def __init__(self, agent):
        self._agent = agent
        self._remote, self._log = agent.home / "remote.git", agent.home / "pushes"
        self._log.touch()
        # A second push has nothing to send and runs no hook of git's, so connections are counted.
        counting = f"echo push >> {self._log}; git-receive-pack"
        agent.type(f"""
            git init -q --bare {self._remote}
            git init -q -b main app && cd app
            git -c user.name=Riley -c user.email=riley@example.com commit -qm First --allow-empty
            git remote add origin {self._remote}
            git config push.default current
            git config remote.origin.receivepack '{counting}'
        """)

    @property
    def pushes(self):
        return len(self._log.read_text().splitlines())

    @property
    def remote_branches(self):
        listing = f"git -C {self._remote} branch --format='%(refname:short)'"
        return self._agent.type(listing).split()
