"""How often a gate's `when` is called, in any process, for a turn of many calls."""

from collections import Counter
from pathlib import Path

from tests.bench import releases
from tests.bench.contenders import FIRST
from tests.bench.deployment import deploy
from tests.bench.report import Row, with_limit
from tests.bench.slack import PATIENCE
from tests.bench.workload import require
from tests.support.servers import eventually

_AGENTS = Path(__file__).parents[1] / "policies.py"
_SHAPES = ("ungated", "in a batch", "one by one")


def measure(lab, options):
    calls = 8 if options.quick else 40
    for shape in _SHAPES:
        asked = _run(lab, "signoff", shape, calls)
        most = max(asked.values())
        figure = f"{asked.total()}, and {most} for any one"
        if FIRST in releases.chosen(options) and shape != "in a batch":  # It has no batches.
            figure += f", against {FIRST}'s {_run(lab, FIRST, shape, calls).total():,}"
        title = f"Calls of `when` for {calls} tool calls in a turn, {shape}"
        yield with_limit(Row(title, figure, f"{asked.total() / calls:.2f} each"), most, 3)


def _run(lab, release, shape, calls):
    """How often each call was judged."""
    settings = {"SIGNOFF_AGENTS": str(_AGENTS), "BENCH_SHAPE": shape}
    with deploy(lab, "web", "worker", release=release, **settings) as deployment:
        slack, store, clicks = deployment.slack, deployment.store, 0
        thread_id = slack.ask(steps=0, refunds=calls, together=calls)

        def at_rest():
            return (status := store.status(thread_id)) in ("waiting", "done") and status

        while eventually(at_rest, PATIENCE, "the job") != "done":  # Each click has its own.
            slack.approve(thread_id, clicks)
            clicks += 1
        is_as_named = {"ungated": 0, "one by one": calls}.get(shape, clicks) == clicks
        is_as_named &= shape != "in a batch" or 0 < clicks < calls
        require(is_as_named, f"{calls} calls {shape} took {clicks} clicks.")
        require(len(deployment.refunds()) == calls, "The refunds didn't each run once.")
        asked = Counter((deployment.folder / "asked").read_text().split())
        require(len(asked) == calls, "Not every call was judged.")
        return asked
