"""Measures Signoff beside its peers, and prints a Markdown table. It needs Linux.

A missed target is only reported. The exit status is 1 if a measure's work went wrong.
"""

import argparse
import os
import sys
import time
import traceback

from tests.bench import peers, profile, releases, report
from tests.bench.contenders import FIRST, PEERS
from tests.bench.lab import Lab
from tests.bench.measures import (
    burst,
    commands,
    concurrency,
    counts,
    hook,
    long_polls,
    long_thread,
    overview,
    search,
    sharing,
    speed,
    storage,
    totals,
    waiting,
    when,
)

MEASURES = {
    "cpu": speed,
    "deployed": speed,
    "crowd": speed,
    "latency": speed,
    "counts": counts,
    "when": when,
    "long-thread": long_thread,
    "totals": totals,
    "commands": commands,
    "storage": storage,
    "waiting": waiting,
    "search": search,
    "overview": overview,
    "long-polls": long_polls,
    "hook": hook,
    "concurrency": concurrency,
    "burst": burst,
    "sharing": sharing,
}
_IN_TARGETS = ["floor", "langgraph", "dbos"]


def read_options():
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    add = parser.add_argument
    add("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; by default all")
    add("--rounds", type=int, help="3, or 1 with --quick; burst runs one fewer")
    add("--peers", help=f"none, or any of {','.join(PEERS)}")
    add("--quick", action="store_true", help="small sizes, and only the peers that targets name")
    add("--load", type=float, default=5, help="cycles a second for deployed; by default 5")
    add("--profile", action="store_true", help="cProfile for cpu, and CPU by thread for deployed")
    options = parser.parse_args()
    options.measures = options.measures or list(MEASURES)
    if options.rounds is None:
        options.rounds = 1 if options.quick else 3
    in_targets = _IN_TARGETS + [FIRST] * bool({"burst", "commands"} & set(options.measures))
    named = options.peers.split(",") if options.peers else in_targets if options.quick else PEERS
    options.peers = [name for name in dict.fromkeys(named) if name != "none"]
    if unknown := (set(options.measures) - set(MEASURES)) | (set(options.peers) - set(PEERS)):
        parser.error(f"there is no measure or peer named {', '.join(sorted(unknown))}")
    if options.rounds < 1 or not options.load > 0:
        parser.error("--rounds and --load must be above 0")
    return options


def main():
    options, rows, broken = read_options(), [], False
    chosen = dict.fromkeys(module for name, module in MEASURES.items() if name in options.measures)
    for release in releases.chosen(options):
        releases.programs(release)
    if set(options.peers) - {FIRST} and chosen.keys() & {speed, storage}:
        peers.python()
    with Lab() as lab:
        load = os.getloadavg()[0]
        lab.open()
        for module in chosen:
            name, start = module.__name__.rpartition(".")[2], time.monotonic()
            print(f"Measuring {name}", file=sys.stderr)
            try:
                rows += list(module.measure(lab, options))
            except Exception:  # The other measures' minutes are worth keeping.
                traceback.print_exc()
                rows.append(report.Row(name, "its work went wrong", met=False))
                broken = True
            print(f"  took {time.monotonic() - start:.0f} s", file=sys.stderr)
        print(f"{report.table(rows)}\n\n{report.hardware(lab)}")
        sizes = "quick sizes" if options.quick else "full sizes"
        print(f"Rounds: {options.rounds}, at {sizes}. Load average at the start: {load:.1f}.")
        if options.profile and "cpu" in options.measures:
            profile.show(lab)
    return broken


if __name__ == "__main__":
    sys.exit(main())
