"""Two web processes behind a load balancer, two workers, and their servers, all on loopback.

PostgreSQL has a synchronous standby. One process of each role reaches it through PgBouncer, and the
other looks for the primary itself.
"""

import json
import random
import signal
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_bytes

from signoff.agents.examples import effects
from signoff.bot.sandbox.slack import Ack
from signoff.bot.sandbox.slack.delivery import post_signed
from tests.chaos.slack import Slack
from tests.chaos.workload import script
from tests.deployment.rig import READY, Deployment
from tests.support.processes import Process
from tests.support.servers import PgBouncer, Postgres, RedisServer, eventually, free_port

MEMBERS = [(role, pooled) for role in ("web", "worker") for pooled in (True, False)]


@dataclass
class Member:
    role: str
    pooled: bool
    process: Process
    port: int
    frozen: bool = False
    killed_at: float | None = None
    _started: bool = False

    @property
    def ready(self):
        self._started = self._started or READY[self.role] in self.process.output
        return self._started and self.process.child.poll() is None

    def kill(self):
        self.killed_at = time.monotonic()
        self.process.kill()

    def freeze(self, frozen):
        self.frozen = frozen
        self.process.child.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)


class Cluster(Deployment):
    def __init__(self, folder, **settings):
        super().__init__(
            folder,
            self._reply,
            Slack,
            SIGNOFF_AGENTS=str(Path(__file__).with_name("company.py")),
            SIGNOFF_HOOKS=str(Path(__file__).with_name("hooks.toml")),
            SIGNOFF_ENCRYPTION_KEY=b64encode(token_bytes(32)).decode(),
            SIGNOFF_CONCURRENCY="8",
            SIGNOFF_REQUESTS_PER_HOUR="1000000",
            **settings,
        )
        self.slack.transport = self._balance
        self.members = []
        self.crashes = []  # The logs of processes that were up, and died with nobody killing them.
        self.model_failures = []  # The model's next replies.
        self.last = threading.local()  # Where this thread's last request went.
        self._effects, self._effects_lock = [], threading.Lock()
        (folder / effects.FILE).touch()
        self._effects_file = self.enter_context((folder / effects.FILE).open("rb"))

    def boot(self):
        self.postgres = Postgres(durable=True)
        self.callback(self.postgres.remove)
        self.database_url = self.postgres.start().create_database()
        # Each standby copies the settings. One that is cut off needs the log that it missed.
        self.postgres.sql("ALTER SYSTEM SET wal_keep_size = '128MB'")
        self.postgres.make_synchronous()
        self.standby = Postgres(durable=True, standby_of=self.postgres)
        self.callback(self.standby.remove)
        self._servers = self.postgres, self.standby.start()  # A failover swaps their roles.
        self.pooler = PgBouncer(self.postgres)
        self.callback(self.pooler.remove)
        self.pooler.start()
        self.redis = RedisServer().start()
        self.callback(self.redis.stop)
        self.environment["DATABASE_URL"] = self._url(pooled=True)
        self.environment["REDIS_URL"] = self.redis.url
        self.run("migrate")
        self.members = [self._spawn(role, pooled, free_port()) for role, pooled in MEMBERS]
        for member in self.members:
            member.process.wait_for(READY[member.role])

    @property
    def urls(self):
        """Of the web processes. A client of the API picks one, and each keeps its port."""
        return [f"http://127.0.0.1:{each.port}" for each in self.members if each.role == "web"]

    def _url(self, pooled):
        if pooled:
            return self.pooler.url(self.database_url)
        hosts = "&".join(f"host=127.0.0.1:{each.port}" for each in self._servers)
        name = self.database_url.rpartition("/")[2]
        return f"postgres://postgres@/{name}?{hosts}&target_session_attrs=primary"

    def _spawn(self, role, pooled, port):
        self.environment |= {"PORT": str(port), "DATABASE_URL": self._url(pooled)}
        return Member(role, pooled, self.launch(role), port)

    def supervise(self):
        """Replace dead processes, as a platform would."""
        for index, member in enumerate(self.members):
            if member.process.child.poll() is not None:
                log = member.process.output
                if member.killed_at is None and READY[member.role] in log:
                    self.crashes.append(log)
                self.members[index] = self._spawn(member.role, member.pooled, member.port)

    def effects(self):
        """All so far. The list is shared, and only what is new is read."""
        with self._effects_lock:
            lines, _, unfinished = self._effects_file.read().rpartition(b"\n")
            self._effects_file.seek(-len(unfinished), 1)
            self._effects += map(json.loads, lines.splitlines())
            return self._effects

    def save(self):
        """Put the logs in the folder, with the database and its key."""
        for number, process in enumerate(self.processes):
            name = f"{number}-{process.child.args[1]}-{process.child.pid}.log"
            (self.folder / name).write_text(process.output)
        (self.folder / "encryption-key").write_text(self.environment["SIGNOFF_ENCRYPTION_KEY"])
        with suppress(subprocess.SubprocessError):  # A fault may have left it down.
            url = self.postgres.url(self.database_url.rpartition("/")[2])
            dump = self.postgres.run("pg_dump", "-Fc", url, timeout=600)
            (self.folder / "database.dump").write_bytes(dump.stdout)

    def _audit(self, *arguments):
        environment = {**self.environment, "DATABASE_URL": self._url(pooled=False)}
        with Process("audit", *arguments, environment=environment, cwd=self.folder) as audit:
            return audit.child.wait(1800), audit.output

    def digest(self):
        def made():
            failed, output = self._audit("--digest")
            return not failed and output

        return eventually(made, 120, "a digest")

    def unverified(self, digests):
        failed, output = self._audit("--verify", *digests, self.digest())
        return [f"It exited with {failed}.", *output.splitlines()] if failed else []

    def running(self, role):
        def found():
            return [m for m in self.members if m.role == role and m.ready and not m.frozen]

        return eventually(found, 120, f"a {role} process")

    def _balance(self, kind, payload):
        """A frozen process still gets its share: it accepts connections."""
        webs = [each for each in self.members if each.role == "web" and each.ready]
        web = random.choice(webs) if webs else None
        self.last.web = web
        if kind == "interactive" and "response_url" in payload:
            self.last.inbox = self.slack.new_inbox(payload)
        if web is None:
            return Ack(0)
        url = f"http://127.0.0.1:{web.port}/slack/events"
        return post_signed(url, self.slack.signing_secret, kind, payload)

    def _reply(self, turn):
        try:
            return self.model_failures.pop()
        except IndexError:
            return script(turn)
