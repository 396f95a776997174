"""A running total for one order, among many earlier calls and among few."""

from tests.bench import releases
from tests.bench.contenders import FIRST
from tests.bench.report import compare

_FEW = 1000


def measure(lab, options):
    many, samples = (5000, 3) if options.quick else (100_000, 9)
    for encrypted in (True, False):
        for release in releases.chosen(options):
            words = "encrypted" if encrypted else "not encrypted"
            title = f"A job with a running total, {many:,} earlier calls against {_FEW:,}, {words}"
            target, repeats = 3, {"rounds": options.rounds, "samples": samples}
            if release == FIRST:  # Each of its jobs takes seconds.
                title, target, repeats = f"… in {FIRST}", None, {"rounds": 1, "samples": 3}
            with lab.database() as large, lab.database() as small:
                order = {"sizes": {large: many, small: _FEW}, "encrypted": encrypted, **repeats}
                times = lab.trial(release, "running_total:trial", model_url=lab.model_url, **order)
            yield compare(title, *times, "ms", target)
