"""What the commands that work on the store have in common."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from signoff.agents.errors import SignoffError
from signoff.store.database.unreadable import Skipped

if TYPE_CHECKING:
    from signoff.bot.app.actor import Actor, Deployment
    from signoff.store.database.database import Database


def open_store() -> "Database":
    from signoff.bot.config.store_settings import SettingError, StoreSettings
    from signoff.store.database import schema

    database = StoreSettings.read().open_database()
    if database.is_sqlite and not Path(file := database.url.database or "").exists():
        raise SettingError(f"There is no {file}. Set DATABASE_URL, or run: signoff migrate")
    schema.require_current(database)
    return database


def operator() -> str:
    """Who is at the terminal, for the record."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return "cli"


def as_operator() -> tuple["Deployment", "Actor"]:
    """The first two arguments of a use case. The deployment has the store, but no agents."""
    from signoff.bot.app.actor import Actor, Deployment

    return Deployment(open_store()), Actor(operator(), "operator")


@contextmanager
def reporting_skipped(advice: str = "", problem: str = "can't be read") -> Iterator[Skipped]:
    """Collects the threads that a command skips. If there are any, it names them and fails."""
    skipped: Skipped = {}
    try:
        yield skipped
    finally:
        for thread_id, why in skipped.items():
            typer.echo(f"Skipped {thread_id}. {why}", err=True)
    if skipped:
        raise SignoffError(f"{len(skipped):,} thread(s) {problem}. {advice}".strip())
