"""`signoff audit`, `signoff erase` and `signoff rekey`."""

import sys
from datetime import UTC, datetime, timedelta
from io import TextIOWrapper
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from signoff.agents.errors import Refused, SignoffError
from signoff.bot.cli.terminal import as_operator, open_store, operator, reporting_skipped

if TYPE_CHECKING:
    from signoff.store.database.database import Database

app = typer.Typer()
_WHEN = "A day such as 2026-03-01, which is included, or an ISO time. UTC unless it says otherwise."
_NOT_TRUSTED = "can't be read or don't verify"
_DAYS = typer.Option(min=0, max=36500, metavar="DAYS", help="Since they ended.")
# The ends of the calendar overflow when they are moved to UTC or to the end of the day.
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)


@app.command()
def audit(
    digests: Annotated[
        list[str] | None,
        typer.Argument(help="With --verify: digests, or any text that has them. - is stdin."),
    ] = None,
    since: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    until: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    agent: str | None = None,
    tool: str | None = None,
    person: Annotated[str | None, typer.Option(help="A user id: who asked, or who acted.")] = None,
    format: Literal["jsonl", "csv"] = "jsonl",
    verify: Annotated[
        bool, typer.Option("--verify", help="Check that the record is unaltered, instead.")
    ] = False,
    digest: Annotated[
        bool, typer.Option("--digest", help="Print a digest to verify against later, instead.")
    ] = False,
) -> None:
    """Export who asked, what was proposed, edited and run, and who decided, when and why."""
    from signoff.bot.app import reports
    from signoff.bot.app.oversight import verification
    from signoff.bot.views import audit

    if (verify or digest) and (since or until or agent or tool or person or format != "jsonl"):
        raise Refused("--verify and --digest cover the whole record, and take no filter or format.")
    if verify:
        if digest and not digests:
            raise Refused("Give the digest to verify against: signoff audit --verify DIGEST")
        _verify(digests or [])
        return
    if digests:
        raise Refused("To check the record against a digest, add --verify.")
    if digest:
        typer.echo(verification.make_digest(*as_operator()))
        return
    start, end = _parse_time(since), _parse_time(until, end_of_day=True)
    if start and end and start >= end:
        raise Refused("--since must be before --until.")
    person = person and person.strip(" <@>").partition("|")[0]  # It may be a pasted mention.
    selection = audit.Selection(start, end, agent, tool, person)
    with reporting_skipped("The export has all the others.") as skipped:
        found = reports.audit_records(*as_operator(), selection, skipped)
        if format == "jsonl":
            audit.write_json_lines(found, sys.stdout)
        else:
            # With a byte order mark, or Excel reads it in the local code page.
            file = TextIOWrapper(sys.stdout.buffer, encoding="utf-8-sig", newline="")
            audit.write_csv(found, file)
            file.detach()


def _verify(pasted: list[str]) -> None:
    from signoff.bot.app.oversight import verification

    # A digest is ASCII, so the encoding of the text around it doesn't matter.
    texts = [sys.stdin.buffer.read().decode(errors="ignore") if it == "-" else it for it in pasted]
    failures = 0
    for line in verification.verify_record(*as_operator(), texts):
        typer.echo(line.text)
        failures += line.is_failure
    if failures:
        raise SignoffError(f"The record doesn't verify: {failures:,} failure(s).")


def seal_older_rows(database: "Database", *, is_vouched: bool) -> None:
    """The end of `signoff migrate`. Unless an operator vouches, it never fails a deploy."""
    from signoff.bot.app.oversight import verification
    from signoff.store.operations.seals import late

    outcome = verification.vouch(*as_operator()) if is_vouched else late.catch_up(database)
    for name, why in outcome.refused.items():
        typer.echo(f"Not sealed, {name}: {why}", err=True)
    if outcome.sealed:
        typer.echo(f"Sealed {outcome.sealed:,} older thread(s), and marked them as sealed late.")
    if is_vouched and outcome.is_unfinished:
        raise SignoffError("Some threads were running, and were left. Run this again.")
    if is_vouched and outcome.refused:
        raise SignoffError(f"{len(outcome.refused):,} can't be sealed.")
    if outcome.lacks_key:
        typer.echo("Sealing older threads needs their key. A worker that has it will do that.")
    elif outcome.is_unfinished:
        typer.echo("Workers will seal the other older threads. So will running this again.")


def _parse_time(text: str | None, end_of_day: bool = False) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        remedy = "Write it like 2026-03-01 or 2026-03-01T09:30."
        raise Refused(f"{text!r} is not a date. {remedy}") from None
    is_day = len(text.strip()) <= len("2026-03-01")
    moment = min(max(moment.replace(tzinfo=moment.tzinfo or UTC), _EARLIEST), _LATEST)
    return moment + timedelta(days=1) if is_day and end_of_day else moment


@app.command()
def erase(
    older_than: Annotated[int, _DAYS],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    even_if_altered: Annotated[
        bool,
        typer.Option("--even-if-altered", help="Also those that don't verify. They still won't."),
    ] = False,
) -> None:
    """Erase the content of finished threads. Who decided what, and when, is kept."""
    from signoff.store.operations import retention

    database, age = open_store(), timedelta(days=older_than)
    with reporting_skipped("They keep their content.", _NOT_TRUSTED) as skipped:
        if dry_run:
            ready = retention.dry_run(database, age, skipped, even_if_altered=even_if_altered)
            typer.echo(f"{ready} thread(s) would be erased.")
        else:
            erased = retention.erase(
                database, age, operator(), skipped, even_if_altered=even_if_altered
            )
            typer.echo(f"Erased the content of {erased} thread(s).")


@app.command()
def rekey() -> None:
    """Encrypt everything under the first key of SIGNOFF_ENCRYPTION_KEY, so the others can go."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from signoff.store.operations import rekey

    database = open_store()
    rekey.require_safe(database)  # Before the bar is drawn.
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(stderr=True))

    def show(number: int, read: int, total: int) -> None:
        if number > len(bar.task_ids):
            bar.add_task("Rekeying" if number == 1 else "Checking")
        bar.update(bar.task_ids[-1], completed=read, total=total)

    advice = "Keep every key, and run this again once each cause above is put right."
    with reporting_skipped(advice, _NOT_TRUSTED) as skipped:
        with bar:
            outcome = rekey.rekey(database, operator(), skipped, show)
        typer.echo(f"Rewrote {outcome.rewritten:,} value(s).")
        if outcome.doubt:
            raise SignoffError(
                f"{outcome.doubt} Keep every key. Restart the processes with this Signoff and "
                "this SIGNOFF_ENCRYPTION_KEY, and run this again."
            )
    typer.echo("Everything is under the first key. Only backups need the others now.")
