"""What the commands that work on the store have in common."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from store.database import Database


def open_store() -> "Database":
    from bot.settings import SettingError, Settings
    from store import schema

    database = Settings.read().open_database()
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
