"""What goes wrong. A freeze goes on in the background, so other faults overlap with it."""

import signal
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from functools import partial

from signoff.testing import Raw


def _victim(cluster, role, random):
    """Of workers, by preference one that has just caused an effect and is still in the tool."""
    candidates = cluster.running(role)
    if role == "worker" and random.random() < 0.7:
        seen, deadline = len(cluster.effects()), time.monotonic() + 2
        while len(effects := cluster.effects()) == seen and time.monotonic() < deadline:
            time.sleep(0.03)
        busy = {effect["pid"] for effect in effects[seen:]}
        candidates = [each for each in candidates if each.process.child.pid in busy] or candidates
    return random.choice(candidates)


def kill(role, cluster, random):
    _victim(cluster, role, random).kill()


def freeze(role, cluster, random):
    victim = _victim(cluster, role, random)
    victim.freeze(True)
    thaw = threading.Timer(random.uniform(1, 6), victim.freeze, [False])  # The lease is 2 s.
    thaw.daemon = True
    thaw.start()


def flush_redis(cluster, random):
    cluster.redis.client.flushall()


def restart_redis(cluster, random):
    cluster.redis.stop()
    time.sleep(random.uniform(0, 2))
    cluster.redis.start()


def restart_postgres(cluster, random):
    cluster.postgres.stop(random.choice(["immediate", "fast"]))
    time.sleep(random.uniform(0, 2))
    cluster.postgres.start()


def freeze_postgres(cluster, random):
    with cluster.postgres.frozen():
        time.sleep(random.uniform(1, 6))


def make_read_only(cluster, random):
    cluster.postgres.set_read_only(cluster.database_url, True)
    time.sleep(random.uniform(1, 4))
    cluster.postgres.set_read_only(cluster.database_url, False)


def fail_over(cluster, random):
    """The pooler finds the standby before its promotion. Commits then wait for a new standby."""
    old, new = cluster.postgres, cluster.standby
    old.wait_for_standby()  # After a restart it may show commits that no standby has confirmed.
    old.stop()
    cluster.pooler.point_at(new)
    time.sleep(random.uniform(1, 3))
    new.promote()
    cluster.postgres, cluster.standby = new, old
    old.follow(new)
    old.start()


def stop_pooler(how, cluster, random):
    cluster.pooler.stop(how)
    time.sleep(random.uniform(0, 2))
    cluster.pooler.start()


def spoil_slack(cluster, random, **how):
    for method in ("chat.postMessage", "chat.update"):
        cluster.slack.fail(method, times=random.randint(1, 5), **how)


def spoil_model(statuses, cluster, random):
    for _ in range(random.randint(1, 4)):
        body = {"error": {"message": "A fault.", "type": "server_error"}}
        cluster.model_failures.append(Raw(body, random.choice(statuses), {"Retry-After": "1"}))


FAULTS = {
    "SIGKILL worker": partial(kill, "worker"),
    "SIGKILL web": partial(kill, "web"),
    "SIGSTOP worker": partial(freeze, "worker"),
    "SIGSTOP web": partial(freeze, "web"),
    "Redis flush": flush_redis,
    "Redis restart": restart_redis,
    "PostgreSQL restart": restart_postgres,
    "PostgreSQL freeze": freeze_postgres,
    "PostgreSQL read-only": make_read_only,
    "PostgreSQL failover": fail_over,
    "PgBouncer restart": partial(stop_pooler, signal.SIGTERM),
    "SIGKILL PgBouncer": partial(stop_pooler, signal.SIGKILL),
    "Slack 429": partial(spoil_slack, retry_after=1),
    "Slack 5xx": partial(spoil_slack, status=503),
    "Slack dropped reply": partial(spoil_slack, drop_reply=True),
    "model outage": partial(spoil_model, [429, 500, 503]),
    "model refusal": partial(spoil_model, [400]),  # Fails the thread, for an admin to retry.
}
_ROUND = [*FAULTS, "SIGKILL worker", "SIGKILL worker", "SIGSTOP worker"]


class Saboteur:
    """Deals the faults in shuffled rounds, so that a short run has every kind too."""

    def __init__(self, cluster, count, random):
        self._cluster, self._random = cluster, random
        rounds = [random.sample(_ROUND, len(_ROUND)) for _ in range(count // len(_ROUND) + 1)]
        self._plan = [name for each in rounds for name in each][:count]
        self.dealt = Counter()
        self.log = []  # When each began: by the judge's clock, and by that of the logs.

    def strike(self):
        name = self._plan[self.dealt.total()]
        now = datetime.now(UTC).isoformat()
        self.log.append({"fault": name, "at": time.monotonic(), "timestamp": now})
        FAULTS[name](self._cluster, self._random)
        self.dealt[name] += 1
