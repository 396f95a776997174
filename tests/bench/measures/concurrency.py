"""One worker process, with all its threads waiting for a slow model. One round is enough."""

from concurrent.futures import ThreadPoolExecutor

from tests.bench import meters
from tests.bench.deployment import deploy
from tests.bench.report import Row
from tests.bench.slack import PATIENCE
from tests.bench.workload import require
from tests.support.servers import eventually

_AT_ONCE = 200
_MODEL_SECONDS = 5


def measure(lab, options):
    in_flight, memory, connections = _run(lab, options.quick)
    title = f"One worker, SIGNOFF_CONCURRENCY={_AT_ONCE}, {_MODEL_SECONDS} s model calls: in flight"
    yield Row(title, str(in_flight), "", str(_AT_ONCE), in_flight >= _AT_ONCE)
    yield Row("… peak memory", f"{memory:.0f} MB", "", "at most 300", memory <= 300)
    yield Row("… peak database connections", str(connections), "", "at most 20", connections <= 20)


def _run(lab, quick):
    with deploy(lab, "web", SIGNOFF_CONCURRENCY=str(_AT_ONCE)) as deployment:
        slack, store, seen = deployment.slack, deployment.store, []
        request = {"steps": 0 if quick else 1, "delay": _MODEL_SECONDS}
        with ThreadPoolExecutor(4) as people:
            thread_ids = list(people.map(lambda _: slack.ask(**request), range(_AT_ONCE)))
        deployment.wait_until_sent()  # All are queued, so that they start together.
        lab.peak_in_flight()
        deployment.start("worker")
        (pid,) = deployment.pids("worker")

        def all_are(status):
            seen.append((meters.resident_mb(pid), store.connections("worker")))
            return store.count(status) == _AT_ONCE

        eventually(lambda: all_are("waiting"), PATIENCE, "all to pause")
        if not quick:
            for thread_id in thread_ids:  # Not by clicks: a busy web process may turn one away.
                store.approve(store.button(thread_id))
            eventually(lambda: all_are("done"), PATIENCE, "all to finish")
        deployment.check([] if quick else thread_ids)
        memory, connections = map(max, zip(*seen, strict=True))
        require(connections, "The worker's connections weren't found.")
        return lab.peak_in_flight(), memory, connections
