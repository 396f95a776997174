"""The workload's agent behind a gate whose `when` logs its calls. Real processes load this file."""

import os
import sys
from pathlib import Path

from signoff import Approval

sys.path.append(str(Path(__file__).parents[2]))  # `tests` isn't installed.

from tests.bench import company

_SHAPE = os.environ["BENCH_SHAPE"]


def is_gated(args, ctx):
    with Path("asked").open("a") as log:
        log.write(f"{args.order_id}\n")
    return _SHAPE != "ungated"


# The first release has no batches.
_apart = {"batch": False} if _SHAPE == "one by one" and hasattr(Approval, "batch") else {}
refunds = company.agent(Approval(when=is_gated, **_apart))
