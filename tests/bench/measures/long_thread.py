"""Clicks on a long thread and on short ones, in one encrypted deployment that made them all."""

import time
from collections import defaultdict
from statistics import median

from cryptography.fernet import Fernet

from tests.bench import releases
from tests.bench.contenders import FIRST
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import compare
from tests.bench.workload import require
from tests.support.servers import eventually

_FEW, _PER_TURN = 100, 40
_BUILDING_SECONDS = 900


def measure(lab, options):
    many, samples = (1000, 2) if options.quick else (10_000, 3)
    for release in releases.chosen(options):
        is_first = release == FIRST
        figures = _run(lab, release, many, 1 if is_first else options.rounds, samples)
        title = f"A click on a thread of {many:,} entries against {_FEW}, p50"
        title, target = (f"… in {FIRST}", None) if is_first else (title, 3)
        yield compare(title, figures[many, "click"], figures[_FEW, "click"], "ms", target)
        title = "… and from the click to the tool's start"
        yield compare(title, figures[many, "tool"], figures[_FEW, "tool"], "ms")


def _run(lab, release, many, rounds, samples):
    key, figures = Fernet.generate_key().decode(), defaultdict(list)
    with deploy(lab, "web", "worker", release=release, SIGNOFF_ENCRYPTION_KEY=key) as deployment:
        deployment.cycle()  # To warm up.
        # Each click adds a few entries. The long thread hardly notices, and a short one gets one.
        long = _grow(deployment, many, refunds=rounds * samples)
        for round_number in range(rounds):
            taken = defaultdict(list)
            for index in range(round_number * samples, (round_number + 1) * samples):
                cards = {many: (long, index), _FEW: (_grow(deployment, _FEW, refunds=1), 0)}
                for size in in_turn(cards, index):
                    for name, seconds in _click(deployment, *cards[size]).items():
                        taken[size, name].append(seconds * 1000)
            for name, each in taken.items():
                figures[name].append(median(each))
        require(len(deployment.refunds()) == 1 + 2 * rounds * samples, "A refund ran twice.")
    return figures


def _grow(deployment, entries, refunds):
    """A look-up is two entries, and each turn one more."""
    store, steps = deployment.store, round((entries - 4) / (2 + 1 / _PER_TURN))
    thread_id = deployment.slack.ask(steps=steps, width=_PER_TURN, refunds=refunds)
    eventually(lambda: store.status(thread_id) == "waiting", _BUILDING_SECONDS, "the look-ups")
    length = store.length(thread_id)
    require(abs(length / entries - 1) < 0.1, f"It has {length} entries, and not {entries}.")
    return thread_id


def _click(deployment, thread_id, nth):
    """Seconds, in a deployment with nothing else to do."""
    deployment.slack.card(thread_id, nth)
    deployment.wait_until_settled(apart_from={"tallies"})
    earlier, clicked = len(deployment.refunds()), time.time()
    ack = deployment.slack.approve(thread_id, nth)
    (refund,) = eventually(lambda: deployment.refunds()[earlier:], what="the refund")
    store = deployment.store
    eventually(lambda: store.status(thread_id) in ("waiting", "done"), what="the job's end")
    return {"click": ack.seconds, "tool": refund.at - clicked}
