"""`signoff doctor`: checks a deployment, and names the remedy for whatever is wrong."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import typer
from redis import RedisError

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import InvalidArguments, SignoffError
from signoff.agents.journal.state import State
from signoff.bot.cli.doctor.findings import Caution
from signoff.bot.cli.doctor.models import check_models
from signoff.bot.cli.doctor.slack import check_slack
from signoff.bot.cli.terminal import open_store
from signoff.bot.config.loading import EXAMPLES, build_catalog, cautions
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.bot.views.text import one_line
from signoff.jobs.threads import queue
from signoff.store import tokens
from signoff.store.database.database import Database
from signoff.store.database.unreadable import Skipped, describe_skipped, skip_if_unreadable
from signoff.store.operations import health, pauses
from signoff.store.operations.seals import keys, late
from signoff.store.threads import journals, lookup

_SERVER_SECONDS = 90  # Longer than a server is ever given, so that a slow one is checked too.


@dataclass
class Doctor:
    """The checks. Each yields its findings, and raises an error for what must be fixed."""

    settings: Settings
    catalog: Catalog | None = None

    def agents(self) -> Iterator[str]:
        settings = self.settings
        self.catalog = catalog = build_catalog(settings, server_seconds=_SERVER_SECONDS)
        names = ", ".join(agent.name for agent in catalog.entry_agents)
        gated = sum(bool(each.gates) for _, each in catalog.tools())
        source = settings.signoff_agents or EXAMPLES
        yield f"{names or 'No agents'}, from {source}, with {gated} gated tool(s)."
        outages = [catalog.outage_of(server) for server in catalog.absent_servers()]
        found = cautions(settings, catalog, _has_tokens())
        yield from (Caution(each) for each in found if each not in outages)
        if not settings.signoff_admins:
            yield Caution("Nobody can look up others' threads or retry them. Set SIGNOFF_ADMINS.")
        if outages:
            raise SignoffError(" ".join(outages))

    def slack(self) -> Iterator[str]:
        return check_slack(self.settings, self.catalog)

    def database(self) -> Iterator[str]:
        if not self.settings.database_url and not Path("signoff.db").exists():
            yield "signoff run will create signoff.db. Separate processes need DATABASE_URL."
            return
        database = open_store()
        health.check_writable(database)
        yield f"{database.url.get_backend_name()} takes writes, and its tables are up to date."
        if not health.live_workers(database):
            yield Caution("No worker is running. Start signoff run, or signoff worker.")
        for scope in pauses.current(database):
            yield Caution(f"Paused: {scope}. Lift it with signoff resume.")
        yield from _gaps_in_seals(database)
        skipped: Skipped = {}
        for thread_id in lookup.unfinished(database):
            with skip_if_unreadable(thread_id, skipped):
                state = journals.load(database, thread_id).state
                for problem in _affected(self.catalog, state) if self.catalog else ():
                    yield Caution(f"Thread {thread_id} would be affected: {problem}")
        for thread_id, why in skipped.items():
            yield Caution(f"Skipped {thread_id}. {why}")
        if skipped:
            raise SignoffError(f"Nothing can advance {describe_skipped(skipped)}")

    def redis(self) -> Iterator[str]:
        if not self.settings.redis:
            yield "signoff run uses an in-process queue. Separate processes need REDIS_URL."
            return
        try:
            queue.connect(self.settings.redis).ping()
        except RedisError as error:
            remedy = "Check REDIS_URL, and that Redis is running."
            if "certificate verify failed" in str(error):
                remedy = "If it is self-signed, as on Heroku, set SIGNOFF_REDIS_TLS_VERIFY=false."
            raise SettingError(f"{error} {remedy}") from None
        yield "It answers."

    def model(self) -> Iterator[str]:
        return check_models(self.settings, self.catalog)


def _gaps_in_seals(database: Database) -> Iterator[Caution]:
    """Yields what `signoff audit --verify` would fail although nobody has altered anything."""
    if count := late.count_unsealed(database):
        remedy = (
            "Workers that have the key are sealing them, and so does signoff migrate."
            if late.is_upgrading(database)
            else "Name them with signoff audit --verify. If you know why they have none, run: "
            "signoff migrate --seal-late"
        )
        yield Caution(f"{count:,} thread(s) or log(s) have rows with no seal. {remedy}")
    if keys.has_unkeyed(database):
        yield Caution("Some seals have no key, so they don't verify. Run: signoff rekey")


def _affected(catalog: Catalog, state: State) -> Iterator[str]:
    """Yields each problem that this catalog would cause a thread that began under another."""
    catalog = catalog.for_thread(state)
    for frame in state.root.walk():
        agent = catalog.agent_at(frame.path)
        if agent and agent.steps and frame.step and not agent.step(frame.step):
            yield f"the step {frame.step} is gone, so it can't go on."
        if agent is None:
            yield f"the agent {frame.agent} is gone, so it can't go on."
            continue
        for call in frame.calls:
            if call.progress.result or call.frame:
                continue
            found = catalog.tool_at(frame.path, call.name)
            if found is None and (absent := catalog.absent_at(frame.path)):
                yield f"its call of {call.name} waits for the MCP server {', '.join(absent)}."
            elif found is None:
                yield f"the tool {call.name} is gone, so its call won't run."
            elif call.progress.arguments is not None:
                try:
                    found.parameters.restore(call.progress.arguments)
                except InvalidArguments as error:
                    why = state.masker.text(str(error))
                    yield f"its arguments no longer fit {call.name} ({why}), so it won't run."


def _has_tokens() -> bool:
    try:
        with closing(open_store()) as database:
            return tokens.any_made(database)
    except SignoffError:  # The database's own check reports it.
        return False


def run_doctor() -> bool:
    doctor = Doctor(Settings.read())
    checks = (doctor.agents, doctor.slack, doctor.database, doctor.redis, doctor.model)
    return all([_report(check) for check in checks])  # noqa: C419 - Every check must run.


def _report(check: Callable[[], Iterator[str]]) -> bool:
    def say(label: str, colour: str, text: str) -> None:
        typer.echo(f"{typer.style(label, fg=colour)}  {check.__name__:<8}  {one_line(text)}")

    try:
        for finding in check():
            style = ("warn", "yellow") if isinstance(finding, Caution) else ("ok  ", "green")
            say(*style, finding)
    except SignoffError as error:
        say("FAIL", "red", str(error))
        return False
    return True
