"""Creates and upgrades the tables, with Alembic."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, exc, inspect

from signoff.agents.errors import SignoffError
from signoff.store.database.database import Database
from signoff.store.database.postgresql import lift_time_limits
from signoff.store.database.sqlite import retrying_while_locked

if TYPE_CHECKING:
    from alembic.config import Config

_VERSIONS = Path(__file__).with_name("migrations") / "versions"
_MIGRATION_LOCK = 0x5167_0FF
_SQLITE_WAIT_SECONDS = 60


class SchemaBehind(SignoffError):
    """The database needs `signoff migrate`."""


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "signoff.store.database:migrations")
    return config


@contextmanager
def _checked_transaction(database: Database) -> Iterator[Connection]:
    """A transaction that explains a wrong option, a missing right or a file that is no database."""
    try:
        with database.transaction() as connection:
            yield connection
    except exc.DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        raise SignoffError(
            f"The database can't be used ({cause}). Check DATABASE_URL and its user's rights."
        ) from None


def migrate(database: Database) -> None:
    """Brings the tables up to date, after any migration that is under way."""
    retrying_while_locked(_SQLITE_WAIT_SECONDS)(_upgrade, database)


def _upgrade(database: Database) -> None:
    from alembic import command

    with _checked_transaction(database) as connection:
        if not database.is_sqlite:
            lift_time_limits(connection)
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        if _is_behind(connection):
            command.upgrade(alembic_config(connection), "head")


def require_current(database: Database) -> None:
    with _checked_transaction(database) as connection:
        if _is_behind(connection):
            raise SchemaBehind("The database's tables are missing or old. Run: signoff migrate")


def _is_behind(connection: Connection) -> bool:
    """Whether a migration is due. Not on a newer schema: old processes use one in a rollout."""
    # Every command asks, and Alembic is slow to load. Each script is named after its revision.
    *older, _head = sorted(script.name[:4] for script in _VERSIONS.glob("[0-9]*.py"))
    if not inspect(connection).has_table("alembic_version"):
        return True
    current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return current is None or current in older
