"""The results of verifying the record, in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from signoff.bot.views.text import one_line
from signoff.store.operations.seals.verify import DIGESTS, Result
from signoff.store.seals.log import LOG


@dataclass(frozen=True)
class Line:
    text: str
    is_failure: bool = False


def describe(
    results: Iterable[Result], *, digests: int, is_keyed: bool, is_upgrading: bool
) -> Iterator[Line]:
    """A line for each chain that fails or was sealed late, and then the totals."""
    threads = entries = late = failures = 0
    for result in results:
        name = one_line(result.name, 100)
        if not result.head:
            failures += 1
            yield Line(f"FAILED {name}: {result.problem}", is_failure=True)
            continue
        if how := _how_late(result):
            yield Line(f"Sealed late, {name}: {how}.")
        if result.name not in (LOG, DIGESTS):
            threads, entries = threads + 1, entries + result.head.length
            late += bool(how)
    yield Line(f"{threads:,} thread(s) verified, with {entries:,} entries.")
    if late:
        yield Line(f"{late:,} of them were sealed late. A change before then wouldn't show.")
    if failures and is_upgrading:
        yield Line("The upgrade is still sealing older rows. To hasten it, run: signoff migrate")
    if not digests:
        yield Line("No digest was given, so a removed thread or tail may not show.")
    elif not failures:
        yield Line(f"The record matches the {digests} digest(s) given.")
    if not is_keyed:
        yield Line("There is no key, so only a digest shows a change whose seals were made anew.")


def _how_late(result: Result) -> str:
    assert result.head
    head = result.head
    times = {
        "sealed on upgrade": head.late_at,
        "first keyed": head.keyed_at,
        "vouched for by an operator": head.vouched_at,
    }
    said = [f"{result.late} of {head.length} row(s)"] if result.late else []
    said += [f"{what} {_moment(at)}" for what, at in times.items() if at]
    return ", ".join(said)


def _moment(seconds: int) -> str:
    try:
        return f"at {datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
    except (OSError, OverflowError, ValueError):  # With no key, a seal can say anything.
        return "at an impossible time"
