"""Builds of this checkout, and virtual environments to install them in."""

import fcntl
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PINS = CHECKOUT / "requirements.txt"
SDK_PINS = CHECKOUT / "docs" / "openai-agents-sdk" / "requirements.txt"
(SDK,) = [each for each in SDK_PINS.read_text().split() if each.startswith("openai-agents==")]
LIBRARIES = Path(sysconfig.get_path("purelib"))
UV = (sys.executable, "-m", "uv")
# Files that a developer's checkout has, and that no build may hold.
LITTER = (".env", "signoff.db", "bot/.env", "store/test.db", "agents/__pycache__/stale.pyc")


def run(*command, **options):
    """Returns the output of a command, which must succeed. It gets no PYTHONPATH."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=900, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    """A virtual environment, made if need be. It can import what `base` holds."""

    def __init__(self, folder, base=None):
        self.bin = folder / "bin"
        self.python, self.signoff = self.bin / "python", self.bin / "signoff"
        if not self.bin.exists():
            run(sys.executable, "-m", "venv", "--without-pip", folder)
        (self.packages,) = folder.glob("lib/*/site-packages")
        if base:
            (self.packages / "base.pth").write_text(f"{base.packages}\n")

    def pip(self, verb, *arguments):
        run(*UV, "pip", verb, "--python", self.python, *arguments)
        return self

    def add(self, *requirements):
        """Installs these without their dependencies."""
        return self.pip("install", "--no-deps", *requirements)


@dataclass
class Built:
    repository: Path
    sdist: Path
    wheel: Path
    wheel_from_sdist: Path


def built(tmp_path_factory):
    """Returns a git repository of the checkout's files as they are now, and its builds."""

    def make(folder):
        copy = folder / "repository"
        listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
        for name in filter(None, listed.split("\0")):
            if os.path.lexists(CHECKOUT / name):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
        git = ("git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.com")
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy")
        for name in LITTER:
            (copy / name).parent.mkdir(exist_ok=True)
            (copy / name).touch()
        run(*UV, "build", "--wheel", "--out-dir", folder / "direct", copy)
        run(*UV, "build", "--out-dir", folder / "by-sdist", copy)

    folder = _once(tmp_path_factory, "built", make)
    patterns = ("repository", "by-sdist/*.tar.gz", "direct/*.whl", "by-sdist/*.whl")
    return Built(*(next(folder.glob(each)) for each in patterns))


def dependencies(tmp_path_factory):
    """Returns an environment with all that Signoff and the SDK need, but with neither of them."""
    wheel = built(tmp_path_factory).wheel

    def make(folder):
        # Resolved together, so this fails if their requirements conflict.
        environment = Environment(folder).pip("install", "-c", PINS, "-r", SDK_PINS, wheel)
        environment.pip("uninstall", "signoff", "openai-agents")

    return Environment(_once(tmp_path_factory, "dependencies", make))


def beside_the_sdk(tmp_path_factory):
    """Returns an environment with the OpenAI Agents SDK and the wheel."""
    base, wheel = dependencies(tmp_path_factory), built(tmp_path_factory).wheel

    def make(folder):
        Environment(folder, base).add(SDK).add(wheel)

    return Environment(_once(tmp_path_factory, "beside-the-sdk", make))


def without_the_sdk(tmp_path_factory):
    """Returns an environment with the libraries of the one that runs the tests, but for the SDK.

    The SDK has the first release's name for Signoff, and wins wherever it is installed.
    """

    def make(folder):
        packages = Environment(folder).packages
        for each in LIBRARIES.iterdir():
            is_sdk = each.name == "agents" or each.name.startswith("openai_agents-")
            if not is_sdk and each.suffix != ".pth":
                (packages / each.name).symlink_to(each)

    return Environment(_once(tmp_path_factory, "without-the-sdk", make))


def _once(tmp_path_factory, name, make):
    """Returns a folder that `make` fills once for the whole run, however many workers it has."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if os.getenv("PYTEST_XDIST_WORKER") else root) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            folder.with_suffix(".done").touch()
    return folder
