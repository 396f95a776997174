"""Rows of figures, and the Markdown that shows them."""

import math
import os
import platform
import subprocess
from statistics import median
from typing import NamedTuple

from tests.bench import meters


class Row(NamedTuple):
    measure: str
    figure: str
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def number(value):
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:#.3g}"


def spread(values, unit="", show=number):
    """The median over rounds, and the range if they differed."""
    low, high = show(min(values)), show(max(values))
    return f"{show(median(values))} {unit}".strip() + f" ({low} to {high})" * (low != high)


def compare(measure, ours, theirs, unit, at_most=None, at_least=None):
    """Ratios are taken within each round, since a machine's speed drifts between them."""
    ratios = [_ratio(one, other) for one, other in zip(ours, theirs, strict=True)]
    figure = f"{number(median(ours))} against {number(median(theirs))} {unit}".strip()
    row = Row(measure, figure, spread(ratios, show="{:.2f}".format))
    if at_most is None:
        return row
    target = f"{at_least} to {at_most}" if at_least else f"at most {at_most}"
    return row._replace(target=target, met=(at_least or 0) <= median(ratios) <= at_most)


def _ratio(one, other):
    return 1 if one == other else one / other if other else math.inf


def with_limit(row, value, target):
    return row._replace(target=f"at most {target}", met=value <= target) if target else row


def table(rows):
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = [("Measure", "Figure", "Ratio (range over rounds)", "Target", "Result"), ["---"] * 5]
    lines += [(*row[:4], verdicts[row.met]) for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def hardware(lab):
    processor = meters.field("/proc/cpuinfo", "model name") or platform.machine()
    memory = int(meters.field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    postgres = lab.admin.execute("SHOW server_version").fetchone()[0].split()[0]
    name, _, version, *_ = subprocess.check_output(["redis-server", "--version"], text=True).split()
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}, PostgreSQL {postgres} with "
        f"fsync on, {name} {version.removeprefix('v=')}."
    )
