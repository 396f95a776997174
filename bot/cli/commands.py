"""The subcommands and their options."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from signoff.bot.cli import records, replay, threads
from signoff.bot.cli.callers import client_commands, tokens
from signoff.bot.cli.help import command_group
from signoff.bot.cli.terminal import as_operator, open_store, operator, reporting_skipped
from signoff.bot.config import slash_command

app = command_group(
    "Slack approvals for LLM agents. Settings come from the environment and from ./.env."
)
app.add_typer(threads.app, name="threads")
app.add_typer(records.app)
app.add_typer(replay.app)
app.add_typer(tokens.app, name="tokens")
app.add_typer(client_commands.app)

AgentOption = Annotated[str | None, typer.Option(help="Only this agent, and its sub-agents.")]
ToolOption = Annotated[str | None, typer.Option(help="Only this tool.")]
ReasonOption = Annotated[str, typer.Option(help="Why, for the record and the ops channel.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        typer.echo(f"signoff {metadata.version('signoff')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    history: Annotated[
        bool, typer.Option("--history", help="Start with a month of example threads.")
    ] = False,
) -> None:
    """Try your agents, or the examples, in a local stand-in for Slack."""
    from signoff.bot.cli.demo import run_demo

    run_demo(with_history=history)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument()] = Path(),
    from_mcp: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Convert an mcpServers JSON block. - is stdin."),
    ] = None,
) -> None:
    """Write a starter project: an agent, its settings, and files for Docker and Heroku."""
    from signoff.bot.cli.init import write_starter
    from signoff.bot.cli.mcp_import.project import convert

    converted = None if from_mcp is None else convert(from_mcp)
    written = write_starter(folder, converted)
    for note in converted.notes if converted else ():
        typer.echo(note)
    change_folder = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    typer.echo(f"Wrote {', '.join(written)}.\nTry it: {change_folder}signoff demo")


@app.command()
def run() -> None:
    """Run everything in one process."""
    from signoff.bot.cli.processes import serve

    serve(web=True, worker=True)


@app.command()
def web() -> None:
    """Take Slack's commands and clicks."""
    from signoff.bot.cli.processes import serve

    serve(web=True, worker=False)


@app.command()
def worker() -> None:
    """Run agents, and sweep for lost work."""
    from signoff.bot.cli.processes import serve

    serve(web=False, worker=True)


@app.command()
def migrate(
    seal_late: Annotated[
        bool,
        typer.Option(
            "--seal-late", help="Vouch for rows with no seal or no key. It goes on the record."
        ),
    ] = False,
) -> None:
    """Create the tables, or bring them up to date and seal what older releases wrote."""
    from signoff.bot.config.settings import Settings
    from signoff.store.database import schema

    schema.migrate(database := Settings.read().open_database())
    typer.echo("The database is up to date.")
    records.seal_older_rows(database, is_vouched=seal_late)


@app.command()
def manifest(
    url: Annotated[
        str | None, typer.Option(help="The public https address. Without one: Socket Mode.")
    ] = None,
    command: Annotated[
        str, typer.Option(envvar="SIGNOFF_COMMAND", help="The slash command's name.")
    ] = slash_command.DEFAULT,
) -> None:
    """Print the manifest to create the Slack app from."""
    from signoff.bot.slack.manifest import manifest

    typer.echo(json.dumps(manifest(url, command), indent=2))


@app.command()
def doctor() -> None:
    """Check the settings, Slack, the database, Redis, the model and the agents."""
    from signoff.bot.cli.doctor import run_doctor

    raise typer.Exit(0 if run_doctor() else 1)


@app.command()
def stats(days: Annotated[int, typer.Option(min=1, max=36500)] = 30) -> None:
    """Show completion, approvals, failures, tokens and cost."""
    from signoff.bot.app import reports
    from signoff.bot.config.settings import Settings
    from signoff.bot.views.text import one_line

    prices = Settings.read().signoff_prices
    with reporting_skipped() as skipped:
        for label, text in reports.stats(*as_operator(), prices, days, skipped).items():
            typer.echo(f"{label:<22}{one_line(text, 300)}")


@app.command()
def graph(agent: str) -> None:
    """Draw an agent's steps, sub-agents, handoffs and gates, as Mermaid."""
    from signoff.agents.definitions.catalog import reachable_agents
    from signoff.agents.errors import Refused
    from signoff.agents.workflows.graph import mermaid
    from signoff.bot.config.loading import load_agents
    from signoff.bot.config.settings import Settings

    found = reachable_agents(load_agents(Settings.read().signoff_agents))
    by_name = {each.name.lower(): each for each in found}
    if agent.lower() not in by_name:
        raise Refused(f"There is no agent named {agent}. There are: {', '.join(sorted(by_name))}.")
    typer.echo(mermaid(by_name[agent.lower()]))


@app.command("eval")
def evaluate(
    folder: Annotated[Path, typer.Argument(help="A folder of scenarios, or one of them.")],
    real_model: Annotated[
        bool, typer.Option("--real-model", help="In place of each scenario's scripted replies.")
    ] = False,
) -> None:
    """Play scenarios against your agents, with a virtual clock and stubbed effects."""
    from signoff.bot.cli.evaluate import run_scenarios

    raise typer.Exit(0 if run_scenarios(folder, real_model=real_model) else 1)


@app.command()
def pause(agent: AgentOption = None, tool: ToolOption = None, reason: ReasonOption = "") -> None:
    """Hold execution. Requests and decisions are still recorded."""
    from signoff.bot.config.loading import require_defined
    from signoff.bot.config.settings import Settings
    from signoff.store.operations import pauses
    from signoff.store.threads import holds

    scope = holds.scope(agent, tool)
    if agent or tool:
        require_defined(Settings.read(), agent, tool)
    pauses.pause(open_store(), scope, operator(), reason)
    typer.echo(f"Paused {scope}. A step that has begun will finish.")


@app.command()
def resume(agent: AgentOption = None, tool: ToolOption = None, reason: ReasonOption = "") -> None:
    """Lift a pause."""
    from signoff.store.operations import pauses
    from signoff.store.threads import holds

    database, scope = open_store(), holds.scope(agent, tool)
    pauses.resume(database, scope, operator(), reason)
    still = pauses.current(database)
    typer.echo(f"Resumed {scope}." + (f" Still paused: {', '.join(still)}." if still else ""))


@app.command()
def restored() -> None:
    """After restoring a backup: make unfinished threads ask before they run anything."""
    from signoff.store import tokens as stored_tokens
    from signoff.store.operations import pauses

    danger = (
        "They are not marked, so a worker that can read them could repeat an effect. "
        "Put that right and run this again, before you start one."
    )
    with reporting_skipped(danger) as skipped:
        count = pauses.mark_restored(database := open_store(), operator(), skipped)
        typer.echo(f"{count} unfinished thread(s) will ask before running any tool.")
        if names := [it.name for it in stored_tokens.every(database) if it.standing == "active"]:
            advice = "These tokens work. Revoke again any that was revoked since the backup"
            typer.echo(f"{advice}: {', '.join(names)}")
