"""The bytes of a long paused thread. They don't vary, so there is one round."""

from tests.bench.contenders import TITLES
from tests.bench.report import Row, compare, number

_STEPS = 200


def measure(lab, options):
    def kilobytes(name, steps):
        return lab.trial(name, "trials:storage", steps=steps) / 1000

    ours = kilobytes("signoff", _STEPS)
    yield Row(f"Stored for a thread paused after {_STEPS} steps of 1 KB", f"{number(ours)} kB")
    for name in options.peers:
        if name == "floor" or not options.quick:
            theirs, target = kilobytes(name, _STEPS), 1.3 if name == "floor" else None
            yield compare(f"… against {TITLES[name]}", [ours], [theirs], "kB", target)
    steps = 400 if options.quick else 2000
    title = f"… per step at {steps:,} steps, against {_STEPS}"
    yield compare(title, [kilobytes("signoff", steps) / steps], [ours / _STEPS], "kB", 1.05)
