"""Lists and searches in two encrypted stores, alike but for how many threads they hold."""

import time
from collections import defaultdict
from contextlib import closing, contextmanager
from dataclasses import replace
from statistics import median

import psycopg

from tests.bench.measures import in_turn
from tests.bench.report import compare
from tests.support.many_threads import NEVER_TOGETHER, SEARCHES, ManyThreads
from tests.support.world import World

_FEW = 1000
_WORST = "two common words that no thread has together"
_IN_FULL = "the same, searched in full"


def measure(lab, options):
    many, samples = (10_000, 5) if options.quick else (100_000, 15)
    user, filters, expected, _ = NEVER_TOGETHER
    in_full = user, replace(filters, since="2000-01-01"), expected
    searches, figures = {**SEARCHES, _WORST: NEVER_TOGETHER, _IN_FULL: in_full}, defaultdict(list)
    with _store(lab, many) as large, _store(lab, _FEW) as small:
        for name, search in searches.items():
            for _ in range(options.rounds):
                taken = defaultdict(list)
                for index in range(1 + samples):
                    for store in in_turn([large, small], index):
                        start = time.perf_counter()
                        store.search(*search)
                        taken[store].append(time.perf_counter() - start)
                for store, (_warm_up, *seconds) in taken.items():
                    figures[name, store].append(median(seconds) * 1000)
    for index, name in enumerate(searches):
        title = "…" if index else f"{many:,} threads against {_FEW:,}:"
        ours, theirs = figures[name, large], figures[name, small]
        yield compare(f"{title} {name}, p50", ours, theirs, "ms", None if name == _IN_FULL else 2)


@contextmanager
def _store(lab, size):
    with lab.database() as url, closing(World(url)) as world:
        store = ManyThreads(world)
        store.grow_to(size)
        # What autovacuum and the checkpointer would have done while so many threads gathered.
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
            connection.execute("CHECKPOINT")
        yield store
