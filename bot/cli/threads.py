"""`signoff threads`: the look-up in a terminal. Whoever can reach the database sees everything."""

import json
from dataclasses import replace
from typing import Annotated, Any

import typer

from signoff.bot.cli.help import command_group
from signoff.bot.cli.terminal import as_operator

app = command_group("List, show, export, cancel, retry and fork threads.")
_HOOK = "(hook)"  # In place of the agent, which a coding agent's call lacks.
At = Annotated[int | None, typer.Option(help="A checkpoint: a number in the timeline.")]
Reason = Annotated[str, typer.Option(help="Why, for the record.")]
Reference = Annotated[str, typer.Argument(metavar="THREAD", help="Its id, or a Slack link.")]
Day = Annotated[str | None, typer.Option(metavar="DATE", help="Of its start, in UTC. Inclusive.")]


def _filter(meaning: str) -> Any:
    return typer.Option(help=meaning)


@app.command("list")
def list_threads(
    words: Annotated[
        list[str] | None,
        typer.Argument(help="Words, values or a reference. One with spaces in it is a phrase."),
    ] = None,
    status: str | None = None,
    agent: Annotated[str | None, _filter("One that it began with or was handed to.")] = None,
    requester: Annotated[str | None, _filter("A Slack user id.")] = None,
    owner: Annotated[str | None, _filter("The agent that has it now.")] = None,
    step: Annotated[str | None, _filter("The step that it is at.")] = None,
    tool: Annotated[str | None, _filter("A tool that it called.")] = None,
    approver: Annotated[str | None, _filter("Who voted on that call, or is awaited.")] = None,
    approval: Annotated[str | None, _filter("That call's state, such as rejected.")] = None,
    handed_from: Annotated[str | None, _filter("An agent that handed it off.")] = None,
    handed_to: Annotated[str | None, _filter("The agent that took that handoff.")] = None,
    since: Day = None,
    until: Day = None,
    page: Annotated[int, typer.Option(min=1, max=10**6)] = 1,
    page_size: Annotated[int, typer.Option(min=1, max=10**6)] = 50,
) -> None:
    """List or search threads, newest first."""
    from signoff.bot.app import lookup
    from signoff.bot.views.text import one_line
    from signoff.store.threads.requests import Filters

    # The shell has taken a phrase's quotes away.
    text = " ".join(f'"{it}"' if " " in it and '"' not in it else it for it in words or ())
    about_calls = tool, approver, approval
    filters = Filters(
        status,
        agent,
        requester,
        text,
        owner,
        step,
        *about_calls,
        handed_from,
        handed_to,
        since,
        until,
    )
    found = lookup.list_threads(*as_operator(), filters, page, page_size)
    for note in found.notes:
        typer.echo(note, err=True)
    if not found.threads:
        typer.echo("No threads match.")
        return
    rows = [("ID", "STATUS", "AGENT", "REQUESTER", "STARTED (UTC)", "REQUEST")]
    for each in found.threads:
        started, request = f"{each.created_at:%Y-%m-%d %H:%M}", one_line(each.request)
        agent = _HOOK if each.is_hook_call else each.agent
        rows.append((each.id, each.status, agent, each.requester, started, request))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells in rows:
        typer.echo("  ".join(map(str.ljust, cells, widths)).rstrip())
    if found.has_more:
        typer.echo(f"There are more: add --page {page + 1}", err=True)


@app.command()
def show(reference: Reference, at: At = None) -> None:
    """Show a thread's status, what it waits for, and its timeline."""
    from signoff.bot.app import lookup
    from signoff.bot.views.text import one_line, show_arguments, show_data

    history = lookup.look_up(*as_operator(), reference, at)
    thread = history.thread
    typer.echo(f"Thread     {thread.id}  {thread.link or ''}".rstrip())
    agent = _HOOK if thread.is_hook_call else thread.agent
    typer.echo(f"Status     {thread.status}\nAgent      {agent}")
    typer.echo(f"Requester  {thread.requester}\nOwner      {thread.owner}")
    if thread.token:
        typer.echo(f"Token      {thread.token}")
    for label, said in thread.client.details().items() if thread.client else ():
        typer.echo(f"{label:<11}{show_data(said)}")
    if thread.step:
        typer.echo(f"Step       {thread.step}")
    if thread.state:
        typer.echo(f"State      {one_line(show_arguments(thread.state))}")
    for wait in thread.waits:
        people = wait.deciders or wait.approvers or ["an admin"]
        source = f" from {one_line(', '.join(people))}" if wait.is_for_people else ""
        typer.echo(f"Waits for  {wait.awaited()}{source}")
    typer.echo("\nTimeline (UTC)")
    for event in history.timeline:
        detail = one_line(event.detail, None if event.by_person else 500)
        what = typer.style(f"{event.who} {event.what}", bold=event.by_person)
        text = f"{what}: {detail}" if detail else what
        typer.echo(f"{event.checkpoint:>4}  {event.at:%Y-%m-%d %H:%M:%S}  {text}")
        for label, line in event.receipt.items():
            typer.echo(f"{'':27}{label}: {one_line(line)}")


@app.command()
def export(reference: Reference, at: At = None) -> None:
    """Print a thread's whole timeline and its continuation as JSON, with secrets masked."""
    from signoff.bot.app import exports

    typer.echo(json.dumps(exports.export_thread(*as_operator(), reference, at), indent=2))


@app.command()
def scenario(reference: Reference) -> None:
    """Print a finished thread as a scenario for signoff eval, with secrets masked."""
    from signoff.bot.app import exports

    typer.echo(exports.export_scenario(*as_operator(), reference), nl=False)


@app.command()
def cancel(reference: Reference, reason: Reason = "") -> None:
    """Withdraw a thread and its cards."""
    from signoff.bot.app import control

    _, started = control.cancel(*as_operator(), reference, reason)
    warning = f" {', '.join(started)} had already started, and may still take effect."
    typer.echo(f"Cancelled.{warning if started else ''}")


@app.command()
def retry(reference: Reference, reason: Reason = "") -> None:
    """Take a failed thread up from its last checkpoint."""
    from signoff.bot.app import control

    control.retry(*as_operator(), reference, reason)
    typer.echo("It goes on at the workers' next sweep.")


@app.command()
def fork(reference: Reference, request: str, at: At = None) -> None:
    """Start a new thread from a checkpoint, for the same requester, and as private as it was."""
    from signoff.bot.app import start
    from signoff.bot.config.loading import build_catalog
    from signoff.bot.config.settings import Settings
    from signoff.bot.slack.client import Slack
    from signoff.bot.slack.directory import SlackDirectory

    settings, (deployment, actor) = Settings.read(), as_operator()
    catalog, per_hour = build_catalog(settings), settings.signoff_requests_per_hour
    catalog.directory = SlackDirectory(Slack(settings))  # For the requester's rights today.
    deployment = replace(deployment, catalog=catalog, requests_per_hour=per_hour)
    typer.echo(start.fork(deployment, actor, reference, at, request).thread_id)
