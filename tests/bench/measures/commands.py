"""The CPU of two commands, from start to exit. Each release has a database of its own."""

import resource
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from tests.bench import loads, releases
from tests.bench.contenders import FIRST
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import Row, compare, spread
from tests.bench.workload import require

_TARGETS = {"--help": 0.3, "threads list": 0.5}


def measure(lab, options):
    threads, samples = (3, 2) if options.quick else (20, 5)
    with ExitStack() as stack:
        deployments, shown, figures = {}, {}, defaultdict(list)
        for release in releases.chosen(options):
            deployment = deployments[release] = stack.enter_context(
                deploy(lab, "run", release=release)
            )
            newest = loads.steady(deployment, threads, 5, reading=0)[-1]
            shown[release] = {"--help": "Usage", "threads list": newest}
            deployment.wait_until_settled(apart_from={"tallies"})
            deployment.stop()
        for words, target in _TARGETS.items():
            for _ in range(options.rounds):
                taken = defaultdict(list)
                for index in range(samples):
                    for release in in_turn(deployments, index):
                        taken[release].append(_cpu(deployments[release], words, shown[release]))
                for release, each in taken.items():
                    figures[words, release].append(median(each))
            title, ours = f"CPU of `signoff {words}`", figures[words, "signoff"]
            if theirs := figures[words, FIRST]:
                yield compare(f"{title}, against {FIRST}", ours, theirs, "ms", target)
            else:
                yield Row(title, spread(ours, "ms"))


def _cpu(deployment, words, shown):
    """Milliseconds. The command is the only child that ends meanwhile."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = deployment.command(*words.split())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    require(shown[words] in output, f"signoff {words} printed: {output[-1000:]}")
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000
