"""The servers that every measure shares, and the way to run a contender against them."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psycopg

from signoff.bot.config.settings import Settings
from tests.bench import model_server, peers, releases, sql_log
from tests.bench.contenders import FIRST
from tests.bench.workload import require
from tests.support.processes import Process
from tests.support.servers import Postgres, free_port

# The checkout goes last on the path, so that its `agents` doesn't hide the OpenAI SDK's.
_TRIAL = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from tests.bench import trials; trials.main(sys.argv[2])"
)


class _Postgres(Postgres):
    """Durable, as it comes: every commit of every contender waits for the disk."""

    def __init__(self):
        super().__init__(durable=True)
        self._options += " -c track_commit_timestamp=on -c max_connections=200"
        self._options += f" -c log_line_prefix='{sql_log.PREFIX}' -c log_parameter_max_length=0"
        self.log = self._folder / "log"

    @property
    def pid(self):
        return int((self._data / "postmaster.pid").read_text().split()[0])


@contextmanager
def model():
    port, program = free_port(), {"program": sys.executable, "cwd": peers.ROOT}
    with Process("-m", model_server.__name__, str(port), **program) as process:
        process.wait_for(model_server.READY)
        yield f"http://127.0.0.1:{port}/v1"


class Lab(ExitStack):
    """Leaving it stops the servers and removes their files."""

    def open(self):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers stop.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Slack is meant to be busy.
        for name in (*Settings.model_fields, "pythonpath"):  # The developer's own.
            os.environ.pop(name.upper(), None)
        os.environ.update(peers.NO_TELEMETRY, no_proxy="127.0.0.1", NO_PROXY="127.0.0.1")
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="signoff-bench-")))
        self.model_url = self.enter_context(model())
        self.postgres = _Postgres()
        self.callback(self.postgres.remove)
        self.postgres.start()
        self.admin = self.enter_context(
            psycopg.connect(self.postgres.url("postgres"), autocommit=True)
        )

    @contextmanager
    def database(self):
        """Dropped afterwards, so that nobody is charged for vacuuming another's."""
        url = self.postgres.create_database()
        try:
            yield url.replace("postgres://", "postgresql://")
        finally:
            self.admin.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def trial(self, name, trial, **options):
        """Runs `trial`, which is "module:function", for one contender."""
        is_ours = name in ("signoff", FIRST)
        python = releases.programs(name) / "python" if is_ours else peers.python()
        result = self.folder / "result.json"
        result.unlink(missing_ok=True)
        with self.database() as url:
            order = json.dumps([name, trial, url, self.model_url, options, str(result)])
            done = subprocess.run(
                [python, "-c", _TRIAL, peers.ROOT, order],
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=900,
            )
        require(done.returncode == 0, f"The {trial} trial of {name} failed.\n{done.stderr[-3000:]}")
        return json.loads(result.read_text())

    def peak_in_flight(self):
        """Of slow model calls, since this was last asked."""
        with build_opener(ProxyHandler({})).open(self.model_url, timeout=30) as reply:
            return json.load(reply)["peak"]
