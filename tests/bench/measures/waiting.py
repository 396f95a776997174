"""Two deployments side by side, alike but for how many threads wait in them."""

import random
import shutil
import time
from collections import defaultdict
from statistics import median

from tests.bench import clones, meters
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import Row, compare, number
from tests.bench.workload import APPROVER, REQUESTER, require
from tests.deployment.rig import in_time
from tests.support.servers import eventually

_FEW = 100
_BYTES_EACH = 20_000  # With room for the log, and for sorting.


def measure(lab, options):
    many, samples = (5000, 5) if options.quick else (1_000_000, 15)
    free, needed = shutil.disk_usage(lab.folder).free, many * _BYTES_EACH
    require(free > needed, f"{many:,} threads need {needed / 1e9:.0f} GB free in {lab.folder}.")
    sweep = {"SIGNOFF_SWEEP_SECONDS": "1"}  # So that several come before anything is counted.
    with deploy(lab, "run", **sweep) as large, deploy(lab, "run", **sweep) as small:
        crowds = [_Crowd(large, many), _Crowd(small, _FEW)]
        for crowd in crowds:
            crowd.deployment.start("web", "worker")
        time.sleep(2.5)
        for crowd in crowds:
            crowd.count_at_rest()
            crowd.sample()  # To warm up.
        for _ in range(options.rounds):
            taken = {crowd: [] for crowd in crowds}
            for index in range(samples):
                for crowd in in_turn(crowds, index):
                    taken[crowd].append(crowd.sample())
            for crowd in crowds:
                crowd.end_round(taken[crowd])
        for crowd in crowds:
            crowd.check()
    ours, theirs = (crowd.figures for crowd in crowds)
    for index, (name, unit) in enumerate(ours):
        title = "…" if index else f"{many:,} waiting threads against {_FEW}:"
        limits = (1.5,) if unit == "ms" else (1.05, 0.95)
        yield compare(f"{title} {name}", ours[name, unit], theirs[name, unit], unit, *limits)
    yield Row("… the database", f"{number(crowds[0].megabytes)} MB")


class _Crowd:
    def __init__(self, deployment, size):
        self.deployment = deployment
        self.figures = defaultdict(list)
        self._size, self._done = size, []
        self._store, self._slack = deployment.store, deployment.slack
        self._sweep = self._store.sweeper(deployment.redis.url)
        self._slack.card(original := self._slack.ask())
        deployment.wait_until_settled(apart_from={"tallies"})  # Or workers would do every copy.
        deployment.stop()
        deployment.redis.client.flushall()  # Of the killed process's keys.
        self._store.settle()
        self._store.digest()
        clones.clone(self._store, original, size - 1)
        require(not self._store.backlogs(), "The copies aren't settled.")
        self.megabytes = self._store.one("SELECT pg_database_size(current_database())") / 1e6

    def count_at_rest(self):
        pids = self.deployment.pids()
        self.figures["threads of web and worker", ""].append(sum(map(meters.threads, pids)))
        self.figures["Redis keys", ""].append(self.deployment.redis.client.dbsize())

    def sample(self):
        """Seconds for one of each action. The click is on a new thread, so the crowd stays."""
        self._slack.card(thread_id := self._slack.ask())
        self.deployment.wait_until_sent()
        seconds = {"click": self._slack.approve(thread_id).seconds}
        self._slack.answer(thread_id)
        self._done.append(thread_id)
        self.deployment.wait_until_sent()
        wanted = self._any_clone()
        seconds["inbox"] = self._command(APPROVER, "inbox", "issue_refund")
        seconds["look-up"] = self._command(REQUESTER, f"thread {wanted}", "issue_refund")
        seconds["list"] = self._command(REQUESTER, "threads", thread_id)
        start = time.perf_counter()
        for _ in range(10):
            self._sweep()
        return seconds | {"sweep": (time.perf_counter() - start) / 10}

    def end_round(self, samples):
        memory = sum(map(meters.resident_mb, self.deployment.pids()))
        self.figures["memory of web and worker", "MB"].append(memory)
        for name in samples[0]:
            self.figures[f"{name}, p50", "ms"].append(median(each[name] for each in samples) * 1000)

    def check(self):
        """The copies are still waiting, and are real enough to be approved and finish."""
        require(self._store.count("waiting") == self._size, "Not every copy is still waiting.")
        self.deployment.check(self._done)  # First, since Slack has none of a copy's messages.
        self._store.approve(self._store.button(copy := self._any_clone()))
        eventually(lambda: self._store.answer(copy), what="an approved copy to finish")
        require(self.deployment.refunds()[-1].thread_id == copy, "The copy made no refund.")

    def _any_clone(self):
        return clones.id_of(self._store, random.randrange(1, self._size))

    def _command(self, user, text, expected):
        ack = self._slack.command(user, text)
        require(in_time(ack) and expected in ack.text, f"/signoff {text} failed: {ack.text[:300]}")
        return ack.seconds
