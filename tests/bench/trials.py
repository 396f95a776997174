"""Times one contender, in a process and a database of its own. The result goes to a file."""

import cProfile
import importlib
import json
import os
import pkgutil
import pstats
import statistics
import time
from pathlib import Path

from tests.bench import meters, workload
from tests.bench.workload import require

_WARM_UP = 10


def pause(contender, steps=1, size=0):
    refunds, lookups = len(workload.refunds), len(workload.lookups)
    handle = contender.start(workload.request(steps, size))
    require(len(workload.lookups) == lookups + steps, "The look-ups didn't each run once.")
    require(len(workload.refunds) == refunds, "The refund ran before its approval.")
    return handle


def finish(contender, handle):
    refunds = len(workload.refunds)
    outcome = contender.approve(handle)
    require(len(workload.refunds) == refunds + 1, "The refund didn't run exactly once.")
    return outcome


def run_cycles(contender, count):
    outcomes = [finish(contender, pause(contender)) for _ in range(count)]
    contender.settle()
    return outcomes


def check(contender, outcomes):
    answers = {contender.answer(each) for each in outcomes}
    require(answers == {workload.ANSWER}, f"The answers were {answers}.")


def speed(contender, database_url, postmaster, cycles, decisions):
    """Milliseconds: CPU per cycle, and from asking for a decision's commit to the tool's start."""
    outcomes, figures, metering = run_cycles(contender, _WARM_UP), {}, 0
    contender.index()

    def used():
        """Without the meter's own CPU, which grows with the machine's processes."""
        nonlocal metering
        python, postgres = time.process_time(), meters.family_cpu(postmaster)
        python, metering = python - metering, metering + time.process_time() - python
        return python * 1000 / cycles, postgres * 1000 / cycles

    if cycles:
        start = used()
        outcomes += run_cycles(contender, cycles)
        unindexed = used()
        contender.index()
        end = used()
        figures["python"], figures["postgres"] = end[0] - start[0], end[1] - start[1]
        figures["index"] = sum(end) - sum(unindexed)
    delays = []
    for _ in range(decisions):
        handle = pause(contender)
        time.sleep(0.02)  # One that waits in the background has to get there.
        decided = time.time()
        outcomes.append(finish(contender, handle))
        delays.append((workload.refunds[-1] - decided) * 1000)
    check(contender, outcomes)
    return figures | ({"latency": statistics.median(delays)} if delays else {})


def storage(contender, database_url, steps):
    """The bytes that one paused thread adds."""
    run_cycles(contender, 1)
    before = meters.stored_bytes(database_url)
    handle = pause(contender, steps, size=1024)
    contender.settle()
    time.sleep(0.2)  # One that waits in the background has to get there.
    added = meters.stored_bytes(database_url) - before
    check(contender, [finish(contender, handle)])
    require(added > steps * 700, f"{added} bytes can't hold {steps} results.")
    return added


def profile(contender, database_url, cycles, file):
    """By the calling thread's CPU, so that waiting for servers doesn't show."""
    run_cycles(contender, _WARM_UP)
    profiler = cProfile.Profile(time.thread_time)
    check(contender, profiler.runcall(run_cycles, contender, cycles))
    pstats.Stats(profiler).dump_stats(file)


def main(order):
    name, trial, database_url, model_url, options, result_file = json.loads(order)
    module = importlib.import_module(f"tests.bench.contenders.{name}")
    run = pkgutil.resolve_name(f"tests.bench.{trial}")
    result = run(module.Contender(database_url, model_url), database_url, **options)
    Path(result_file).write_text(json.dumps(result))
    os._exit(0)  # Some peers leave threads that never end.
