"""Two worker processes against one, on a backlog. There is no Slack, so only workers are timed."""

import time
from collections import Counter, defaultdict

from tests.bench import workload
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import Row, compare, spread
from tests.bench.slack import PATIENCE
from tests.support.servers import eventually

# With the first the limit is the machine's cores, and with the second the workers' threads.
_MODELS = {"an instant model": 0, "0.25 s model calls": 0.25}


def measure(lab, options):
    size, rates, shares = 32 if options.quick else 64, defaultdict(list), []
    held_back = {"SIGNOFF_SWEEP_SECONDS": "3600"}  # A backlog waits for our own sweep.
    with (
        deploy(lab, "worker", "worker", **held_back) as two,
        deploy(lab, "worker", **held_back) as one,
    ):
        backlogs = {2: _Backlog(two), 1: _Backlog(one)}
        for backlog in backlogs.values():
            backlog.clear(32, 0)  # To warm up.
        for round_number in range(options.rounds):
            earlier = len(two.refunds())
            for model, delay in _MODELS.items():
                for workers in in_turn(backlogs, round_number):
                    rates[model, workers].append(backlogs[workers].clear(size, delay))
            made = Counter(each.pid for each in two.refunds()[earlier:])
            shares.append([100 * made[pid] / made.total() for pid in two.pids()])
    figure = " and ".join(spread(each, "%") for each in zip(*shares, strict=True))
    title = "Two worker processes: each one's share of the refunds"
    yield Row(title, figure, "", "at least 30 %", min(map(min, shares)) >= 30)
    for model in _MODELS:
        title = f"… against one worker, with {model}"
        yield compare(title, rates[model, 2], rates[model, 1], "cycles a second")


class _Backlog:
    def __init__(self, deployment):
        self._deployment, self._store, self._done = deployment, deployment.store, []
        self._sweep = self._store.sweeper(deployment.redis.url)

    def clear(self, size, delay):
        """Cycles a second. Requests and approvals are committed while the clock is stopped."""
        store = self._store
        thread_ids = [store.start(workload.request(delay=delay)) for _ in range(size)]
        seconds = self._work_until("waiting", size)
        for thread_id in thread_ids:
            store.approve(store.button(thread_id))
        self._done += thread_ids
        seconds += self._work_until("done", len(self._done))
        self._deployment.check(self._done)
        return size / seconds

    def _work_until(self, status, count):
        start = time.perf_counter()
        self._sweep()
        eventually(lambda: self._store.count(status) == count, PATIENCE, f"all to be {status}")
        return time.perf_counter() - start
