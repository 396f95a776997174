"""Real `signoff web` and `signoff worker` processes, with their own database, Redis and Slack."""

import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.bench import company, releases, workload
from tests.bench.contenders import FIRST
from tests.bench.internals import Store
from tests.bench.probe import Probe
from tests.bench.slack import PATIENCE, Slack
from tests.bench.workload import require
from tests.deployment.rig import READY
from tests.support.processes import Process, signoff
from tests.support.servers import RedisServer, eventually, free_port


class Refund(NamedTuple):
    thread_id: str
    pid: int
    at: float


@contextmanager
def deploy(lab, *roles, release="signoff", log_sql=False, **settings):
    """With the default settings, apart from those given."""
    with ExitStack() as cleanup:
        deployment = Deployment(lab, cleanup, release, settings)
        if log_sql:
            database = deployment.store.sql.info.dbname
            lab.admin.execute(f"ALTER DATABASE {database} SET log_statement = 'all'")
        try:
            deployment.start(*roles)
            yield deployment
        except Exception:
            for role, process in deployment.processes:
                print(f"The end of a {role}'s log:\n{process.output[-2000:]}", file=sys.stderr)
            raise


class Deployment:
    def __init__(self, lab, cleanup, release, settings):
        self._cleanup, self._program = cleanup, releases.programs(release) / "signoff"
        self.folder = Path(tempfile.mkdtemp(dir=lab.folder))
        self.processes = []
        database_url, port = cleanup.enter_context(lab.database()), free_port()
        self.redis = RedisServer().start()
        cleanup.callback(self.redis.stop)
        self.slack = cleanup.enter_context(Slack())
        self.slack.request_url = f"http://127.0.0.1:{port}/slack/events"
        self._log = self.folder / "refunds"
        self._log.touch()
        self._environment = {
            "BENCH_REFUNDS": str(self._log),
            "DATABASE_URL": database_url,
            "OPENAI_BASE_URL": lab.model_url,
            "PORT": str(port),
            "REDIS_URL": self.redis.url,
            "SIGNOFF_AGENTS": company.__file__,
            "SIGNOFF_APPROVERS": workload.APPROVER,
            "SIGNOFF_MODEL": workload.MODEL,
            "SIGNOFF_REQUESTS_PER_HOUR": str(workload.NO_HOURLY_LIMIT),
            "SLACK_API_URL": self.slack.api_url,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
            **settings,
        }
        if release == FIRST:
            self.command("migrate")
        self.store = Probe(database_url) if release == FIRST else Store(database_url)
        cleanup.callback(self.store.close)

    def command(self, *arguments):
        """Run one to its end, and return what it printed."""
        where = {"environment": self._environment, "cwd": self.folder}
        done = signoff(*arguments, program=self._program, **where)
        require(done.returncode == 0, f"signoff {arguments[0]} failed: {done.stderr[-2000:]}")
        return done.stdout

    def start(self, *roles):
        for role in roles:
            environment = {**self._environment, "PGAPPNAME": role}
            process = Process(role, environment=environment, program=self._program, cwd=self.folder)
            self.processes.append((role, self._cleanup.enter_context(process)))
        for role, process in self.processes:
            process.wait_for(READY[role])

    def stop(self):
        while self.processes:
            self.processes.pop()[1].kill()

    def pids(self, *roles):
        return [each.child.pid for role, each in self.processes if not roles or role in roles]

    def cycle(self):
        thread_id = self.slack.ask()
        self.slack.approve(thread_id)
        self.slack.answer(thread_id)

    def wait_until_sent(self):
        eventually(lambda: not self.store.owed(), PATIENCE, "the outbox to empty")

    def wait_until_settled(self, apart_from=frozenset()):
        """Until the processes have done all the background work that they owe."""
        deadline = time.monotonic() + PATIENCE
        while self.store.owed() or self.store.backlogs() - apart_from:
            require(time.monotonic() < deadline, "The background work never caught up.")
            time.sleep(0.5)  # Seldom, since PostgreSQL's CPU is counted.

    def refunds(self):
        lines = map(str.split, self._log.read_text().splitlines())
        return [Refund(thread_id, int(pid), float(at)) for thread_id, pid, at in lines]

    def check(self, thread_ids, rejected=0):
        """These threads, and no others, made one refund each. They and the rejected are done."""
        refunded = sorted(each.thread_id for each in self.refunds())
        complaint = f"{len(thread_ids)} approvals led to {len(refunded)} refunds, or to others."
        require(refunded == sorted(thread_ids), complaint)
        require(self.store.count("done") == len(thread_ids) + rejected, "Not every thread is done.")
        require(not self.slack.refusals, f"Slack refused: {self.slack.refusals[:3]}")
