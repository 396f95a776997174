"""The two releases that are measured: this checkout, and the first, taken from git's history.

The first gets a Python environment that holds only its source and borrows this one's libraries.
"""

import compileall
import shutil
import subprocess
import sys
import sysconfig
import venv
from functools import cache
from pathlib import Path

import sqlalchemy

from tests.bench.contenders import FIRST
from tests.bench.peers import ROOT

_FOLDER = ROOT / ".venv" / FIRST
_PACKAGES = ("agents", "bot", "jobs", "store")
_LIBRARIES = Path(sqlalchemy.__file__).parents[1]
_MISSING = (
    f"This checkout's history lacks {FIRST}, the first release. Get it with "
    "`git fetch --unshallow`, or leave it out with --peers."
)


def chosen(options):
    return ["signoff", *[FIRST] * (FIRST in options.peers)]


@cache
def programs(release):
    """The folder with its `python` and `signoff`. It is compiled, as installing would leave it."""
    if release != FIRST:
        _compile(ROOT / each for each in (*_PACKAGES, "client", "src"))
        return Path(sys.executable).parent
    stamp, wanted = _FOLDER / "installed", f"{sys.version}\n{_LIBRARIES}"
    if not stamp.exists() or stamp.read_text() != wanted:
        _install_first()
        stamp.write_text(wanted)
    return _FOLDER / "bin"


def _install_first():
    command = ["git", "archive", FIRST, *_PACKAGES]
    archive = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True)
    if not archive or archive.returncode:
        sys.exit(_MISSING)
    venv.create(_FOLDER, clear=True, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": _FOLDER}))
    subprocess.run(["tar", "-x", "-C", site], input=archive.stdout, check=True)
    # Python reads no .pth files in a folder that one names, so today's source stays out.
    (site / "libraries.pth").write_text(f"{_LIBRARIES}\n")
    (site / "signoff.py").write_text("from agents import *\n")  # For the same agents' files.
    script = _FOLDER / "bin" / "signoff"
    script.write_text(f"#!{script.with_name('python')}\nfrom bot.cli import main\nmain()\n")
    script.chmod(0o755)
    _compile([site])


def _compile(folders):
    for folder in folders:
        compileall.compile_dir(folder, quiet=2)
