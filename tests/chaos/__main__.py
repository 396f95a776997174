import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from signoff.bot.config.settings import Settings
from tests.chaos.run import run_chaos
from tests.chaos.workload import FEWEST
from tests.support.servers import pgbouncer_bin, postgres_bin

say = partial(print, flush=True)


def within(low, high):
    def count(text):
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return int(text)

    return count


def report(figures, violations):
    """Print the counts, and return the exit status."""
    for name, figure in figures.items():
        if isinstance(figure, Counter):
            parts = ", ".join(f"{count} {kind}" for kind, count in sorted(figure.items()))
            say(f"{figure.total():>6}  {name}: {parts}")
        else:
            say(f"{figure:>6}  {name}")
    say()
    for name, found in violations.items():
        say(f"{len(found):>6}  {name}")
        for violation in found[:10]:
            say(f"          {violation:.2000}")
    return int(any(violations.values()))


def main():
    parser = argparse.ArgumentParser("python -m tests.chaos", description="Signoff under faults.")
    parser.add_argument("--threads", type=within(FEWEST, 10_000), default=1000)
    parser.add_argument("--faults", type=within(0, 1000), default=100)
    parser.add_argument(
        "--seed",
        type=int,
        default=random.randrange(10**6),
        help="fixes the requests, the faults' order and people's choices, but not the timing",
    )
    options = parser.parse_args()
    if not (postgres_bin() and pgbouncer_bin() and shutil.which("redis-server")):
        parser.error("install PostgreSQL, PgBouncer and Redis first")
    for name in Settings.model_fields:  # Never the developer's own Slack or model.
        os.environ.pop(name.upper(), None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no server is left behind.

    folder, began = Path(tempfile.mkdtemp(prefix="signoff-chaos-")), time.monotonic()
    say(f"Seed {options.seed}. If a check fails, the evidence is kept in {folder}.")
    figures, violations = run_chaos(folder, options.threads, options.faults, options.seed, say)
    say()
    status = report({**figures, "seconds": round(time.monotonic() - began)}, violations)
    if not status:
        shutil.rmtree(folder)
    return status


if __name__ == "__main__":
    sys.exit(main())
