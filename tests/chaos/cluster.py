"""Two web processes behind a load balancer, two workers, and their servers, all on loopback.

PostgreSQL has a synchronous standby. One process of each role reaches it through PgBouncer, and the
other looks for the primary itself.
"""

import random
import signal
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from signoff.bot.sandbox.slack import Ack
from signoff.bot.sandbox.slack.delivery import post_signed
from tests.chaos.workload import script
from tests.deployment.rig import READY, Deployment
from tests.support.processes import Process, signoff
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
        company = str(Path(__file__).with_name("company.py"))
        super().__init__(
            folder, self._reply, SIGNOFF_AGENTS=company, SIGNOFF_CONCURRENCY="8", **settings
        )
        self.slack.transport = self._balance
        self.members = []
        self.crashes = []  # The logs of processes that were up, and died with nobody killing them.
        self.model_failures = []  # The model's next replies.
        self.last = threading.local()  # Where this thread's last request went.

    def boot(self):
        self.postgres = Postgres(durable=True)
        self.callback(self.postgres.remove)
        self.database_url = self.postgres.start().create_database()
        self.postgres.make_synchronous()  # Each standby copies the setting.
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
        self.members = [self._spawn(role, pooled) for role, pooled in MEMBERS]
        for member in self.members:
            member.process.wait_for(READY[member.role])

    def _url(self, pooled):
        if pooled:
            return self.pooler.url(self.database_url)
        hosts = "&".join(f"host=127.0.0.1:{each.port}" for each in self._servers)
        name = self.database_url.rpartition("/")[2]
        return f"postgres://postgres@/{name}?{hosts}&target_session_attrs=primary"

    def _spawn(self, role, pooled):
        port = free_port()
        self.environment |= {"PORT": str(port), "DATABASE_URL": self._url(pooled)}
        return Member(role, pooled, self.launch(role), port)

    def supervise(self):
        """Replace dead processes, as a platform would."""
        for index, member in enumerate(self.members):
            if member.process.child.poll() is not None:
                log = member.process.output
                if member.killed_at is None and READY[member.role] in log:
                    self.crashes.append(log)
                self.members[index] = self._spawn(member.role, member.pooled)

    def _audit(self, *arguments):
        environment = {**self.environment, "DATABASE_URL": self._url(pooled=False)}
        return signoff("audit", *arguments, environment=environment, cwd=self.folder)

    def digest(self):
        return eventually(lambda: self._audit("--digest").stdout.strip(), 120, "a digest")

    def unverified(self, digests):
        done = self._audit("--verify", *digests, self.digest())
        return (done.stdout + done.stderr).splitlines() if done.returncode else []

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
            self.last.inbox = self._new_inbox(payload)
        if web is None:
            return Ack(0)
        url = f"http://127.0.0.1:{web.port}/slack/events"
        return post_signed(url, self.slack.signing_secret, kind, payload)

    def _new_inbox(self, click):
        """One person makes many clicks at once, so each click's reply gets an address of its own.

        It is a reply's thread if that comes beside the card, and its reader if it comes by URL.
        """
        inbox = key = click["response_url"].rpartition("/")[2]
        if "thread_ts" in (place := click["container"]):
            inbox = place["thread_ts"] = self.slack.post(place["channel_id"], {"text": key}).ts
            # Slack shows an ephemeral reply only in a thread that has another.
            self.slack.post(place["channel_id"], {"text": key}, inbox)
        self.slack.response_urls[key].user = inbox
        return inbox

    def _reply(self, turn):
        try:
            return self.model_failures.pop()
        except IndexError:
            return script(turn)
