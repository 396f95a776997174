"""The real `signoff` command, as a child process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.servers import eventually

SIGNOFF = Path(sys.executable).with_name("signoff")


def signoff(*arguments, environment=None, program=SIGNOFF, **options):
    """Run a command to its end."""
    return subprocess.run(
        [program, *arguments],
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )


class Process:
    """A command that keeps running. Leaving the `with` block kills it."""

    def __init__(self, *arguments, environment=None, program=SIGNOFF, cwd=None):
        self._log = tempfile.NamedTemporaryFile(prefix="signoff-log-")  # noqa: SIM115
        self.child = subprocess.Popen(
            [program, *arguments],
            env={**os.environ, **(environment or {})},
            stdout=self._log,
            stderr=subprocess.STDOUT,
            cwd=cwd,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for(self, text):
        eventually(lambda: text in self.output or self.child.poll() is not None, 90, repr(text))
        assert text in self.output, self.output
        return self

    def kill(self):
        self.child.kill()
        self.child.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._log.close()
