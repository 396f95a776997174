"""`signoff replay`: what a changed agents file would have made of the last days' calls."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from signoff.bot.cli.terminal import open_store, operator

if TYPE_CHECKING:
    from signoff.bot.views.oversight.replay import GateView, GrantsView, Group, ReplayReport

app = typer.Typer()
# 1 and 2 are an error and a wrong option, as for every command.
_LOOSER, _NOT_JUDGED, _TIGHTER = 3, 4, 5
_HEADINGS = {"looser": "Looser", "not_judged": "Not judged", "tighter": "Tighter"}


@app.command()
def replay(
    file: Annotated[
        str | None,
        typer.Argument(help="The changed agents, in Python or TOML. By default SIGNOFF_AGENTS."),
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=36500, help="How far back to go.")] = 7,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Judge the last days' calls by changed agents, and report whose gates would change.

    It runs no tool and writes nothing. Exits with 3 if a call's gates would be looser, or else 4
    if a call can't be judged, or else 5 if a call's gates would be tighter.
    """
    from signoff.bot.app.actor import Actor, Deployment
    from signoff.bot.app.oversight.replay import replay
    from signoff.bot.config.loading import build_catalog
    from signoff.bot.config.settings import Settings

    settings, database = Settings.read(), open_store()
    if file:
        settings = settings.model_copy(update={"signoff_agents": file})
    with redirect_stdout(sys.stderr):  # What the agents' code prints is no part of the report.
        deployment = Deployment(database, build_catalog(settings))
        # Its alert about a late function says that a call was refused, and here none is.
        logging.getLogger("signoff").setLevel(logging.CRITICAL)
        report = replay(deployment, Actor(operator(), "operator"), days)
    source = settings.signoff_agents or "the example agents"
    typer.echo(_as_json(report) if as_json else "\n".join(_lines(report, source)))
    raise typer.Exit(_status(report))


def _status(report: "ReplayReport") -> int:
    if report.calls["looser"]:
        return _LOOSER
    if report.calls["not_judged"] or report.unreadable_threads:
        return _NOT_JUDGED
    return _TIGHTER if report.calls["tighter"] else 0


def _as_json(report: "ReplayReport") -> str:
    whole = {
        "since": report.since,
        "threads": report.threads,
        "calls": report.calls,
        "groups": [asdict(group) for group in report.groups],
        "unreadable": {
            "threads": report.unreadable_threads,
            "examples": report.unreadable_examples,
        },
        "caveats": report.caveats,
    }
    return json.dumps(whole, indent=2, default=datetime.isoformat)


def _lines(report: "ReplayReport", source: str) -> Iterator[str]:
    calls = report.calls
    made = f"{sum(calls.values()):,} call(s) in {report.threads:,} thread(s)"
    yield f"{made} since {report.since:%Y-%m-%d %H:%M} UTC, judged by {source}."
    for effect, heading in _HEADINGS.items():
        groups = [group for group in report.groups if group.effect == effect]
        unreadable = report.unreadable_threads if effect == "not_judged" else 0
        if groups or unreadable:
            yield f"\n{heading}"
        for group in groups:
            yield from _group_lines(group)
        if unreadable:
            yield f"  {unreadable:,} thread(s) can't be read, so their calls aren't counted"
            yield from (f"      {id}  {why}" for id, why in report.unreadable_examples.items())
    yield ""
    yield from report.caveats
    if calls["not_reached"]:
        yield (
            f"{calls['not_reached']:,} call(s) had no card and never ran, as when one is invalid "
            "or refused, so there is nothing to compare them with."
        )
    yield (
        f"{calls['looser']:,} looser, {calls['tighter']:,} tighter, "
        f"{calls['not_judged']:,} not judged, {calls['unchanged']:,} unchanged."
    )


def _group_lines(group: "Group") -> Iterator[str]:
    words = f", because {group.words}" if group.effect == "not_judged" else f" {group.words}"
    yield f"  {group.agent} / {group.tool}: {group.calls:,} call(s){words}"
    for variant in group.variants:
        if variant.before or variant.after:
            yield f"    was:      {_gates(variant.before)}"
            yield f"    would be: {_gates(variant.after)}"
        for each in variant.examples:
            yield f"      {each.thread}  {each.at:%Y-%m-%d %H:%M}  {each.arguments}".rstrip()
            if each.detail:
                yield f"        {each.detail}"
        if more := variant.calls - len(variant.examples):
            yield f"      and {more:,} more"
    if others := group.calls - sum(variant.calls for variant in group.variants):
        yield f"    and {others:,} more, with other approvers"


def _gates(gates: Sequence["GateView"]) -> str:
    return "; then ".join(map(_gate, gates)) or "no approval"


def _gate(gate: "GateView") -> str:
    if gate.approvers is None:
        return "a gate whose approvers aren't known"
    notes = [
        gate.excluded and f"never {', '.join(gate.excluded)}",
        gate.escalate_to and f"escalates to {', '.join(gate.escalate_to)}",
        gate.allow_self and "the requester may approve",
        gate.allow_delegation and "delegates may approve",
        gate.grants and _grants(gate.grants),
    ]
    aside = "".join(f" ({note})" for note in notes if note)
    return f"{gate.quorum} of {', '.join(gate.approvers)}{aside}"


def _grants(grants: "GrantsView") -> str:
    same = "arguments" if grants.same is None else ", ".join(grants.same)
    calls = f"calls with the same {same}" if same else "any call"
    return f"offers grants of up to {grants.longest_seconds / 3600:g} h for {calls}"
